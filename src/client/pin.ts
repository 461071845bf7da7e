import { join } from "node:path";
import { readSaved, writeSaved } from "../sync/saved-file.js";
import { recallHome } from "./home.js";

/** The key that signs a server's checkpoints, as first seen at its address. */
export interface Pin {
  verifierKey: string;
  /** The owner chose this server, so directories that knew another one may change over. */
  accepted?: boolean;
}

const pinPath = (env: NodeJS.ProcessEnv, url: string) =>
  join(recallHome(env), "pins", `${encodeURIComponent(url)}.json`);

export function readPin(env: NodeJS.ProcessEnv, url: string): Pin | undefined {
  return readSaved(pinPath(env, url), "remove it, and the server's key is pinned afresh");
}

export function savePin(env: NodeJS.ProcessEnv, url: string, pin: Pin): Promise<void> {
  return writeSaved(pinPath(env, url), pin);
}
