import { DAY_MS, HOUR_MS, isoTime } from "../platform/clock.js";
import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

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

export function endSessionsOf(tx: Transaction, passkeyId: string): void {
  tx.run("DELETE FROM sessions WHERE passkey_id = ?", passkeyId);
}

/** Ends every live session but one, with a leaf unless there was none. Returns how many ended. */
export function endOtherSessions(tx: Transaction, keepSha256: string): number {
  const ended = tx.run(
    `DELETE FROM sessions WHERE secret_sha256 != ? AND ${LIVE}`,
    keepSha256,
    ...liveAt(tx.now),
  );
  if (ended > 0) tx.record({ action: "sessions_end", subject: { ended } });
  return ended;
}

export function endAllSessions(tx: Transaction): number {
  return tx.run("DELETE FROM sessions");
}

export function sweepSessions(tx: Transaction): number {
  return tx.run(`DELETE FROM sessions WHERE NOT (${LIVE})`, ...liveAt(tx.now));
}
