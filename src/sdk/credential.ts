import type { Clock } from "../platform/clock.js";
import { VERSION } from "../protocol/version.js";
import { parsePrivateKey } from "../signing/keys.js";
import { signRequest } from "../signing/sign-request.js";
import { bearer } from "./bearer.js";

/** A bearer token, or an enrolled device with its PKCS#8 PEM key. An undefined token, as from an unset variable, is refused. */
export type Credential = { token: string | undefined } | { deviceId: string; privateKey: string };

export const DEFAULT_AGENT = `recall/${VERSION} (${process.platform}-${process.arch})`;

/** Returns the headers that say who makes one attempt. `body` must give the exact bytes that will be sent. */
export type Identify = (url: URL, body: () => Uint8Array) => Record<string, string>;

export function identifyAs(
  credential: Credential | undefined,
  clock: Clock,
  agent = DEFAULT_AGENT,
): Identify {
  const authorization = credential && !("deviceId" in credential) && bearer(credential.token);
  const device = credential &&
    "deviceId" in credential && {
      keyId: credential.deviceId,
      privateKey: parsePrivateKey(credential.privateKey),
    };

  return (url, body) => ({
    "user-agent": agent,
    ...(authorization && { authorization }),
    ...(device && signRequest({ method: "POST", url, body: body(), now: clock.now(), ...device })),
  });
}
