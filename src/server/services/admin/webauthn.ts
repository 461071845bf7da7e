import type { AuthenticationResponseJSON, RegistrationResponseJSON } from "@simplewebauthn/server";
import { invalid, Refusal } from "../../../protocol/refusal.js";
import type { PasskeyRow } from "../../../store/passkeys.js";
import { CEREMONY_TTL_MS } from "./ceremonies.js";
import type { RelyingParty } from "./relying-party.js";

/** Slow to load, and most runs of a server never need it. */
const library = () => import("@simplewebauthn/server");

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
export async function verifySignIn(
  party: RelyingParty,
  challenge: string,
  credentialJson: string,
  findPasskey: (id: string) => PasskeyRow | undefined,
) {
  const { verifyAuthenticationResponse } = await library();
  const response = parseCredential<AuthenticationResponseJSON>(credentialJson);
  const passkey = findPasskey(response.id);
  if (!passkey || passkey.userHandle !== response.response?.userHandle) throw unknownPasskey();
  const result = await verifyAuthenticationResponse({
    response,
    credential: { id: passkey.id, publicKey: new Uint8Array(passkey.publicKey), counter: 0 },
    ...expectations(party, challenge),
  }).catch(() => undefined);
  if (!result?.verified) {
    throw new Refusal(
      "unauthenticated",
      `the passkey's answer could not be verified; try again at ${party.origin}, with a PIN or biometrics`,
    );
  }
  return { passkeyId: passkey.id, signCount: result.authenticationInfo.newCounter };
}

export function unknownPasskey(): Refusal {
  return new Refusal("unauthenticated", "this server does not know that passkey; choose another");
}

function expectations({ id, origin }: RelyingParty, challenge: string) {
  return {
    expectedChallenge: challenge,
    expectedOrigin: origin,
    expectedRPID: id,
    requireUserVerification: true,
  };
}

/** Vouches for `id` alone. The library checks the rest. */
function parseCredential<Credential>(json: string): Credential {
  if (Buffer.byteLength(json) > MAX_CREDENTIAL_BYTES) {
    throw new Refusal(
      "too_large",
      `credential_json is over ${MAX_CREDENTIAL_BYTES} bytes; send the browser's answer alone`,
    );
  }
  try {
    const credential = JSON.parse(json);
    if (typeof credential.id === "string") return credential;
  } catch {
    // Refused below, like any other text that is not a credential.
  }
  throw invalid("credential_json is not a WebAuthn credential; send the browser's answer in its JSON form");
}
