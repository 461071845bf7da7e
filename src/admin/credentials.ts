import { startAuthentication, startRegistration } from "@simplewebauthn/browser";
import type { Ceremony } from "../../gen/recall/v1/admin_service_pb.js";
import { INVISIBLE, visibleName } from "../protocol/visible-name.js";
import { api, checkSession, sessionStatus, setToken, signInApi } from "./api.js";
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

/** The options of a call with a token that someone has just typed. */
function withToken(secret: string): { headers: HeadersInit } {
  // A header cannot carry anything else.
  if (!/^[\x21-\x7e]+$/.test(secret))
    throw new Error("That holds a space or a letter that no token has. Paste the token alone.");
  return { headers: { authorization: `Bearer ${secret}` } };
}

export async function signInWithPasskey(): Promise<void> {
  await signInApi.finishSignIn(await prompt(startAuthentication, await signInApi.startSignIn({})));
  await checkSession();
  if (!sessionStatus.get()?.session) {
    throw new Error(
      "The passkey was accepted, but this browser did not keep the cookie that signs you in. Allow cookies for this site, or use a token.",
    );
  }
}

export async function signInWithToken(secret: string): Promise<void> {
  await signInApi.getOverview({}, withToken(secret)).catch((cause) => {
    if (reasonOf(cause) !== "forbidden") throw cause;
    throw new Error("That token works, but this page needs the root token or an admin token of the owner's.");
  });
  setToken(secret);
}

/** Ends the token and the session both. Another tab may have begun the session, so the server is asked for it. */
export async function signOut(): Promise<void> {
  try {
    const status = await signInApi.getSession({});
    if (status.session) await signInApi.signOut({}, { headers: { "x-recall-csrf": status.csrfToken } });
    sessionStatus.set({ ...status, session: undefined, csrfToken: "" });
  } finally {
    setToken(null);
  }
}

/** A device keeps a passkey once its prompt is answered, so a name that the server would refuse must not get so far. */
function checkName(name: string): void {
  const hiding = [...new Intl.Segmenter().segment(name)].find(({ segment }) => INVISIBLE.test(segment));
  if (hiding) {
    const shown = hiding.segment.replace(new RegExp(INVISIBLE, "gu"), "").trim() && hiding.segment;
    const where = shown ? `, as part of ${shown}` : "";
    throw new Error(`The name holds an invisible character${where}. Leave that out.`);
  }
  visibleName("The name", name, { min: 0 });
}

export async function createFirstPasskey(secret: string, bootstrapCode: string, name: string): Promise<void> {
  checkName(name);
  const options = withToken(secret);
  const started = await signInApi.startBootstrap({ bootstrapCode }, options);
  try {
    await signInApi.finishBootstrap({ ...(await prompt(startRegistration, started)), name }, options);
  } finally {
    // Also if the answer was lost: the passkey may exist, and the next step is then to sign in with it.
    await checkSession();
  }
}

export async function addPasskey(name: string): Promise<void> {
  checkName(name);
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
