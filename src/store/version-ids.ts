import { randomInt } from "node:crypto";
import { systemClock } from "../platform/clock.js";
import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

// Ids count up from 1. But a database that was copied back from a snapshot cannot know which ids were given out after
// it, or even that it is a copy. So whenever a database comes into use again, its ids skip ahead to a number that is
// taken from the clock, which has moved on.

const EPOCH_MS = Date.UTC(2026, 0);
/** Enough to stay ahead of any writer, and few enough that an id has 12 digits until 2029 and 13 until 2057. */
const IDS_PER_MS = 10;
const MAX_RANDOM_SKIP = 1_000_000_000;

/**
 * Where ids go on after `last`. If that is ahead of the clock, the clock is or was wrong and is no guide. A random skip
 * then keeps two histories that go on from one snapshot apart.
 */
export function skipFrom(last: number, nowMs: number): number {
  const byClock = Math.floor(nowMs - EPOCH_MS) * IDS_PER_MS;
  return byClock > last ? byClock : last + randomInt(MAX_RANDOM_SKIP);
}

/**
 * Call it before the first write to a database that no server has open. `spent` is the last id of one that it replaces.
 * It reads the machine's own clock, since a transaction's time may stand still.
 */
export function skipVersionIds(tx: Transaction, spent = 0): void {
  const isNew = tx.value("SELECT 1 FROM audit_log") === undefined;
  if (isNew) return;
  const highest = skipFrom(Math.max(lastVersionId(tx), spent), systemClock.now());
  tx.run("UPDATE spent_version_ids SET highest = ?", highest);
}

export const newVersionId = (db: Reader) => lastVersionId(db) + 1;

/** The highest id that has been given out, whether or not its version is still there. */
export function lastVersionId(db: Reader): number {
  return (
    db.value("SELECT max(highest, coalesce((SELECT max(id) FROM versions), 0)) FROM spent_version_ids") ?? 0
  );
}
