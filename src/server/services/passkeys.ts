import type { AdminService, FinishBootstrapRequest } from "../../../gen/recall/v1/admin_service_pb.js";
import { isoTime, MINUTE_MS } from "../../platform/clock.js";
import { parseCode } from "../../protocol/ids.js";
import { visibleName } from "../../protocol/names.js";
import { invalid, notFound, Refusal, unauthenticated } from "../../protocol/refusal.js";
import { sha256 } from "../../protocol/sha256.js";
import {
  BOOTSTRAP_CODE_GROUPS,
  bootstrapCodeExpiry,
  countPasskeys,
  endOtherSessions,
  endSession,
  findPasskey,
  findSession,
  insertPasskey,
  insertSession,
  listPasskeys,
  listSessions,
  type PasskeyRow,
  recordSignIn,
  removePasskey,
  replaceBootstrapCode,
  SESSION_IDLE_MS,
  type SessionRow,
  sessionEnd,
} from "../../store/passkeys.js";
import type { Reader } from "../../store/sql.js";
import { SERVER } from "../../store/transaction.js";
import { clearedCookie, csrfToken, newSessionCookie, sessionSecret } from "../auth/session-cookie.js";
import {
  Ceremonies,
  passkeysOffReason,
  publicUrl,
  registrationOptions,
  requireRelyingParty,
  signInOptions,
  unknownPasskey,
  verifyRegistration,
  verifySignIn,
} from "../auth/webauthn.js";
import type { Context } from "../context.js";
import type { Call, Handlers } from "../operation.js";

/** Changing passkeys needs a sign-in this recent, so that someone at an unlocked browser cannot lock the owner out. */
const RECENT_SIGN_IN_MS = 5 * MINUTE_MS;
const MAX_LISTED_SESSIONS = 100;

const MAX_PASSKEYS = 50;
/** Stands where a session's hash would, for the ceremonies that the root token starts. */
const BOOTSTRAP = "bootstrap";

interface Registration {
  challenge: string;
  userHandle: string;
  /** Throws unless the passkey may be stored. It is asked at the start, and again under the write lock. */
  check(db: Reader, at: string): void;
}

type Answer = Omit<FinishBootstrapRequest, "$typeName">;

/** The admin page's passkeys, and the sessions that they sign in. */
export function passkeyHandlers(context: Context) {
  const { store, clock, wakeups } = context;
  const challenges = new Ceremonies<string>(clock);
  const registrations = new Ceremonies<Registration>(clock);

  async function start(starter: string, check: Registration["check"]) {
    const party = requireRelyingParty(context);
    check(store.db, store.at);
    const options = await registrationOptions(party, listPasskeys(store.db));
    const { challenge, user } = options;
    const id = registrations.start(starter, { challenge, userHandle: user.id, check });
    return { ceremony: { id, optionsJson: JSON.stringify(options) } };
  }

  async function finish(starter: string, answer: Answer, call: Call) {
    const party = requireRelyingParty(context);
    const name = visibleName("name", answer.name, { min: 0 }) || "passkey";
    const { challenge, userHandle, check } = registrations.finish(answer.ceremonyId, starter);
    const credential = await verifyRegistration(party, challenge, answer.credentialJson);
    return call.write((tx) => {
      check(tx, tx.at);
      if (findPasskey(tx, credential.id)) {
        throw new Refusal("passkey_exists", "that passkey is already registered; use another authenticator");
      }
      const passkey = { ...credential, userHandle, name, createdAt: tx.at };
      insertPasskey(tx, passkey);
      return { passkey: toPasskey(passkey, call) };
    });
  }

  return {
    getSession(_, call) {
      const secret = sessionSecret(context, call);
      const session = secret === undefined ? undefined : findSession(store.db, sha256(secret), clock.now());
      // A dead cookie is left in place, so that every tab of its browser can learn why it is signed out.
      const sessionEnded = secret && !session ? sessionEnd(store.db, sha256(secret), clock.now()) : undefined;
      const offReason = passkeysOffReason(context);
      return {
        passkeyOrigin: offReason ? undefined : publicUrl(context).origin,
        passkeysOffReason: offReason,
        sessionEnded,
        bootstrapped: countPasskeys(store.db) > 0,
        ...(secret && session && { session: toSession(session, session), csrfToken: csrfToken(secret) }),
      };
    },

    async startSignIn(_, call) {
      const party = requireRelyingParty(context);
      if (countPasskeys(store.db) === 0) {
        throw new Refusal("no_passkey", "no passkey exists yet; create the first with the bootstrap code");
      }
      const options = await signInOptions(party);
      const id = challenges.start(call.address, options.challenge);
      return { ceremony: { id, optionsJson: JSON.stringify(options) } };
    },

    async finishSignIn({ ceremonyId, credentialJson }, call) {
      const party = requireRelyingParty(context);
      const challenge = challenges.finish(ceremonyId);
      const { passkeyId, signCount } = await verifySignIn(store.db, party, challenge, credentialJson);
      const { secret, setCookie } = newSessionCookie(context);
      const replaced = sessionSecret(context, call);
      const session = await call.write((tx) => {
        const session = insertSession(tx, sha256(secret), passkeyId);
        if (!session) throw unknownPasskey();
        if (!recordSignIn(tx, passkeyId, signCount)) {
          throw unauthenticated(
            "that passkey's counter did not rise, so it may have been copied; sign in with another and remove it",
          );
        }
        if (replaced) endSession(tx, sha256(replaced));
        return session;
      });
      // Ending a session writes no leaf, so no commit would wake its streams to find that they must close.
      if (replaced) wakeups.wakeAll();
      call.setHeader("set-cookie", setCookie);
      return { session: toSession(session, session), csrfToken: csrfToken(secret) };
    },

    async signOut(_, call) {
      await call.write((tx) => endSession(tx, sessionOf(call).secretSha256));
      wakeups.wakeAll();
      call.setHeader("set-cookie", clearedCookie(context));
      return {};
    },

    signOutOthers: (_, call) =>
      call.write((tx) => ({ ended: endOtherSessions(tx, recentSessionOf(call, tx.now).secretSha256) })),

    listSessions: (_, call) => ({
      sessions: listSessions(store.db, clock.now(), MAX_LISTED_SESSIONS).map((row) =>
        toSession(row, sessionOf(call)),
      ),
    }),

    startBootstrap({ bootstrapCode }) {
      const code = parseCode(bootstrapCode, BOOTSTRAP_CODE_GROUPS);
      return start(BOOTSTRAP, (db, at) => checkBootstrap(db, at, code));
    },

    finishBootstrap: (answer, call) => finish(BOOTSTRAP, answer, call),

    startAddPasskey: (_, call) => start(recentSessionOf(call, clock.now()).secretSha256, checkRoom),

    finishAddPasskey: (answer, call) => finish(sessionOf(call).secretSha256, answer, call),

    listPasskeys: (_, call) => ({ passkeys: listPasskeys(store.db).map((row) => toPasskey(row, call)) }),

    removePasskey: ({ passkeyId }, call) =>
      call.write((tx) => {
        recentSessionOf(call, tx.now);
        const passkey = findPasskey(tx, passkeyId);
        if (!passkey) throw notFound("no passkey has that id; it may be removed already");
        if (countPasskeys(tx) === 1) {
          throw new Refusal("last_passkey", "the last passkey cannot be removed; add another first");
        }
        removePasskey(tx, passkey);
        return {};
      }),
  } satisfies Partial<Handlers<typeof AdminService>>;
}

