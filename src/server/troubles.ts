import { z } from "zod";
import { DAY_MS, HOUR_MS, isoTime } from "../platform/clock.js";
import { count } from "../platform/text.js";
import { newestWorker } from "../store/credentials.js";
import { queueStatus } from "../store/jobs.js";
import { DISK_FULL } from "../store/reserve.js";
import { BACK_UP, lastBackupAt, readOffboxFile } from "./backups.js";
import type { Context } from "./context.js";
import { duration } from "./timekeeper.js";

// Anyone can read these in the server's health. So they quote no error, which may hold a path, and name no note.

/** Allows for a copy job that runs daily and misses a turn. */
const MAX_OFFBOX_AGE_MS = 3 * DAY_MS;
/** Allows for a copy job on another machine, whose clock is a little fast. */
const MAX_OFFBOX_LEAD_MS = HOUR_MS;
/** Far longer than a job's retries take. */
const MAX_QUEUED_MS = 6 * HOUR_MS;

const OFFBOX_TIME = z.iso.datetime({ offset: true });

type Finding = string | false | undefined;

/** What the owner should look at, each with its cause and remedy. */
export function troublesOf(context: Context): { kind: string; message: string }[] {
  const findings: Record<string, Finding[]> = {
    disk: [context.store.reserve?.isDiskFull && DISK_FULL],
    backups: [failingBackups(context), staleOffbox(context)],
    clock: [context.timekeeper.trouble()],
    queue: queueFindings(context),
  };
  return Object.entries(findings).flatMap(([kind, messages]) =>
    messages.flatMap((message) => (message ? { kind, message } : [])),
  );
}

const BACKUP_FAULTS: [pattern: RegExp, causeAndRemedy: string][] = [
  [/ENOSPC|EDQUOT|disk is full/, "the backup folder's disk is full; make room there"],
  [
    /\b(EACCES|EPERM|EROFS|ENOENT|ENOTDIR|EEXIST)\b/,
    "the server cannot write to its backup folder; check RECALL_BACKUP_DIR, its mount and its permissions",
  ],
  [/damaged|malformed/, "the database is damaged; run 'recall-server check'"],
];

function failingBackups(context: Context): Finding {
  if (!context.failingTasks.has(BACK_UP)) return undefined;
  const error = String(context.failingTasks.get(BACK_UP));
  const [, fault = "the server's log says why"] =
    BACKUP_FAULTS.find(([pattern]) => pattern.test(error)) ?? [];
  const last = lastBackupAt(context);
  return `backups are failing, and ${last ? `the last is from ${last}` : "there is none"}: ${fault}`;
}

function staleOffbox({ config, clock }: Context): Finding {
  const at = readOffboxFile(config);
  if (at === undefined) return undefined;
  if (!OFFBOX_TIME.safeParse(at).success)
    return "the time of the last off-site copy is unreadable; have its job write one such as 2027-01-15T08:00:00Z to .last-offbox, where the server can read it";
  const ageMs = clock.now() - Date.parse(at);
  // Such a time would pass for a fresh copy until the clock had caught up with it.
  if (ageMs < -MAX_OFFBOX_LEAD_MS)
    return `the last off-site copy is dated ${duration(-ageMs)} ahead; check the clock and the zone of the job that makes it`;
  return (
    ageMs > Math.max(MAX_OFFBOX_AGE_MS, 2 * config.backup.intervalHours * HOUR_MS) &&
    `the last off-site copy is ${duration(ageMs)} old; check the job that makes it`
  );
}

function queueFindings({ store: { db }, clock, merges }: Context): Finding[] {
  const { failed, oldestQueuedAt } = queueStatus(db);
  const waitedMs = oldestQueuedAt ? clock.now() - Date.parse(oldestQueuedAt) : 0;
  const worker = newestWorker(db, isoTime(clock.now()));
  const claude = worker && merges.lastClaim?.claudeCli;
  return [
    failed > 0 && `${count(failed, "job")} failed; see 'recall jobs list'`,
    waitedMs > MAX_QUEUED_MS && `a job has been queued for ${duration(waitedMs)}; see the worker's log`,
    worker &&
      !merges.hasWorker(db) &&
      "no worker is asking for jobs, so clashes stay flagged; start the worker, or revoke it",
    claude && !claude.available && "the worker cannot run claude; install it there, and see the worker's log",
    claude?.available && !claude.loggedIn && "the worker's claude is logged out; log it in, or give it a key",
  ];
}
