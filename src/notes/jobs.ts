import { isoTime, MINUTE_MS } from "../platform/clock.js";
import { newId } from "../protocol/ids.js";
import { MAX_BODY_BYTES } from "../protocol/limits.js";
import { cutToBytes } from "../protocol/names.js";
import { notFound, Refusal } from "../protocol/refusal.js";
import { putContent } from "../store/contents.js";
import { fileSubject, findLiveFile, writeFile } from "../store/files.js";
import {
  countLeases,
  dueJob,
  expiredJobs,
  findJob,
  insertJob,
  type JobRow,
  openJobsOf,
  queueStatus,
  sideOf,
  updateJob,
} from "../store/jobs.js";
import type { Reader } from "../store/sql.js";
import { type Origin, SERVER, type Transaction } from "../store/transaction.js";
import type { FileRef } from "../store/versions.js";
import { type Effect, judgeResult, settledAmong } from "./job-texts.js";

// A job asks a worker to improve the clashes that one merge made. The note already holds both versions of each, so
// a job that fails, or never runs, costs only a clash that stays flagged.

export const MAX_OPEN_JOBS = 1000;
/** Each write to a note reads the texts of its open jobs, so their number bounds what a write costs. */
export const MAX_OPEN_JOBS_PER_NOTE = 8;
/** Both sides together. A worker could not send back the merge of anything much larger. */
const MAX_JOB_BYTES = 0.8 * MAX_BODY_BYTES;
/** The wait after each failed attempt. One more failure than there are waits fails the job. */
const RETRY_DELAYS_MS = [1 * MINUTE_MS, 5 * MINUTE_MS, 30 * MINUTE_MS];
/** How many follow-ups may carry one result. */
const MAX_DEPTH = 3;
const MAX_ERROR_BYTES = 500;

/** A worker's claim on a job. `holder` is the id of its device or token. */
export interface Lease {
  jobId: string;
  leaseId: string;
  holder: string;
}

/** What a worker sends back: a merge, with the name to store it under, or why it has none. */
export type Report = { content: string; sourceEnv: string } | { error: string };

/**
 * An `overtaken` result could not be applied, because the note changed under each of its follow-ups. A `repeat` came
 * under a lease that had already ended the attempt, and changed nothing.
 */
export interface Settlement {
  kind: "accepted" | "error" | "unsound" | "overtaken" | "repeat";
  job: JobRow;
}

/** Whether the queue can take a job for this note, whose two sides have that many bytes together. */
export function hasRoomForJob(db: Reader, note: FileRef, bytes: number): boolean {
  return bytes <= MAX_JOB_BYTES && isBelowLimits(db, note);
}

function isBelowLimits(db: Reader, note: FileRef): boolean {
  const { queued, leased } = queueStatus(db);
  return queued + leased < MAX_OPEN_JOBS && openJobsOf(db, note).length < MAX_OPEN_JOBS_PER_NOTE;
}

/** The job that a worker would get now. One that already holds `maxLeases` gets none. */
export function nextJobFor(db: Reader, holder: string, maxLeases: number, now: number): JobRow | undefined {
  const job = dueJob(db, isoTime(now));
  return job && countLeases(db, holder) < maxLeases ? job : undefined;
}

export function leaseJob(tx: Transaction, job: JobRow, holder: string, leaseMs: number): JobRow {
  const attempt = job.attempt + 1;
  const leaseExpiresAt = isoTime(tx.now + leaseMs);
  tx.record({
    action: "job_claim",
    subject: {
      job_id: job.id,
      kind: "merge",
      attempt,
      lease_expires_at: leaseExpiresAt,
      ...fileSubject(job),
    },
  });
  return updateJob(tx, job, { state: "leased", attempt, holder, leaseId: newId("lease"), leaseExpiresAt });
}

/** Hands a job back, due at once and with its attempt not counted. */
export function releaseJob(tx: Transaction, lease: Lease): void {
  const job = jobUnderLease(tx, lease);
  if (job.state !== "leased") return;
  updateJob(tx, job, { state: "queued", attempt: job.attempt - 1, leaseId: undefined });
  tx.record({ action: "job_release", subject: { job_id: job.id, ...fileSubject(job) } });
}

/** Ends an attempt with its worker's report. An error, or a result that would harm the note, is a failed attempt. */
export function settleJob(tx: Transaction, lease: Lease, report: Report): Settlement {
  const job = jobUnderLease(tx, lease);
  if (job.state !== "leased") return { kind: "repeat", job };
  if ("error" in report) return { kind: "error", job: failAttempt(tx, job, report.error) };

  const verdict = judgeResult(tx, job, report.content);
  if (verdict.kind === "unsound") return { kind: "unsound", job: failAttempt(tx, job, verdict.why) };
  const ended = applyResult(tx, job, verdict, report.sourceEnv);
  return { kind: ended.state === "failed" ? "overtaken" : "accepted", job: ended };
}

/**
 * Ends a job that no worker will take. The built-in merge stands in for the worker: a first job's clashes stay
 * flagged, and the result that a follow-up carries still reaches the note.
 */
