// What this machine has saved of itself and of its servers. Each shape is also the file's format: a name in it stays.
import { rmSync } from "node:fs";
import { basename } from "node:path";
import * as v from "valibot";
import { listDirectory } from "../../platform/files.js";
import { readSaved, recallHome, writeSaved } from "./saved-file.js";

type Env = NodeJS.ProcessEnv;

/** What the owner chose on this machine. The environment beats it. */
export type Settings = v.InferOutput<typeof SETTINGS>;
const SETTINGS = v.strictObject({
  /** The server of the last `recall connect`. */
  url: v.optional(v.string()),
  /** Notes for all projects live under the key `global:NAME`. */
  globalName: v.optional(v.string()),
  /** Notes for this machine live under the key `machine:NAME`. */
  machineName: v.optional(v.string()),
});

export function readSettings(env: Env): Settings {
  const remedy = "mend it, or remove it and run 'recall connect' again";
  return readSaved(recallHome(env, "settings.json"), SETTINGS, remedy) ?? {};
}

/** Changes the given settings and keeps the rest. Undefined removes one. */
export function saveSettings(env: Env, changes: Settings): Promise<void> {
  return writeSaved(recallHome(env, "settings.json"), { ...readSettings(env), ...changes });
}

/** The server to use, as it was written. Undefined on a machine that is not connected. */
export function serverUrl(env: Env): string | undefined {
  return env.RECALL_URL?.trim() || readSettings(env).url;
}

/** This machine as one server knows it. Each server has its own file, so a key goes to no other. */
export type SavedDevice = v.InferOutput<typeof DEVICE>;
const DEVICE = v.strictObject({
  url: v.string(),
  deviceId: v.string(),
  name: v.string(),
  /** PKCS#8 PEM. */
  privateKey: v.string(),
  /** The owner accepted `http:` for this server. */
  allowCleartext: v.boolean(),
});

export const devicePath = (env: Env, url: string) =>
  recallHome(env, "devices", `${encodeURIComponent(url)}.json`);

export function readDevice(env: Env, url: string): SavedDevice | undefined {
  return readSaved(devicePath(env, url), DEVICE, "remove it and run 'recall connect' again");
}

/** This machine at each address that it has been connected to, the one in use first. */
export function savedDevices(env: Env): SavedDevice[] {
  const names = listDirectory(recallHome(env, "devices")).filter((name) => name.endsWith(".json"));
  const urls = new Set([
    readSettings(env).url,
    ...names.map((name) => decodeURIComponent(basename(name, ".json"))),
  ]);
  return [...urls].flatMap((url) => (url && readDevice(env, url)) || []);
}

export const saveDevice = (env: Env, device: SavedDevice) => writeSaved(devicePath(env, device.url), device);

const KEY_PAIR = v.strictObject({ privateKey: v.string(), publicKey: v.string() });

const joiningPath = (env: Env, url: string) =>
  recallHome(env, "devices", `${encodeURIComponent(url)}.joining`);

/**
 * Lends `join` the key that an earlier attempt was cut off with, or else `fresh`. An invitation is spent even if the
 * answer is lost, and only the key that spent it gets that answer again.
 */
export async function withJoiningKey<T>(
  env: Env,
  url: string,
  fresh: v.InferOutput<typeof KEY_PAIR>,
  join: (key: typeof fresh) => Promise<T>,
): Promise<T> {
  const path = joiningPath(env, url);
  const key = readSaved(path, KEY_PAIR, "remove it") ?? fresh;
  await writeSaved(path, key);
  const joined = await join(key);
  rmSync(path);
  return joined;
}

/** Removes the key, and the address too if it is the saved one. */
export async function removeDevice(env: Env, url: string): Promise<void> {
  rmSync(devicePath(env, url), { force: true });
  if (readSettings(env).url === url) await saveSettings(env, { url: undefined });
}

/** The key that signs a server's checkpoints, as first seen at its address. */
type Pin = v.InferOutput<typeof PIN>;
const PIN = v.strictObject({
  verifierKey: v.string(),
  /** The owner chose this server, so directories that knew another one may change over. */
  accepted: v.optional(v.boolean()),
});

const pinPath = (env: Env, url: string) => recallHome(env, "pins", `${encodeURIComponent(url)}.json`);

export function readPin(env: Env, url: string): Pin | undefined {
  return readSaved(pinPath(env, url), PIN, "remove it, and the server's key is pinned afresh");
}

export const savePin = (env: Env, url: string, pin: Pin) => writeSaved(pinPath(env, url), pin);

const ALLOWED = v.strictObject({ sha256: v.array(v.string()) });

/** The hashes of what may leave this machine: lines that look like secrets, and texts about the user for the team. */
export function readAllowed(env: Env): string[] {
  const remedy = "remove it, and run 'recall allow FILE' again for the notes that are then held back";
  return readSaved(recallHome(env, "allowed.json"), ALLOWED, remedy)?.sha256 ?? [];
}

export function addAllowed(env: Env, hashes: string[]): Promise<void> {
  return writeSaved(recallHome(env, "allowed.json"), {
    sha256: [...new Set([...readAllowed(env), ...hashes])],
  });
}
