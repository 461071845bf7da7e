import { sparedByLeap } from "../notes/clock-jumps.js";
import { DAY_MS, HOUR_MS, isoTime, MINUTE_MS, SECOND_MS } from "../platform/clock.js";
import { sweepDevices, sweepEnrollments, sweepNonces } from "../store/devices.js";
import { pruneJobs } from "../store/jobs.js";
import { indexLogStep, isLogStepDue } from "../store/log-index.js";
import { createPacker } from "../store/pack.js";
import { sweepSessions } from "../store/passkeys.js";
import { DISK_FULL } from "../store/reserve.js";
import { writeSetting } from "../store/settings.js";
import { SERVER } from "../store/transaction.js";
import { BACK_UP, backUpIfDue } from "./backups.js";
import type { Context } from "./context.js";
import { updateSearchIndex } from "./services/search.js";

/** Work that the server repeats by itself. */
export interface Task {
  name: string;
  /** From the end of one run to the start of the next. The first run is at start. */
  everyMs: number;
  /** It takes up disk, so it is left out while the disk is full. */
  needsRoom?: boolean;
  /** `signal` aborts when the server stops, which waits for the run to end. */
  run(signal: AbortSignal): unknown;
}

/** A run that fails is logged, unless the last one failed in the same way, and the next one comes as usual. */
export function schedule({ clock, log, store, failingTasks }: Context, tasks: Task[]) {
  const running = new Map<Task, Promise<void>>();
  const timers = new Map<Task, () => void>();
  const stopping = new AbortController();

  async function run(task: Task): Promise<void> {
    try {
      if (!(task.needsRoom && store.reserve?.isDiskFull)) await task.run(stopping.signal);
      failingTasks.delete(task.name);
    } catch (error) {
      const isNews = String(failingTasks.get(task.name)) !== String(error);
      if (isNews) log.error({ err: error, task: task.name }, "maintenance failed");
      failingTasks.set(task.name, error);
    }
    if (stopping.signal.aborted) return;
    timers.get(task)?.();
    const cancel = clock.after(task.everyMs, () => start(task));
    timers.set(task, cancel);
  }
  const start = (task: Task) => running.set(task, run(task));
  /** Resolves once the runs that are under way have ended. */
  const settled = async () => void (await Promise.all(running.values()));

  for (const task of tasks) start(task);
  return {
    settled,
    runNow: (task: Task) => void start(task),
    stop() {
      stopping.abort();
      for (const cancel of timers.values()) cancel();
      return settled();
    },
  };
}

const SWEEP_MS = 10 * MINUTE_MS;
/** Long enough for a machine that was approved at the last moment to learn of it. */
const KEEP_EXPIRED_ENROLLMENTS_MS = HOUR_MS;
const KEEP_DONE_JOBS_MS = 30 * DAY_MS;
/** A long read keeps the write-ahead log from being flushed. After this many such tries in a row, the server warns. */
const BLOCKED_FLUSHES_TO_WARN = 3;

/** On a full disk a small write can still fit inside the write-ahead log's file, so the probe has to be large. */
const PROBE_BYTES = 1024 * 1024;

export function maintenanceTasks(context: Context): Task[] {
  const { store, config, log, wakeups, timekeeper } = context;
  let blockedFlushes = 0;

  return [
    { name: "notice other processes", everyMs: SECOND_MS, run: () => store.refresh() },
    { name: "follow the clock", everyMs: SECOND_MS, run: () => timekeeper.check() },
    {
      name: "refill the reserve",
      everyMs: 5 * SECOND_MS,
      run() {
        store.reserve?.refill();
        if (store.reserve?.isDiskFull) throw new Error(DISK_FULL);
      },
    },
    {
      name: "tend the queue",
      everyMs: SECOND_MS,
      async run() {
        await context.merges.expireLeases();
        await context.merges.drain();
        // A retry's delay ends without any commit to announce it.
        wakeups.wake("jobs");
      },
    },
    {
      name: "probe a failed disk",
      everyMs: 5 * SECOND_MS,
      // A write that succeeds clears the failure, so health recovers even if no client writes.
      run: () =>
        store.failure &&
        store.write(SERVER, (tx) => writeSetting(tx, "last_probe", tx.at.repeat(PROBE_BYTES / tx.at.length))),
    },
    { name: "index for search", everyMs: MINUTE_MS, needsRoom: true, run: () => updateSearchIndex(store) },
    {
      name: "index the log",
      everyMs: SECOND_MS,
      needsRoom: true,
      async run(signal) {
        while (isLogStepDue(store.db) && !signal.aborted) await store.write(SERVER, indexLogStep);
      },
    },
    { name: "pack old texts", everyMs: MINUTE_MS, needsRoom: true, run: createPacker(store) },
    {
      name: "sweep",
      everyMs: SWEEP_MS,
      async run() {
        await timekeeper.check();
        await store.write(SERVER, (tx) => {
          const spared = sparedByLeap(tx, tx.now);
          sweepDevices(tx, isoTime(tx.now - config.ephemeralTtlHours * HOUR_MS), spared);
          sweepEnrollments(tx, isoTime(tx.now - KEEP_EXPIRED_ENROLLMENTS_MS));
          sweepSessions(tx);
          sweepNonces(tx, isoTime(tx.now), spared);
          pruneJobs(tx, isoTime(tx.now - KEEP_DONE_JOBS_MS));
        });
      },
    },
    { name: BACK_UP, everyMs: SWEEP_MS, run: () => backUpIfDue(context) },
    {
      name: "flush the write-ahead log",
      everyMs: SWEEP_MS,
      run() {
        blockedFlushes = store.flushWal("PASSIVE") ? 0 : blockedFlushes + 1;
        if (blockedFlushes >= BLOCKED_FLUSHES_TO_WARN) {
          log.warn(
            { sweeps: blockedFlushes },
            "a reader is holding the write-ahead log back, so it grows; close that reader, unless it is Litestream",
          );
        }
      },
    },
  ];
}
