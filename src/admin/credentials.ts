import { Code, ConnectError } from "@connectrpc/connect";
import { startAuthentication, startRegistration } from "@simplewebauthn/browser";
import type { Ceremony } from "../../gen/recall/v1/admin_service_pb.js";
import { api, checkSession, setToken, signInApi, token } from "./api.js";
import { reasonOf } from "./errors.js";

/** Shows the browser's passkey prompt, and returns the answer as the server takes it. */
async function prompt(
  ask: typeof startAuthentication | typeof startRegistration,
  started: { ceremony?: Ceremony },
) {
  const { id = "", optionsJson = "" } = started.ceremony ?? {};
  try {
    const credential = await ask({ optionsJSON: JSON.parse(optionsJson) });
    return { ceremonyId: id, credentialJson: JSON.stringify(credential) };
  } catch (cause) {
    const name = cause instanceof Error ? cause.name : "";
    if (name === "NotAllowedError") throw new Error("The passkey prompt was closed or timed out.", { cause });
    if (name === "InvalidStateError")
      throw new Error("That device already holds a passkey for this server.", { cause });
    throw cause;
  }
}

/** Makes a call with a token that someone has just typed. */
async function withToken<Result>(
  secret: string,
  call: (options: { headers: HeadersInit }) => Promise<Result>,
) {
  const unknown = "That is not one of this server's tokens. Check that it was copied whole.";
  if (!/^[\x21-\x7e]+$/.test(secret)) throw new Error(unknown);
  try {
    return await call({ headers: { authorization: `Bearer ${secret}` } });
  } catch (cause) {
    throw ConnectError.from(cause).code === Code.Unauthenticated ? new Error(unknown, { cause }) : cause;
  }
}

export async function signInWithPasskey(): Promise<void> {
  await signInApi.finishSignIn(await prompt(startAuthentication, await signInApi.startSignIn({})));
  await checkSession();
}

export async function signInWithToken(secret: string): Promise<void> {
  await withToken(secret, (options) => signInApi.getOverview({}, options));
  setToken(secret);
}

export async function signOut(): Promise<void> {
  if (token.get()) setToken(null);
  else await api.admin.signOut({});
  await checkSession();
}

export async function createFirstPasskey(secret: string, bootstrapCode: string, name: string): Promise<void> {
  await withToken(secret, async (options) => {
    const started = await signInApi.startBootstrap({ bootstrapCode }, options);
    await signInApi.finishBootstrap({ ...(await prompt(startRegistration, started)), name }, options);
  });
  await checkSession();
}

export async function addPasskey(name: string): Promise<void> {
  const started = await withRecentSignIn(() => api.admin.startAddPasskey({}));
  await api.admin.finishAddPasskey({ ...(await prompt(startRegistration, started)), name });
}

/** Runs a dangerous call, asking for the passkey first if the server wants that. */
export async function withRecentSignIn<Result>(call: () => Promise<Result>): Promise<Result> {
  try {
    return await call();
  } catch (error) {
    if (reasonOf(error) !== "sign_in_again") throw error;
    await signInWithPasskey();
    return call();
  }
}
