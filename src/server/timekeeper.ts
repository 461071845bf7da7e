import type { Logger } from "pino";
import { behindMs, correctDates, isBackFromJump, noteTime, readClockRecord } from "../notes/clock-jumps.js";
import { type Clock, DAY_MS, HOUR_MS, isoTime, MINUTE_MS, systemClock } from "../platform/clock.js";
import { readText } from "../platform/files.js";
import { count } from "../platform/text.js";
import { SERVER } from "../store/transaction.js";
import { type OpenStore, redateSnapshots } from "./backups.js";

const NOTE_EVERY_MS = 10 * MINUTE_MS;
/** Judging a clock reads every version's date, so one that stays behind is judged only this often. */
const JUDGE_EVERY_MS = HOUR_MS;
/** How long health tells of a jump. */
const TELL_MS = 3 * DAY_MS;
/** A shorter leap is more likely an outage, and is only logged. */
const MIN_TOLD_LEAP_MS = 30 * DAY_MS;

/** The system's clock, with the uptime where the system names its boots, as Linux does. */
export const hostClock: Clock = {
  ...systemClock,
  uptime() {
    const boot = readText("/proc/sys/kernel/random/boot_id")?.trim();
    return boot ? { boot, ms: Number(process.hrtime.bigint() / 1_000_000n) } : undefined;
  },
};

/** Follows the server's clock, by the rules in `notes/clock-jumps.ts`, and says what it has done. */
export class Timekeeper {
  #judgedAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly context: OpenStore & { log: Logger }) {}

  /** It seldom writes, so it may be called often. */
  async check(): Promise<void> {
    const { store, clock } = this.context;
    const now = clock.now();
    if (behindMs(store.db, now) > 0) {
      if (Math.abs(now - this.#judgedAt) >= JUDGE_EVERY_MS) await this.#judge();
    } else if (now - (readClockRecord(store.db).seen ?? 0) >= NOTE_EVERY_MS) {
      await this.note();
    }
  }

  async note(): Promise<void> {
    const { store, clock, log } = this.context;
    const leapMs = await store.write(SERVER, (tx) => noteTime(tx, clock.uptime?.()));
    if (leapMs) log.warn(leapt(leapMs));
  }

  /** What the owner should know about the clock now, if anything. */
  trouble(): string | undefined {
    const { store, clock } = this.context;
    const now = clock.now();
    const behind = behindMs(store.db, now);
    const { leap, correction } = readClockRecord(store.db);
    if (behind > 0) return isBehind(behind);
    if (leap && leap.to - leap.from >= MIN_TOLD_LEAP_MS && now < leap.to + TELL_MS)
      return leapt(leap.to - leap.from);
    return correction && now < correction.at + TELL_MS ? corrected(correction) : undefined;
  }

  async #judge(): Promise<void> {
    const { store, clock, log } = this.context;
    const [at, aheadMs] = await store.write(
      SERVER,
      (tx) => [tx.now, isBackFromJump(tx, tx.now) ? correctDates(tx, clock.uptime?.()) : 0] as const,
    );
    const behind = behindMs(store.db, at);
    this.#judgedAt = behind > 0 ? at : Number.NEGATIVE_INFINITY;
    if (behind > 0) log.warn(isBehind(behind));
    if (aheadMs === 0) return;
    log.warn(corrected({ at, aheadMs }));
    redateSnapshots(this.context, aheadMs);
  }
}

/** "400 days", "3 hours". */
export function duration(ms: number): string {
  if (ms >= 2 * DAY_MS) return count(Math.round(ms / DAY_MS), "day");
  return ms >= 2 * HOUR_MS
    ? count(Math.round(ms / HOUR_MS), "hour")
    : count(Math.round(ms / MINUTE_MS), "minute");
}

const leapt = (ms: number) =>
  `the server's clock has moved ${duration(ms)} ahead at once; unless the server was off that long, set the clock`;

const isBehind = (ms: number) =>
  `the server's clock is ${duration(ms)} behind a time that it has shown; set the clock or, if it is right, run 'recall-server accept-clock'`;

const corrected = ({ at, aheadMs }: { at: number; aheadMs: number }) =>
  `the server's clock was ${duration(aheadMs)} ahead until ${isoTime(at)}; versions and expiries were moved back, the audit log keeps its times, and nothing more needs doing`;
