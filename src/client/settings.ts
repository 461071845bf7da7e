import { join } from "node:path";
import { readSaved, writeSaved } from "../sync/saved-file.js";
import { recallHome } from "./home.js";

/** What the owner chose on this machine. The environment beats it. */
export interface Settings {
  /** The server of the last `recall connect`. */
  url?: string;
  /** Notes for all projects live under the key `global:NAME`. */
  globalName?: string;
  /** Notes for this machine live under the key `machine:NAME`. */
  machineName?: string;
}

const pathIn = (env: NodeJS.ProcessEnv) => join(recallHome(env), "settings.json");

export function readSettings(env: NodeJS.ProcessEnv): Settings {
  return readSaved(pathIn(env), "mend it, or remove it and run 'recall connect' again") ?? {};
}

/** Changes the given settings and keeps the rest. Undefined removes one. */
export function saveSettings(env: NodeJS.ProcessEnv, changes: Settings): Promise<void> {
  return writeSaved(pathIn(env), { ...readSettings(env), ...changes });
}

/** The server to use, as it was written. Undefined on a machine that is not connected. */
export function serverUrl(env: NodeJS.ProcessEnv): string | undefined {
  return env.RECALL_URL?.trim() || readSettings(env).url;
}
