import { isoTime, MINUTE_MS } from "../../../platform/clock.js";
import { newId } from "../../../protocol/ids.js";
import { type Content, putContent } from "../../../store/contents.js";
import { fileSubject, findLiveFile, writeFile } from "../../../store/files.js";
import { insertJob, type JobRow, sideOf, updateJob } from "../../../store/jobs.js";
import type { Origin, Transaction } from "../../../store/transaction.js";

/** The wait after each failed attempt. One more failure than there are waits fails the job. */
const RETRY_DELAYS_MS = [1 * MINUTE_MS, 5 * MINUTE_MS, 30 * MINUTE_MS];
const MAX_DEPTH = 3;
const MAX_ERROR_BYTES = 500;

// Each function moves one job and appends its leaf, which credits the caller unless `origin` is given.

export function leaseJob(
  tx: Transaction,
  job: JobRow,
  lease: { holder?: string; ms: number },
  origin?: Origin,
): JobRow {
  const attempt = job.attempt + 1;
  const leaseExpiresAt = isoTime(tx.now + lease.ms);
  tx.record(
    {
      action: "job_claim",
      subject: {
        job_id: job.id,
        kind: "merge",
        attempt,
        lease_expires_at: leaseExpiresAt,
        ...fileSubject(job),
      },
    },
    origin,
  );
  return updateJob(tx, job, {
    state: "leased",
    attempt,
    holder: lease.holder,
    leaseId: newId("lease"),
    leaseExpiresAt,
  });
}

/** Ends an attempt in a new state, without writing the file. */
export function endAttempt(tx: Transaction, job: JobRow, changes: Partial<JobRow>, origin?: Origin): JobRow {
  const ended = updateJob(tx, job, changes);
  recordResult(tx, ended, null, origin);
  return ended;
}

/** Queues the job again after a delay, or fails it if that was its last attempt. */
export function failAttempt(tx: Transaction, job: JobRow, error: string): JobRow {
  const delay = RETRY_DELAYS_MS[job.attempt - 1];
  return endAttempt(tx, job, {
    error: cutToBytes(error, MAX_ERROR_BYTES),
    ...(delay === undefined ? { state: "failed" } : { state: "queued", notBefore: isoTime(tx.now + delay) }),
  });
}

/** Makes `text` the file, and the job done. */
export function writeResult(
  tx: Transaction,
  job: JobRow,
  text: Content,
  sourceEnv: string,
  origin?: Origin,
): JobRow {
  const done = updateJob(tx, job, { state: "done", applied: true, error: undefined });
  writeFile(tx, job, "merge", text, { sourceEnv, seq: recordResult(tx, done, text.sha256, origin) });
  return done;
}

/** Applies a worker's merge by compare-and-swap. If the file has moved on, the result is kept for another merge. */
export function applyResult(tx: Transaction, job: JobRow, text: Content, sourceEnv: string): JobRow {
  const file = findLiveFile(tx, job);
  if (file?.sha256 === job.incoming.sha256) return writeResult(tx, job, text, sourceEnv);
  if (!file || file.sha256 === text.sha256) {
    return endAttempt(tx, job, { state: "done", applied: file !== undefined, error: undefined });
  }

  putContent(tx, text);
  const result = { sha256: text.sha256, sourceEnv, updatedAt: tx.at };
  if (job.depth >= MAX_DEPTH) {
    return endAttempt(tx, job, {
      state: "failed",
      result,
      error: "the file kept changing while it was being merged",
    });
  }
  const id = newId("job");
  const done = endAttempt(tx, job, { state: "done", followUp: id, error: undefined });
  // The result and the newer file both descend from this job's incoming side, so that is their base.
  insertJob(tx, {
    ...job,
    id,
    baseSha256: job.incoming.sha256,
    stored: result,
    incoming: sideOf(file),
    depth: job.depth + 1,
  });
  return done;
}

export function releaseJob(tx: Transaction, job: JobRow): void {
  updateJob(tx, job, { state: "queued", attempt: job.attempt - 1, leaseId: undefined });
  tx.record({ action: "job_release", subject: { job_id: job.id, ...fileSubject(job) } });
}

/** Queues a failed job afresh. A kept result is merged with the file as it is now. */
export function retryJob(tx: Transaction, job: JobRow): JobRow {
  const file = findLiveFile(tx, job);
  tx.record({ action: "job_retry", subject: { job_id: job.id, kind: "merge", ...fileSubject(job) } });
  return updateJob(tx, job, {
    ...(job.result && {
      baseSha256: job.incoming.sha256,
      stored: job.result,
      incoming: sideOf(file ?? job.incoming),
    }),
    state: "queued",
    attempt: 0,
    depth: 0,
    notBefore: isoTime(tx.now),
    leaseId: undefined,
    error: undefined,
    result: undefined,
    followUp: undefined,
  });
}

function recordResult(
  tx: Transaction,
  job: JobRow,
  storedSha256: string | null,
  origin: Origin | undefined,
): number {
  const { id, state, followUp = null } = job;
  return tx.record(
    {
      action: "job_result",
      subject: { job_id: id, ...fileSubject(job), state, stored_sha256: storedSha256, follow_up: followUp },
    },
    origin,
  );
}

/** Never splits a character. */
export function cutToBytes(text: string, maxBytes: number): string {
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxBytes));
  return text.slice(0, read).toWellFormed();
}
