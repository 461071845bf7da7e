import { DAY_MS, isoTime, MINUTE_MS, type Uptime } from "../platform/clock.js";
import { datesAround, latestTime, redateRows } from "../store/dates.js";
import { readSetting, writeSetting } from "../store/settings.js";
import type { Reader } from "../store/sql.js";
import type { Transaction } from "../store/transaction.js";

// When a clock leaps ahead, the server cannot tell that from having been switched off, so it takes the new time but
// is slow to throw things away by it. When a clock goes back, either it was wrong before or it is wrong now.

/** A smaller step back is waited out. */
const MAX_STEP_BACK_MS = 5 * MINUTE_MS;
/** A running server notes the time every few minutes, so a gap this long is a leap, or an outage. */
const MIN_LEAP_MS = DAY_MS;
/** A leap is doubted for as long as it was, but for no longer than this. */
const MAX_DOUBT_MS = 30 * DAY_MS;
/** Recall did not exist before this. A machine without a clock battery starts up with such a time. */
const EARLIEST_TIME = Date.parse("2026-01-01T00:00:00Z");
/** A database whose every date is in the future may have begun under a wrong clock, if it is no older than this. */
const MAX_MISDATED_LIFE_MS = 7 * DAY_MS;

/** What the server remembers of its clock, in milliseconds. */
export interface ClockRecord {
  /** The last time that it noted, and how long its machine had then been up. */
  seen?: number;
  uptime?: Uptime;
  /** The last leap ahead. What was last used between `sparedFrom` and `to` only looks old because of it. */
  leap?: { from: number; to: number; sparedFrom: number };
  correction?: { at: number; aheadMs: number };
}

export const readClockRecord = (db: Reader): ClockRecord => JSON.parse(readSetting(db, "clock") ?? "{}");

const saveClockRecord = (tx: Transaction, record: ClockRecord) =>
  writeSetting(tx, "clock", JSON.stringify(record));

/** How far the clock is behind a time that the server has already seen, or 0 if that is too little to matter. */
export function behindMs(db: Reader, now: number): number {
  const behind = Math.max(readClockRecord(db).seen ?? 0, latestTime(db)) - now;
  return behind > MAX_STEP_BACK_MS ? behind : 0;
}

/** Notes the clock's time, and returns how far it has leapt since the last time, if it has. */
export function noteTime(tx: Transaction, uptime: Uptime | undefined): number | undefined {
  const record = readClockRecord(tx);
  const from = record.seen ?? (latestTime(tx) || tx.now);
  if (tx.now < from) return undefined;
  const hasLeapt = tx.now - from > MIN_LEAP_MS;
  let { leap } = record;
  if (hasLeapt) {
    const sparedFrom = sparedByLeap(tx, tx.now) ? leap?.sparedFrom : leap?.to;
    leap = { from, to: tx.now, sparedFrom: sparedFrom ?? 0 };
  }
  saveClockRecord(tx, { ...record, seen: tx.now, uptime, leap });
  return hasLeapt ? tx.now - from : undefined;
}

/** While a leap is in doubt, the times that a sweep must leave alone. */
export function sparedByLeap(db: Reader, now: number): { from: string; to: string } | undefined {
  const { leap } = readClockRecord(db);
  if (!leap || now >= leap.to + Math.min(leap.to - leap.from, MAX_DOUBT_MS)) return undefined;
  return { from: isoTime(leap.sparedFrom), to: isoTime(leap.to) };
}

/**
 * Whether a clock that is behind has come back from a jump, and is not itself wrong. A jump leaves a short stretch of
 * dates far in the future, with nothing between now and then. A wrong clock lands among the real ones, or before all.
 */
export function isBackFromJump(db: Reader, now: number): boolean {
  if (now < EARLIEST_TIME) return false;
  const { before, after } = datesAround(db, now);
  if (after === undefined) return true;
  const stretchMs = now + behindMs(db, now) - Date.parse(after);
  return stretchMs < Date.parse(after) - now && (before !== undefined || stretchMs < MAX_MISDATED_LIFE_MS);
}

/** Takes the clock as right, and moves what is dated after it back. Returns by how much, which is 0 if nothing is. */
export function correctDates(tx: Transaction, uptime: Uptime | undefined): number {
  const behind = behindMs(tx, tx.now);
  if (behind === 0) return 0;
  const { seen = 0, uptime: then } = readClockRecord(tx);
  // The wrong clock ran on after it was last seen. Across a reboot nothing says for how long, and dates end up that late.
  const ranOnMs = uptime && then?.boot === uptime.boot ? uptime.ms - then.ms : 0;
  const aheadMs = Math.max(behind, seen + ranOnMs - tx.now);

  const tokens = redateRows(tx, aheadMs).map(({ id, expiresAt }) => ({
    token_id: id,
    expires_at: expiresAt,
  }));
  tx.record({ action: "clock_correct", subject: { now: isoTime(tx.now), ahead_ms: aheadMs, tokens } });
  saveClockRecord(tx, { seen: tx.now, uptime, correction: { at: tx.now, aheadMs } });
  tx.setTimeBack();
  return aheadMs;
}
