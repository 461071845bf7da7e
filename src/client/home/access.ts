import { rmSync } from "node:fs";
import * as v from "valibot";
import { readSaved, recallHome, writeSaved } from "./saved-file.js";
import { readPin, type SavedDevice, saveDevice, savePin } from "./settings.js";

type Env = NodeJS.ProcessEnv;
type Device = Pick<SavedDevice, "url" | "deviceId">;

/**
 * What a device was allowed when the server last said, for the day when the server no longer accepts it. It has a file
 * of its own, because the hooks of an earlier release may be reading the device's, and refuse a name that they do not know.
 */
export type Access = v.InferOutput<typeof ACCESS>;
const ACCESS = v.strictObject({
  deviceId: v.string(),
  scope: v.string(),
  /** Missing if the server has not said. */
  limits: v.optional(v.strictObject({ projects: v.array(v.string()), readOnly: v.boolean() })),
  /** Of the last authkey that this machine had while the device worked. */
  authkeySha256: v.optional(v.string()),
});

const accessPath = (env: Env, url: string) => recallHome(env, "access", `${encodeURIComponent(url)}.json`);

export function readAccess(env: Env, { url, deviceId }: Device): Access | undefined {
  const access = readSaved(accessPath(env, url), ACCESS, "remove it");
  return access?.deviceId === deviceId ? access : undefined;
}

/** Changes the given fields and keeps the rest. */
export function saveAccess(env: Env, device: Device, changes: Omit<Access, "deviceId">): Promise<void> {
  const { url, deviceId } = device;
  return writeSaved(accessPath(env, url), { ...readAccess(env, device), ...changes, deviceId });
}

export const removeAccess = (env: Env, url: string) => rmSync(accessPath(env, url), { force: true });

/** The scope and limits in the server's description of a device, which has no `limits` if there are none. */
export function accessOf({ scope, limits }: Pick<Access, "scope" | "limits">) {
  return { scope, limits: { projects: limits?.projects ?? [], readOnly: limits?.readOnly ?? false } };
}

/** Makes it the device at the new address. Folders know a server by its key, so their state holds as it is. */
export async function moveDevice(
  env: Env,
  former: SavedDevice,
  address: Pick<SavedDevice, "url" | "allowCleartext">,
): Promise<SavedDevice> {
  const device = { ...former, ...address };
  const [pin, access] = [readPin(env, former.url), readAccess(env, former)];
  if (pin) await savePin(env, address.url, pin);
  if (access) await saveAccess(env, device, access);
  await saveDevice(env, device);
  return device;
}
