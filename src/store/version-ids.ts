import { randomInt } from "node:crypto";
import { HOUR_MS, systemClock } from "../platform/clock.js";
import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

// A database that was copied back from a snapshot cannot know which ids were given out after it, or even that it is a
// copy. So ids follow the clock, which has moved on.

const EPOCH_MS = Date.UTC(2026, 0);
/** Enough to keep up with the fastest writer, and few enough that an id has 12 digits until 2029 and 13 until 2057. */
const IDS_PER_MS = 10;
const MAX_RANDOM_STEP = 1_000_000;

/**
 * The id that follows `last`. If that is far ahead of the clock, one of them is wrong and the clock is no guide. A
 * random step then keeps two histories that went on from one snapshot from meeting.
 */
export function idAfter(last: number, nowMs: number): number {
  const byClock = Math.floor(nowMs - EPOCH_MS) * IDS_PER_MS;
  if (last - byClock > HOUR_MS * IDS_PER_MS) return last + randomInt(1, MAX_RANDOM_STEP);
  return Math.max(last + 1, byClock);
}

/** It reads the machine's own clock: a transaction's time may stand still, and must not hold ids back. */
export const newVersionId = (db: Reader) => idAfter(lastVersionId(db), systemClock.now());

/** The highest id that has been given out, whether or not its version is still there. */
export function lastVersionId(db: Reader): number {
  return (
    db.value("SELECT max(highest, coalesce((SELECT max(id) FROM versions), 0)) FROM spent_version_ids") ?? 0
  );
}

/** For the ids of a database that this one replaces. */
export function spendVersionIds(tx: Transaction, upTo: number): void {
  tx.run("UPDATE spent_version_ids SET highest = max(highest, ?)", upTo);
}
