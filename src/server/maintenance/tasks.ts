import { DAY_MS, HOUR_MS, isoTime, MINUTE_MS, SECOND_MS } from "../../platform/clock.js";
import { sweepDevices } from "../../store/devices.js";
import { sweepEnrollments } from "../../store/enrollments.js";
import { pruneJobs } from "../../store/jobs.js";
import { sweepNonces } from "../../store/nonces.js";
import { sweepSessions } from "../../store/sessions.js";
import { writeSetting } from "../../store/settings.js";
import { SERVER } from "../../store/transaction.js";
import type { Context } from "../context.js";
import { updateSearchIndex } from "../services/sync/search.js";
import { backUpIfDue } from "./backups.js";
import type { Task } from "./schedule.js";

const SWEEP_MS = 10 * MINUTE_MS;
/** Long enough for a machine that was approved at the last moment to learn of it. */
const KEEP_EXPIRED_ENROLLMENTS_MS = HOUR_MS;
const KEEP_DONE_JOBS_MS = 30 * DAY_MS;
/** Sweeps in a row that a reader may hold the write-ahead log back before the server says so. */
const PATIENT_SWEEPS = 3;

/** A small write can still fit in the slack of the write-ahead log, and would call a full disk healthy. */
const PROBE_BYTES = 1024 * 1024;

export function maintenanceTasks(context: Context): Task[] {
  const { store, config, log, wakeups } = context;
  let heldBackSweeps = 0;

  return [
    { name: "notice other processes", everyMs: SECOND_MS, run: () => store.refresh() },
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
    { name: "index for search", everyMs: MINUTE_MS, run: () => updateSearchIndex(store) },
    {
      name: "sweep",
      everyMs: SWEEP_MS,
      run: () =>
        store.write(SERVER, (tx) => {
          sweepDevices(tx, isoTime(tx.now - config.ephemeralTtlHours * HOUR_MS));
          sweepEnrollments(tx, isoTime(tx.now - KEEP_EXPIRED_ENROLLMENTS_MS));
          sweepSessions(tx);
          sweepNonces(tx, isoTime(tx.now));
          pruneJobs(tx, isoTime(tx.now - KEEP_DONE_JOBS_MS));
        }),
    },
    { name: "back up", everyMs: SWEEP_MS, run: () => backUpIfDue(context) },
    {
      name: "checkpoint the write-ahead log",
      everyMs: SWEEP_MS,
      run() {
        heldBackSweeps = store.checkpointWal("PASSIVE") ? 0 : heldBackSweeps + 1;
        if (heldBackSweeps >= PATIENT_SWEEPS) {
          log.warn(
            { sweeps: heldBackSweeps },
            "a reader is holding the write-ahead log back, so it grows; close that reader, unless it is Litestream",
          );
        }
      },
    },
  ];
}
