import { randomBytes } from "node:crypto";
import { isKeyProof } from "../audit/signed-checkpoint.js";
import { parseServerUrl } from "../sdk/server-url.js";
import { readAccess, saveAccess } from "./home/access.js";
import { readPin, type SavedDevice, saveDevice, savedDevices, savePin, serverUrl } from "./home/settings.js";
import { withClient } from "./server.js";

const CHALLENGE_BYTES = 32;

type Env = NodeJS.ProcessEnv;
type Address = Pick<SavedDevice, "url" | "allowCleartext">;

/**
 * The device that this machine is at another address of the same server, if there is one. The server must sign a fresh
 * challenge with the key that was pinned there: until it has, nothing is said or signed to it.
 */
export async function deviceElsewhere(env: Env, address: Address): Promise<SavedDevice | undefined> {
  const others = savedDevices(env).filter(({ url }) => url !== address.url && readPin(env, url));
  if (others.length === 0) return undefined;
  const challenge = randomBytes(CHALLENGE_BYTES);
  const { keyProof } = await withClient(address, ({ status }) => status.getDiscovery({ challenge }));
  return others.find(
    ({ url }) => keyProof && isKeyProof(keyProof, challenge, readPin(env, url)?.verifierKey ?? ""),
  );
}

/** Those of `saved` at whose address the device's server may be. If it is the server in use, only that address counts. */
export function addressesOf(env: Env, device: SavedDevice, saved: SavedDevice[]): SavedDevice[] {
  const key = readPin(env, device.url)?.verifierKey;
  const same = saved.filter(
    ({ url, deviceId }) => deviceId === device.deviceId || (key && readPin(env, url)?.verifierKey === key),
  );
  const written = serverUrl(env);
  const inUse = same.find(({ url }) => written && url === parseServerUrl(written, { allowCleartext: true }));
  return inUse ? [inUse] : same;
}

/** Makes it the device at the new address. Folders know a server by its key, so their state holds as it is. */
export async function moveDevice(env: Env, former: SavedDevice, address: Address): Promise<SavedDevice> {
  const device = { ...former, ...address };
  const [pin, access] = [readPin(env, former.url), readAccess(env, former)];
  if (pin) await savePin(env, address.url, pin);
  if (access) await saveAccess(env, device, access);
  await saveDevice(env, device);
  return device;
}
