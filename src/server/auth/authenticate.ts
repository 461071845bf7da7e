import { timingSafeEqual } from "node:crypto";
import { Refusal } from "../../protocol/refusal.js";
import { sha256 } from "../../protocol/sha256.js";
import { findTokenBySecret } from "../../store/tokens.js";
import type { Context } from "../context.js";
import type { Exchange } from "../http/exchange.js";
import type { Rule } from "./access.js";
import { type Identify, OPERATOR, SCOPE_ROLES } from "./caller.js";
import { sessionSecret, verifySession } from "./session-cookie.js";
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

  const secret = authorization === undefined && !rule.ignoresCookie ? sessionSecret(exchange) : undefined;
  if (secret !== undefined) return { identify: await verifySession(context, exchange, secret) };

  throw new Refusal(
    "unauthenticated",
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
      if (isRoot()) return OPERATOR;
      throw new Refusal("unauthenticated", "this token was rotated; 'recall-server token' shows the new one");
    };
  }
  if (!findTokenBySecret(store.db, hash)) return undefined;

  return () => {
    const token = findTokenBySecret(store.db, hash);
    // By the log's time, so that no leaf credits a token after its expiry.
    if (!token || token.revokedAt || token.expiresAt <= store.at) {
      // Workers stop for good on the word "revoked" in a 401, so only a device's refusal may use it.
      throw new Refusal(
        "unauthenticated",
        "this token has expired or was withdrawn; run 'recall token create'",
      );
    }
    const { id, name, scope, limits } = token;
    return { roles: [SCOPE_ROLES[scope]], actor: { kind: "token", id, name }, limits };
  };
}
