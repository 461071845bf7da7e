import { clearBootstrapCode, replaceBootstrapCode } from "./bootstrap-code.js";
import { PASSKEY_TABLES } from "./schema-1.js";
import { endAllSessions, endSessionsOf } from "./sessions.js";
import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

export interface PasskeyRow {
  /** The WebAuthn credential id, as unpadded base64url. */
  id: string;
  /** The same in every row: all passkeys belong to one owner. Unpadded base64url. */
  userHandle: string;
  name: string;
  /** A COSE key. */
  publicKey: Uint8Array;
  signCount: number;
  createdAt: string;
  lastUsedAt?: string;
}

export function findPasskey(db: Reader, id: string): PasskeyRow | undefined {
  return db.get("SELECT * FROM passkeys WHERE id = ?", id);
}

/** Oldest first. */
export function listPasskeys(db: Reader): PasskeyRow[] {
  return db.all("SELECT * FROM passkeys ORDER BY rowid");
}

export function countPasskeys(db: Reader): number {
  return db.value("SELECT count(*) FROM passkeys") ?? 0;
}

/** Stores a passkey with its leaf. The first one uses up the bootstrap code. */
export function insertPasskey(tx: Transaction, passkey: PasskeyRow): void {
  const { id, userHandle, name, publicKey, signCount, createdAt } = passkey;
  const first = countPasskeys(tx) === 0;
  tx.run(
    "INSERT INTO passkeys (id, user_handle, name, public_key, sign_count, created_at) VALUES (?, ?, ?, ?, ?, ?)",
    ...[id, userHandle, name, publicKey, signCount, createdAt],
  );
  clearBootstrapCode(tx);
  tx.record({ action: "passkey_add", subject: { credential_id: id, name, first } });
}

/**
 * Records a sign-in, and returns false if the passkey is gone or its counter did not rise, which may mean that its
 * key was copied (WebAuthn 7.2). Synced passkeys always report 0, so 0 after 0 passes.
 */
export function recordSignIn(tx: Transaction, id: string, signCount: number): boolean {
  const changed = tx.run(
    `UPDATE passkeys SET sign_count = ?, last_used_at = ?
     WHERE id = ? AND (sign_count < ? OR (sign_count = 0 AND ? = 0))`,
    ...[signCount, tx.at, id, signCount, signCount],
  );
  return changed > 0;
}

/** Removes a passkey and the sessions that it signed in, with its leaf. */
export function removePasskey(tx: Transaction, { id, name }: Pick<PasskeyRow, "id" | "name">): void {
  tx.run("DELETE FROM passkeys WHERE id = ?", id);
  endSessionsOf(tx, id);
  tx.record({ action: "passkey_remove", subject: { credential_id: id, name } });
}

/** Removes every passkey and session, with one leaf, and issues the code that registers the next passkey. */
export function resetPasskeys(tx: Transaction): { removed: number; code: string; expiresAt: string } {
  for (const table of PASSKEY_TABLES) tx.run(table);
  const removed = tx.run("DELETE FROM passkeys");
  endAllSessions(tx);
  const { code, expiresAt } = replaceBootstrapCode(tx);
  tx.record({ action: "passkey_reset", subject: { passkeys_removed: removed, expires_at: expiresAt } });
  return { removed, code, expiresAt };
}
