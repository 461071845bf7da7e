import { randomBytes } from "node:crypto";
import { isKeyProof } from "../audit/signed-checkpoint.js";
import { parseServerUrl } from "../sdk/server-url.js";
import { readPin, type SavedDevice, savedDevices, serverUrl } from "./home/settings.js";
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
  const inUse = same.find((address) => isServerInUse(env, address));
  return inUse ? [inUse] : same;
}

export function isServerInUse(env: Env, { url }: Address): boolean {
  const written = serverUrl(env);
  return Boolean(written && url === parseServerUrl(written, { allowCleartext: true }));
}
