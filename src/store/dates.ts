import { HOUR_MS, isoTime, SECOND_MS } from "../platform/clock.js";
import { lastLeafTime } from "./audit-log.js";
import { readSetting } from "./settings.js";
import type { Reader, Sql } from "./sql.js";
import type { Transaction } from "./transaction.js";

// The times in rows, which unlike those in leaves can be put right after a clock was ahead.

/** The time of the latest write that had a leaf. No later write is dated before it, whatever the clock says. */
export function latestTime(db: Reader): number {
  const saved = readSetting(db, "latest_time");
  return saved === undefined ? lastLeafTime(db) : Date.parse(saved);
}

export function saveLatestTime(db: Sql, at: string): void {
  db.run(
    "INSERT INTO settings VALUES ('latest_time', ?) ON CONFLICT DO UPDATE SET value = excluded.value",
    at,
  );
}

/** The nearest times, on each side of `now`, at which a version or a credential was made. */
export function datesAround(db: Reader, now: number): { before?: string; after?: string } {
  return (
    db.get(
      `SELECT max(created_at) FILTER (WHERE created_at <= ?) AS "before",
         min(created_at) FILTER (WHERE created_at > ?) AS "after"
       FROM (SELECT created_at FROM versions UNION ALL SELECT created_at FROM devices
         UNION ALL SELECT created_at FROM authkeys UNION ALL SELECT created_at FROM tokens)`,
      ...[isoTime(now), isoTime(now)],
    ) ?? {}
  );
}

/** The columns that say when something happened. */
const DATES = {
  versions: ["created_at"],
  files: ["updated_at"],
  retired_projects: ["retired_at"],
  devices: ["created_at", "last_seen", "revoked_at"],
  authkeys: ["created_at", "revoked_at"],
  tokens: ["created_at", "revoked_at"],
  people: ["invited_at", "joined_at", "removed_at"],
  enrollments: ["last_poll_at"],
  passkeys: ["created_at", "last_used_at"],
  sessions: ["created_at", "last_used_at"],
  jobs: ["created_at", "updated_at"],
};

/**
 * A deadline is in the future anyway, so another column tells when it was set. Those of nonces are left out: a request
 * that was signed for a future time must still be refused as a replay when that time comes.
 */
const DEADLINES = [
  { table: "authkeys", column: "expires_at", setAt: "created_at" },
  { table: "tokens", column: "expires_at", setAt: "created_at" },
  { table: "people", column: "invitation_expires_at", setAt: "invited_at" },
  { table: "sessions", column: "expires_at", setAt: "created_at" },
  { table: "jobs", column: "not_before", setAt: "updated_at" },
  { table: "jobs", column: "lease_expires_at", setAt: "updated_at" },
];

/** These have no such column, but never last longer than this. */
const CODES = { tables: ["enrollments", "bootstrap_code"], lastMs: HOUR_MS };

/** Moves back by `aheadMs` whatever is dated after the clock's time. Returns the tokens' new expiries. */
export function redateRows(tx: Transaction, aheadMs: number): { id: string; expiresAt: string }[] {
  const now = isoTime(tx.now);
  const moved = (column: string) =>
    `strftime('%Y-%m-%dT%H:%M:%fZ', ${column}, '-${aheadMs / SECOND_MS} seconds')`;
  const tokenIds = tx.values<string>("SELECT id FROM tokens WHERE created_at > ?", now);
  // A clock that jumped twice was less far ahead at first. Even so, nothing may come before what it followed.
  const { before = "" } = datesAround(tx, tx.now);

  for (const { table, column, setAt } of DEADLINES) {
    tx.run(`UPDATE ${table} SET ${column} = ${moved(column)} WHERE ${setAt} > ?`, now);
  }
  for (const table of CODES.tables) {
    const latest = isoTime(tx.now + CODES.lastMs);
    tx.run(`UPDATE ${table} SET expires_at = ${moved("expires_at")} WHERE expires_at > ?`, latest);
  }
  for (const [table, columns] of Object.entries(DATES)) {
    for (const column of columns) {
      const within = `min(?, max(?, ${moved(column)}))`;
      tx.run(`UPDATE ${table} SET ${column} = ${within} WHERE ${column} > ?`, now, before, now);
    }
  }
  return tx.all("SELECT id, expires_at FROM tokens WHERE id IN (SELECT value FROM json_each(?))", tokenIds);
}
