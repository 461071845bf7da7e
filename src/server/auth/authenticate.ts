import { timingSafeEqual } from "node:crypto";
import { isoTime, MINUTE_MS } from "../../platform/clock.js";
import { Refusal, unauthenticated } from "../../protocol/refusal.js";
import { sha256 } from "../../protocol/sha256.js";
import { findTokenBySecret } from "../../store/credentials.js";
import { findSession, touchSession } from "../../store/passkeys.js";
import { SERVER } from "../../store/transaction.js";
import type { Context } from "../context.js";
import type { Exchange } from "../http/exchange.js";
import { holder, type Identify, operator, type Rule, refuseRemoved, sessionCaller } from "./access.js";
import { csrfToken, sessionSecret } from "./session-cookie.js";
import { SignedRequest } from "./signed-request.js";

export interface Credential {
  identify: Identify;
  signed?: SignedRequest;
}

/**
 * Finds out who is calling, from the headers alone. A known bearer token wins; failing that, a signature decides.
 * A session's cookie counts only when neither was sent.
 */
export async function authenticate(context: Context, exchange: Exchange, rule: Rule): Promise<Credential> {
  const authorization = exchange.header("authorization");
  const identify = authorization === undefined ? undefined : bearer(context, authorization);
  if (identify) return { identify };

  if (exchange.header("signature") !== undefined || exchange.header("signature-input") !== undefined) {
    const signed = await SignedRequest.verify(context, exchange);
    return { identify: signed.identify, signed };
  }

  const secret =
    authorization === undefined && !rule.ignoresCookie ? sessionSecret(context, exchange) : undefined;
  if (secret !== undefined) return { identify: await verifySession(context, exchange, secret) };

  throw unauthenticated(
    authorization === undefined
      ? "no credential was sent; send 'Authorization: Bearer TOKEN', or run 'recall connect'"
      : "the bearer token is not one of this server's; check RECALL_TOKEN and RECALL_URL",
  );
}

function bearer(context: Context, authorization: string): Identify | undefined {
  const { store } = context;
  const secret = /^Bearer +(\S+)$/i.exec(authorization)?.[1];
  if (secret === undefined) return undefined;
  const hash = sha256(secret);
  const isRoot = () => timingSafeEqual(Buffer.from(hash), Buffer.from(context.rootTokenSha256));
  // The host may have rotated the root token a moment ago.
  store.refresh();
  if (isRoot()) {
    return () => {
      if (isRoot()) return operator(store.db);
      throw unauthenticated("this token was rotated; 'recall-server token' shows the new one");
    };
  }
  if (!findTokenBySecret(store.db, hash)) return undefined;

  return () => {
    const token = findTokenBySecret(store.db, hash);
    refuseRemoved(store.db, token);
    if (!token || token.revokedAt)
      throw unauthenticated("this token was withdrawn; run 'recall token create'");
    // Not the clock's own time, or one that is wrongly behind would bring expired tokens back.
    if (token.expiresAt <= store.at)
      throw unauthenticated("this token has expired; run 'recall token create'");
    const { id, name, person } = token;
    return holder(store.db, { kind: "token", id, name, person }, token);
  };
}

/** How stale a session's `lastUsedAt` may get, so that reads do not each cost a write. */
const TOUCH_EVERY_MS = MINUTE_MS;

/** Checks a request that came with a session cookie, and keeps that session from going idle. */
async function verifySession(
  { store, clock, log }: Context,
  exchange: Exchange,
  secret: string,
): Promise<Identify> {
  const secretSha256 = sha256(secret);
  function liveSession() {
    const session = findSession(store.db, secretSha256, clock.now());
    if (!session) throw unauthenticated("this session has ended; sign in again");
    return session;
  }

  const { lastUsedAt } = liveSession();
  const sent = Buffer.from(sha256(exchange.header("x-recall-csrf") ?? ""));
  if (exchange.method !== "GET" && !timingSafeEqual(sent, Buffer.from(sha256(csrfToken(secret))))) {
    throw new Refusal("csrf_mismatch", "X-Recall-CSRF is missing or is not this session's; reload the page");
  }
  if (lastUsedAt <= isoTime(clock.now() - TOUCH_EVERY_MS)) {
    // If the disk is full this write fails, and the owner must still be able to use the page.
    await store
      .write(SERVER, (tx) => touchSession(tx, secretSha256))
      .catch((error) => log.warn({ err: error }, "a session's use was not recorded"));
  }
  return () => sessionCaller(store.db, liveSession());
}
