import type { AdminService } from "../../../../gen/recall/v1/admin_service_pb.js";
import { isoTime, MINUTE_MS } from "../../../platform/clock.js";
import { Refusal } from "../../../protocol/refusal.js";
import { sha256 } from "../../../protocol/sha256.js";
import {
  countPasskeys,
  endOtherSessions,
  endSession,
  findPasskey,
  findSession,
  insertSession,
  listSessions,
  recordSignIn,
  SESSION_IDLE_MS,
  type SessionRow,
} from "../../../store/passkeys.js";
import { CLEARED_COOKIE, csrfToken, newSessionCookie, sessionSecret } from "../../auth/authenticate.js";
import type { Context } from "../../context.js";
import type { Call, Handlers } from "../../operation.js";
import {
  Ceremonies,
  passkeysOffReason,
  publicUrl,
  requireRelyingParty,
  signInOptions,
  unknownPasskey,
  verifySignIn,
} from "./webauthn.js";

/** So that a borrowed, unlocked browser cannot lock the owner out. */
const RECENT_SIGN_IN_MS = 5 * MINUTE_MS;
const MAX_LISTED_SESSIONS = 100;

export function sessionHandlers(context: Context) {
  const { store, clock, wakeups } = context;
  const challenges = new Ceremonies<string>(clock);

  return {
    getSession(_, call) {
      const secret = sessionSecret(call);
      const session = secret === undefined ? undefined : findSession(store.db, sha256(secret), clock.now());
      if (secret !== undefined && !session) call.setHeader("set-cookie", CLEARED_COOKIE);
      call.setHeader("cache-control", "no-store");
      const offReason = passkeysOffReason(context);
      return {
        passkeyOrigin: offReason ? undefined : publicUrl(context).origin,
        passkeysOffReason: offReason,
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
      const { passkeyId, signCount } = await verifySignIn(
        requireRelyingParty(context),
        challenges.finish(ceremonyId),
        credentialJson,
        (id) => findPasskey(store.db, id),
      );
      const { secret, setCookie } = newSessionCookie();
      const replaced = sessionSecret(call);
      const session = await call.write((tx) => {
        const session = insertSession(tx, sha256(secret), passkeyId);
        if (!session) throw unknownPasskey();
        if (!recordSignIn(tx, passkeyId, signCount)) {
          throw new Refusal(
            "unauthenticated",
            "that passkey's counter did not rise, so it may have been copied; sign in with another and remove it",
          );
        }
        if (replaced) endSession(tx, sha256(replaced));
        return session;
      });
      // Sign-ins and sign-outs have no leaf, so nothing else tells the ended session's streams.
      if (replaced) wakeups.wakeAll();
      call.setHeader("set-cookie", setCookie);
      return { session: toSession(session, session), csrfToken: csrfToken(secret) };
    },

    async signOut(_, call) {
      await call.write((tx) => endSession(tx, sessionOf(call).secretSha256));
      wakeups.wakeAll();
      call.setHeader("set-cookie", CLEARED_COOKIE);
      return {};
    },

    signOutOthers: (_, call) =>
      call.write((tx) => ({ ended: endOtherSessions(tx, recentSessionOf(call, tx.now).secretSha256) })),

    listSessions: (_, call) => ({
      sessions: listSessions(store.db, clock.now(), MAX_LISTED_SESSIONS).map((row) =>
        toSession(row, sessionOf(call)),
      ),
    }),
  } satisfies Partial<Handlers<typeof AdminService>>;
}

/** For RPCs whose access rule admits sessions alone. */
export function sessionOf({ caller }: Call): SessionRow {
  if (!caller.session) throw new Error("an RPC for sessions was reached without one");
  return caller.session;
}

export function recentSessionOf(call: Call, now: number): SessionRow {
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
