import { DAY_MS, HOUR_MS, isoTime } from "../platform/clock.js";
import { newCode } from "../protocol/ids.js";
import { sha256 } from "../protocol/sha256.js";
import { PASSKEY_TABLES } from "./migrations/1-first.js";
import { insertRow, type Reader } from "./sql.js";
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
  const first = countPasskeys(tx) === 0;
  insertRow(tx, "passkeys", passkey);
  clearBootstrapCode(tx);
  tx.record({ action: "passkey_add", subject: { credential_id: passkey.id, name: passkey.name, first } });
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
  endSessions(tx, "passkey_removed", "passkey_id = ?", id);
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

/** A session ends this long after its sign-in, however much it is used. */
export const SESSION_LIFETIME_MS = 30 * DAY_MS;
/** A session ends once it has gone unused for this long. */
export const SESSION_IDLE_MS = 12 * HOUR_MS;

/** A browser that is signed in to the admin page. */
export interface SessionRow {
  /** The hash of its cookie. */
  secretSha256: string;
  passkeyId: string;
  createdAt: string;
  lastUsedAt: string;
  expiresAt: string;
}

const LIVE = "expires_at > ? AND last_used_at > ?";
const liveAt = (now: number) => [isoTime(now), isoTime(now - SESSION_IDLE_MS)];

/** Finds a session, unless it has expired or gone idle. */
export function findSession(db: Reader, secretSha256: string, now: number): SessionRow | undefined {
  return db.get(`SELECT * FROM sessions WHERE secret_sha256 = ? AND ${LIVE}`, secretSha256, ...liveAt(now));
}

/** The live sessions, the last used first. */
export function listSessions(db: Reader, now: number, limit: number): SessionRow[] {
  return db.all(
    `SELECT * FROM sessions WHERE ${LIVE} ORDER BY last_used_at DESC LIMIT ?`,
    ...liveAt(now),
    limit,
  );
}

/** Starts a session, unless its passkey is gone: a sign-in must not outlive a removal that it raced. */
export function insertSession(
  tx: Transaction,
  secretSha256: string,
  passkeyId: string,
): SessionRow | undefined {
  tx.run(
    `INSERT INTO sessions (secret_sha256, passkey_id, created_at, last_used_at, expires_at)
     SELECT ?, id, ?, ?, ? FROM passkeys WHERE id = ?`,
    ...[secretSha256, isoTime(tx.now), isoTime(tx.now), isoTime(tx.now + SESSION_LIFETIME_MS), passkeyId],
  );
  return findSession(tx, secretSha256, tx.now);
}

export function touchSession(tx: Transaction, secretSha256: string): void {
  tx.run("UPDATE sessions SET last_used_at = ? WHERE secret_sha256 = ?", isoTime(tx.now), secretSha256);
}

export function endSession(tx: Transaction, secretSha256: string): void {
  tx.run("DELETE FROM sessions WHERE secret_sha256 = ?", secretSha256);
}

/** Ends every live session but one, with a leaf unless there was none. Returns how many ended. */
export function endOtherSessions(tx: Transaction, keepSha256: string): number {
  const ended = endSessions(
    tx,
    "other_browser",
    `secret_sha256 != ? AND ${LIVE}`,
    keepSha256,
    ...liveAt(tx.now),
  );
  if (ended > 0) tx.record({ action: "sessions_end", subject: { ended } });
  return ended;
}

export function endAllSessions(tx: Transaction): number {
  return endSessions(tx, "host", "TRUE");
}

export function sweepSessions(tx: Transaction): void {
  endSessions(tx, "expired", "expires_at <= ?", isoTime(tx.now));
  endSessions(tx, "idle", `NOT (${LIVE})`, ...liveAt(tx.now));
}

/** What ended a session, other than its own browser. */
export type SessionEnd = "idle" | "expired" | "other_browser" | "passkey_removed" | "host";

const MAX_ENDED_SESSIONS = 1000;

function endSessions(tx: Transaction, cause: SessionEnd, where: string, ...parameters: string[]): number {
  tx.run(
    `INSERT INTO ended_sessions (secret_sha256, cause) SELECT secret_sha256, ? FROM sessions WHERE ${where}`,
    ...[cause, ...parameters],
  );
  tx.run(
    "DELETE FROM ended_sessions WHERE id <= (SELECT max(id) FROM ended_sessions) - ?",
    MAX_ENDED_SESSIONS,
  );
  return tx.run(`DELETE FROM sessions WHERE ${where}`, ...parameters);
}

/** Why a session that `findSession` does not find is over, if that is known. */
export function sessionEnd(db: Reader, secretSha256: string, now: number): SessionEnd | undefined {
  return db.value(
    `SELECT iif(expires_at <= ?, 'expired', 'idle') FROM sessions WHERE secret_sha256 = ?
     UNION ALL SELECT cause FROM ended_sessions WHERE secret_sha256 = ?`,
    ...[isoTime(now), secretSha256, secretSha256],
  );
}

/** Groups of four letters: about 69 bits. */
export const BOOTSTRAP_CODE_GROUPS = 4;
const BOOTSTRAP_CODE_TTL_MS = HOUR_MS;

/** Makes a new code the only one that registers the first passkey. Only its hash is kept. */
export function replaceBootstrapCode(tx: Transaction): { code: string; expiresAt: string } {
  const code = newCode(BOOTSTRAP_CODE_GROUPS);
  const expiresAt = isoTime(Date.parse(tx.at) + BOOTSTRAP_CODE_TTL_MS);
  tx.run("INSERT OR REPLACE INTO bootstrap_code VALUES (1, ?, ?)", sha256(code), expiresAt);
  return { code, expiresAt };
}

/** When this code ends, or ended. Undefined if it is not the newest code, or was used. */
export function bootstrapCodeExpiry(db: Reader, code: string): string | undefined {
  return db.value("SELECT expires_at FROM bootstrap_code WHERE code_sha256 = ?", sha256(code));
}

export function clearBootstrapCode(tx: Transaction): void {
  tx.run("DELETE FROM bootstrap_code");
}
