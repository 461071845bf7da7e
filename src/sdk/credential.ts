import type { Clock } from "../platform/clock.js";
import { VERSION } from "../protocol/version.js";
import { parsePrivateKey } from "../signing/keys.js";
import { signRequest } from "../signing/sign-request.js";

/** A bearer token, or an enrolled device with its PKCS#8 PEM key. */
export type Credential = { token: string } | { deviceId: string; privateKey: string };

export const DEFAULT_AGENT = `recall/${VERSION} (${process.platform}-${process.arch})`;

/** Returns the headers that say who makes one attempt. `body` must give the exact bytes that will be sent. */
export type Identify = (url: URL, body: () => Uint8Array) => Record<string, string>;

export function identifyAs(
  credential: Credential | undefined,
  clock: Clock,
  agent = DEFAULT_AGENT,
): Identify {
  const token = credential && "token" in credential ? credential.token : undefined;
  if (token !== undefined && !/^[\x21-\x7e]+$/.test(token)) {
    throw new TypeError("a token is printable ASCII without spaces; check that it was copied whole");
  }
  const device = credential &&
    "deviceId" in credential && {
      keyId: credential.deviceId,
      privateKey: parsePrivateKey(credential.privateKey),
    };

  return (url, body) => ({
    "user-agent": agent,
    ...(token && { authorization: `Bearer ${token}` }),
    ...(device && signRequest({ method: "POST", url, body: body(), now: clock.now(), ...device })),
  });
}
