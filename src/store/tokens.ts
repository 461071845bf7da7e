import { type CredentialRow, markRevoked } from "./credentials.js";
import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

export interface TokenRow extends CredentialRow {
  secretSha256: string;
  name: string;
  scope: "sync" | "admin";
  expiresAt: string;
}

export function findToken(db: Reader, id: string): TokenRow | undefined {
  return db.get("SELECT * FROM tokens WHERE id = ?", id);
}

/** In any state. */
export function findTokenBySecret(db: Reader, secretSha256: string): TokenRow | undefined {
  return db.get("SELECT * FROM tokens WHERE secret_sha256 = ?", secretSha256);
}

export function liveTokens(db: Reader, now: string): TokenRow[] {
  return db.all("SELECT * FROM tokens WHERE revoked_at IS NULL AND expires_at > ?", now);
}

export function insertToken(tx: Transaction, token: TokenRow): void {
  tx.run(
    "INSERT INTO tokens (id, secret_sha256, name, scope, limits, created_at, expires_at) VALUES (?, ?, ?, ?, ?, ?, ?)",
    ...[
      token.id,
      token.secretSha256,
      token.name,
      token.scope,
      token.limits,
      token.createdAt,
      token.expiresAt,
    ],
  );
}

/** Revokes a token with its leaf. A repeat changes and appends nothing. */
export function revokeToken(tx: Transaction, token: TokenRow): TokenRow {
  if (!markRevoked(tx, "tokens", token.id)) return token;
  tx.record({ action: "token_revoke", subject: { token_id: token.id, name: token.name } });
  return { ...token, revokedAt: tx.at };
}
