import { rmSync } from "node:fs";
import { join } from "node:path";
import { readSaved, writeSaved } from "../sync/saved-file.js";
import { recallHome } from "./home.js";

/** This machine as one server knows it. Each server has its own file, so a key goes to no other. */
export interface SavedDevice {
  url: string;
  deviceId: string;
  name: string;
  /** PKCS#8 PEM. */
  privateKey: string;
  /** The owner accepted `http:` for this server. */
  allowCleartext: boolean;
}

export function devicePath(env: NodeJS.ProcessEnv, url: string): string {
  return join(recallHome(env), "devices", `${encodeURIComponent(url)}.json`);
}

export function readDevice(env: NodeJS.ProcessEnv, url: string): SavedDevice | undefined {
  return readSaved(devicePath(env, url), "remove it and run 'recall connect' again");
}

export function saveDevice(env: NodeJS.ProcessEnv, device: SavedDevice): Promise<void> {
  return writeSaved(devicePath(env, device.url), device);
}

export function removeDevice(env: NodeJS.ProcessEnv, url: string): void {
  rmSync(devicePath(env, url), { force: true });
}
