import { isIP } from "node:net";
import type { AuthenticationResponseJSON, RegistrationResponseJSON } from "@simplewebauthn/server";
import { type Clock, MINUTE_MS } from "../../platform/clock.js";
import { newId } from "../../protocol/ids.js";
import { parseJson } from "../../protocol/json.js";
import { invalid, Refusal, unauthenticated } from "../../protocol/refusal.js";
import { findPasskey, type PasskeyRow } from "../../store/passkeys.js";
import type { Reader } from "../../store/sql.js";
import type { Context } from "../context.js";

/** The site that passkeys are bound to. */
export interface RelyingParty {
  id: string;
  origin: string;
}

export type Site = Pick<Context, "config" | "port">;

/** The address that browsers use. */
export function publicUrl({ config, port }: Site): URL {
  return new URL(config.publicUrl ?? `${config.tls ? "https" : "http"}://localhost:${port}`);
}

/** Why browsers would not make a passkey for this server. Undefined if they would. */
export function passkeysOffReason(site: Site): string | undefined {
  const { protocol, hostname, pathname } = publicUrl(site);
  if (isIP(hostname) || hostname.startsWith("["))
    return "RECALL_PUBLIC_URL must name a domain, not an IP address";
  if (pathname !== "/") return "RECALL_PUBLIC_URL must have no path";
  if (hostname === "localhost") return undefined;
  if (protocol !== "https:") return "RECALL_PUBLIC_URL must use https, unless its host is localhost";
  if (!hostname.includes(".") || hostname.endsWith(".")) {
    return "RECALL_PUBLIC_URL must name a domain such as recall.example.com, with no final dot";
  }
  return undefined;
}

export function requireRelyingParty(site: Site): RelyingParty {
  const reason = passkeysOffReason(site);
  if (reason)
    throw new Refusal("passkeys_off", `passkeys are off: ${reason}; sign in with the token instead`);
  const { hostname, origin } = publicUrl(site);
  return { id: hostname, origin };
}

/** Slow to load, and most runs of a server never need it. */
const library = () => import("@simplewebauthn/server");

const CEREMONY_TTL_MS = 5 * MINUTE_MS;
const MAX_CREDENTIAL_BYTES = 64 * 1024;

/** Asks for a discoverable passkey that verifies its user, on an authenticator that holds none of `existing`. */
export async function registrationOptions(party: RelyingParty, existing: PasskeyRow[]) {
  const { generateRegistrationOptions } = await library();
  return generateRegistrationOptions({
    rpName: "Recall",
    rpID: party.id,
    userName: "owner",
    userDisplayName: "Recall owner",
    userID: existing[0] && Buffer.from(existing[0].userHandle, "base64url"),
    timeout: CEREMONY_TTL_MS,
    excludeCredentials: existing.map(({ id }) => ({ id })),
    authenticatorSelection: { residentKey: "required", userVerification: "required" },
  });
}

export async function signInOptions(party: RelyingParty) {
  const { generateAuthenticationOptions } = await library();
  return generateAuthenticationOptions({
    rpID: party.id,
    timeout: CEREMONY_TTL_MS,
    userVerification: "required",
  });
}

export async function verifyRegistration(party: RelyingParty, challenge: string, credentialJson: string) {
  const { verifyRegistrationResponse } = await library();
  const response = parseCredential<RegistrationResponseJSON>(credentialJson);
  if (response.clientExtensionResults?.credProps?.rk === false) {
    throw invalid(
      "that authenticator made a credential that is not discoverable; use one that stores passkeys",
    );
  }
  const result = await verifyRegistrationResponse({ response, ...expectations(party, challenge) }).catch(
    () => undefined,
  );
  if (!result?.verified) {
    throw invalid(
      `the new passkey could not be verified; try again at ${party.origin}, with a PIN or biometrics`,
    );
  }
  const { id, publicKey, counter } = result.registrationInfo.credential;
  return { id, publicKey, signCount: counter };
}

/** Returns the passkey that signed the challenge, with the counter that it reported. The store judges that counter. */
export async function verifySignIn(db: Reader, party: RelyingParty, challenge: string, json: string) {
  const { verifyAuthenticationResponse } = await library();
  const response = parseCredential<AuthenticationResponseJSON>(json);
  const passkey = findPasskey(db, response.id);
  if (!passkey || passkey.userHandle !== response.response?.userHandle) throw unknownPasskey();
  const result = await verifyAuthenticationResponse({
    response,
    credential: { id: passkey.id, publicKey: new Uint8Array(passkey.publicKey), counter: 0 },
    ...expectations(party, challenge),
  }).catch(() => undefined);
  if (!result?.verified) {
    throw unauthenticated(
      `the passkey's answer could not be verified; try again at ${party.origin}, with a PIN or biometrics`,
    );
  }
  return { passkeyId: passkey.id, signCount: result.authenticationInfo.newCounter };
}

export function unknownPasskey(): Refusal {
  return unauthenticated("this server does not know that passkey; choose another");
}

function expectations({ id, origin }: RelyingParty, challenge: string) {
  return {
    expectedChallenge: challenge,
    expectedOrigin: origin,
    expectedRPID: id,
    requireUserVerification: true,
  };
}

/** Checks only that the credential has an `id`. The WebAuthn library checks the rest. */
function parseCredential<Credential>(json: string): Credential {
  if (Buffer.byteLength(json) > MAX_CREDENTIAL_BYTES) {
    throw new Refusal(
      "too_large",
      `credential_json is over ${MAX_CREDENTIAL_BYTES} bytes; send the browser's answer alone`,
    );
  }
  const credential = parseJson(json) as { id?: unknown } | null | undefined;
  if (typeof credential?.id === "string") return credential as Credential;
  throw invalid("credential_json is not a WebAuthn credential; send the browser's answer in its JSON form");
}

const MAX_CEREMONIES = 1000;
/** Past this, a caller's oldest ceremony is dropped for its new one, so that cancelled prompts never lock it out. */
const MAX_PER_STARTER = 10;

/** WebAuthn exchanges that have started. They are held in memory alone, so a restart ends them. */
export class Ceremonies<State> {
  /** Oldest first. */
  #waiting = new Map<string, { starter: string; expires: number; state: State }>();

  constructor(private readonly clock: Clock) {}

  /** Returns the new ceremony's id. `starter` is whom it counts against. */
  start(starter: string, state: State): string {
    const now = this.clock.now();
    const own: string[] = [];
    for (const [id, ceremony] of this.#waiting) {
      if (ceremony.expires <= now) this.#waiting.delete(id);
      else if (ceremony.starter === starter) own.push(id);
    }
    for (const id of own.slice(0, 1 - MAX_PER_STARTER)) this.#waiting.delete(id);
    if (this.#waiting.size >= MAX_CEREMONIES) {
      throw new Refusal("overloaded", "too many passkey prompts are open; try again, or use the token", {
        retryAfterSeconds: 60,
      });
    }
    const id = newId("ceremony");
    this.#waiting.set(id, { starter, expires: now + CEREMONY_TTL_MS, state });
    return id;
  }

  /** Ends a ceremony, whatever its answer turns out to be. With `starter`, nobody else's is found. */
  finish(id: string, starter?: string): State {
    const ceremony = this.#waiting.get(id);
    const isOwn = starter === undefined || starter === ceremony?.starter;
    if (isOwn) this.#waiting.delete(id);
    if (!ceremony || !isOwn || ceremony.expires <= this.clock.now()) {
      throw new Refusal(
        "ceremony_ended",
        "that passkey prompt has expired or was already answered; start again",
      );
    }
    return ceremony.state;
  }
}