export function settleWithoutWorker(tx: Transaction, job: JobRow): void {
  const verdict = judgeResult(tx, job);
  const error = "no worker was there to take it, so its clash was left in the note";
  if (verdict.kind === "unsound")
    finish(tx, job, { applied: findLiveFile(tx, job)?.sha256 === job.flaggedSha256, error });
  else if (verdict.kind === "none" && job.depth === 0) finish(tx, job, { applied: verdict.applied, error });
  else applyResult(tx, job, verdict, job.stored.sourceEnv);
}

/** Counts each lease that has run out as a failed attempt. Returns how many there were. */
export function expireLeases(tx: Transaction): number {
  const jobs = expiredJobs(tx, isoTime(tx.now));
  for (const job of jobs)
    failAttempt(tx, { ...job, leaseId: undefined }, "the lease ran out before a result came");
  return jobs.length;
}

/** Queues a failed job afresh. If its clashes have been settled meanwhile, it is done at once. */
export function retryJob(tx: Transaction, id: string): JobRow {
  const job = requireJob(tx, id);
  if (job.state !== "failed") {
    throw new Refusal("job_not_failed", `only a failed job can be retried, and this one is ${job.state}`);
  }
  tx.record({ action: "job_retry", subject: { job_id: id, kind: "merge", ...fileSubject(job) } });
  if (settledAmong(tx, job, [job]).length > 0) return finish(tx, job, {}, SERVER);
  if (!isBelowLimits(tx, job)) throw new Refusal("overloaded", "the queue is full; retry once it has shrunk");
  return updateJob(tx, job, {
    state: "queued",
    attempt: 0,
    depth: 0,
    notBefore: isoTime(tx.now),
    leaseId: undefined,
    error: undefined,
  });
}

/** Call it after a note has changed. Closes the open jobs whose clashes it no longer holds; a late result is a repeat. */
export function closeSettledJobs(tx: Transaction, note: FileRef): void {
  for (const job of settledAmong(tx, note, openJobsOf(tx, note))) finish(tx, job, {}, SERVER);
}

/** Puts a result in place of the flagged text. If the note has moved on, a follow-up carries it. */
function applyResult(tx: Transaction, job: JobRow, effect: Effect, sourceEnv: string): JobRow {
  const file = findLiveFile(tx, job);
  if (!file || effect.kind === "none")
    return finish(tx, job, { applied: effect.kind === "none" && effect.applied });

  const { text } = effect;
  if (effect.kind === "replace") {
    const done = updateJob(tx, job, { state: "done", applied: true, error: undefined });
    writeFile(tx, job, "merge", text, { sourceEnv, seq: recordResult(tx, done, text.sha256) });
    closeSettledJobs(tx, job);
    return done;
  }
  if (job.depth >= MAX_DEPTH) {
    return endAttempt(tx, job, {
      state: "failed",
      error: "the file kept changing while it was being merged",
    });
  }

  const id = newId("job");
  putContent(tx, text);
  insertJob(tx, {
    id,
    projectKey: job.projectKey,
    filePath: job.filePath,
    baseSha256: effect.baseSha256,
    stored: { sha256: text.sha256, sourceEnv, updatedAt: tx.at },
    incoming: sideOf(file),
    flaggedSha256: file.sha256,
    depth: job.depth + 1,
  });
  return finish(tx, job, { followUp: id });
}

function requireJob(db: Reader, id: string): JobRow {
  const job = findJob(db, id);
  if (!job) throw notFound("there is no such job; 'recall jobs list' shows the jobs and their ids");
  return job;
}

/** The job, if the caller holds it under this lease, or if this lease has already ended it. */
function jobUnderLease(tx: Transaction, { jobId, leaseId, holder }: Lease): JobRow {
  const job = requireJob(tx, jobId);
  const isHeld = job.holder === holder && (job.leaseExpiresAt ?? "") > isoTime(tx.now);
  if (job.leaseId !== leaseId || (job.state === "leased" && !isHeld)) {
    throw new Refusal("lease_lost", "this lease has run out or is not the job's current one; claim again");
  }
  return job;
}

/** Queues the job again after a delay, or fails it if that was its last attempt. */
function failAttempt(tx: Transaction, job: JobRow, error: string): JobRow {
  const delay = RETRY_DELAYS_MS[job.attempt - 1];
  return endAttempt(tx, job, {
    error: cutToBytes(error, MAX_ERROR_BYTES),
    ...(delay === undefined ? { state: "failed" } : { state: "queued", notBefore: isoTime(tx.now + delay) }),
  });
}

function finish(tx: Transaction, job: JobRow, changes: Partial<JobRow>, origin?: Origin): JobRow {
  return endAttempt(tx, job, { error: undefined, ...changes, state: "done" }, origin);
}

/** Moves the job to a new state without writing the note. The leaf credits the caller, unless `origin` is given. */
function endAttempt(tx: Transaction, job: JobRow, changes: Partial<JobRow>, origin?: Origin): JobRow {
  const ended = updateJob(tx, job, changes);
  recordResult(tx, ended, null, origin);
  return ended;
}

function recordResult(tx: Transaction, job: JobRow, storedSha256: string | null, origin?: Origin): number {
  const { id, state, followUp = null } = job;
  const subject = {
    job_id: id,
    ...fileSubject(job),
    state,
    stored_sha256: storedSha256,
    follow_up: followUp,
  };
  return tx.record({ action: "job_result", subject }, origin);
}