/** For RPCs whose access rule admits sessions alone. */
function sessionOf({ caller }: Call): SessionRow {
  if (!caller.session) throw new Error("an RPC for sessions was reached without one");
  return caller.session;
}

function recentSessionOf(call: Call, now: number): SessionRow {
  const session = sessionOf(call);
  if (session.createdAt < isoTime(now - RECENT_SIGN_IN_MS)) {
    throw new Refusal("sign_in_again", "this needs a sign-in from the last 5 minutes; sign in again");
  }
  return session;
}

function toSession({ secretSha256, ...session }: SessionRow, calling: SessionRow) {
  return {
    ...session,
    idleExpiresAt: isoTime(Date.parse(session.lastUsedAt) + SESSION_IDLE_MS),
    current: secretSha256 === calling.secretSha256,
  };
}

/** Issues the code that registers the first passkey, unless one exists or passkeys are off. */
export async function offerBootstrap(context: Context): Promise<string | undefined> {
  if (passkeysOffReason(context)) return undefined;
  return context.store.write(SERVER, (tx) => {
    if (countPasskeys(tx) > 0) return undefined;
    const { code, expiresAt } = replaceBootstrapCode(tx);
    tx.record({ action: "bootstrap_code", subject: { expires_at: expiresAt } });
    return code;
  });
}

function checkBootstrap(db: Reader, at: string, code: string): void {
  const refuse = (message: string) => new Refusal("bootstrap_refused", message);
  if (countPasskeys(db) > 0) {
    throw refuse(
      "a passkey already exists; sign in with it or, if all are lost, run 'recall-server reset-passkeys'",
    );
  }
  const expiresAt = bootstrapCodeExpiry(db, code);
  if (!expiresAt) throw refuse("that is not the bootstrap code; use the one that the server printed last");
  if (expiresAt <= at)
    throw refuse("the bootstrap code has expired; run 'recall-server reset-passkeys' for a new one");
}

function checkRoom(db: Reader): void {
  if (countPasskeys(db) >= MAX_PASSKEYS)
    throw invalid(`a server holds at most ${MAX_PASSKEYS} passkeys; remove one first`);
}

function toPasskey({ id, name, createdAt, lastUsedAt }: PasskeyRow, { caller }: Call) {
  return { id, name, createdAt, lastUsedAt, current: id === caller.session?.passkeyId };
}
