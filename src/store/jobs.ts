import type { JobState } from "../audit/leaf.js";
import { isoTime } from "../platform/clock.js";
import type { FileRef } from "./files.js";
import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

/** One version in a merge. Its text is in `contents`. */
export interface Side {
  sha256: string;
  sourceEnv: string;
  updatedAt: string;
}

export interface NewJob extends FileRef {
  id: string;
  baseSha256?: string;
  /** The version that was displaced. */
  stored: Side;
  incoming: Side;
  /** How many follow-ups led here. */
  depth: number;
}

export interface JobRow extends NewJob {
  state: JobState;
  /** A merge that could not be applied, kept for a retry. */
  result?: Side;
  attempt: number;
  notBefore: string;
  /** The device that holds the lease. */
  holder?: string;
  leaseId?: string;
  leaseExpiresAt?: string;
  error?: string;
  applied: boolean;
  followUp?: string;
  createdAt: string;
  updatedAt: string;
}

export interface QueueStatus {
  queued: number;
  leased: number;
  failed: number;
  oldestQueuedAt?: string;
}

const OPEN = "state IN ('queued', 'leased')";

export function sideOf({ sha256, sourceEnv, updatedAt }: Side): Side {
  return { sha256, sourceEnv, updatedAt };
}

export function findJob(db: Reader, id: string): JobRow | undefined {
  return db.get("SELECT * FROM jobs WHERE id = ?", id);
}

export function findOpenJob(db: Reader, { projectKey, filePath }: FileRef): JobRow | undefined {
  return db.get(
    `SELECT * FROM jobs WHERE project_key = ? AND file_path = ? AND ${OPEN}`,
    projectKey,
    filePath,
  );
}

/** Whether some edit of the file is still out of sight, in an open or a failed job. */
export function hasUnmergedEdit(db: Reader, ref: FileRef): boolean {
  const failed = "SELECT 1 FROM jobs WHERE state = 'failed' AND project_key = ? AND file_path = ?";
  return findOpenJob(db, ref) !== undefined || db.value(failed, ref.projectKey, ref.filePath) !== undefined;
}

export function hasOpenJobs(db: Reader, projectKey: string): boolean {
  return db.value(`SELECT 1 FROM jobs WHERE project_key = ? AND ${OPEN}`, projectKey) !== undefined;
}

/** Oldest first. */
export function openJobs(db: Reader): JobRow[] {
  return db.all(`SELECT * FROM jobs WHERE ${OPEN} ORDER BY rowid`);
}

/** The oldest job that may be claimed now. */
export function dueJob(db: Reader, now: string): JobRow | undefined {
  return db.get("SELECT * FROM jobs WHERE state = 'queued' AND not_before <= ? ORDER BY rowid LIMIT 1", now);
}

export function expiredJobs(db: Reader, now: string): JobRow[] {
  return db.all("SELECT * FROM jobs WHERE state = 'leased' AND lease_expires_at <= ? ORDER BY rowid", now);
}

export function countLeases(db: Reader, holder: string): number {
  return db.value("SELECT count(*) FROM jobs WHERE state = 'leased' AND holder = ?", holder) ?? 0;
}

/** Newest first. */
export function listJobs(db: Reader, state: string | undefined, limit: number): JobRow[] {
  return db.all(
    "SELECT * FROM jobs WHERE state = coalesce(?, state) ORDER BY rowid DESC LIMIT ?",
    state,
    limit,
  );
}

export function queueStatus(db: Reader): QueueStatus {
  const count = (state: JobState) =>
    db.value<number>("SELECT count(*) FROM jobs WHERE state = ?", state) ?? 0;
  return {
    queued: count("queued"),
    leased: count("leased"),
    failed: count("failed"),
    oldestQueuedAt: db.value("SELECT created_at FROM jobs WHERE state = 'queued' ORDER BY rowid LIMIT 1"),
  };
}

/** Queues a job, due at once. */
export function insertJob(tx: Transaction, job: NewJob): void {
  tx.run(
    `INSERT INTO jobs (id, state, project_key, file_path, base_sha256, stored, incoming, depth, not_before,
       created_at, updated_at)
     VALUES (?, 'queued', ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
    ...[job.id, job.projectKey, job.filePath, job.baseSha256, job.stored, job.incoming, job.depth],
    ...[isoTime(tx.now), tx.at, tx.at],
  );
}

/** Saves `changes`, and returns the job as it now is. A job that is not leased has no holder and no deadline. */
export function updateJob(tx: Transaction, before: JobRow, changes: Partial<JobRow>): JobRow {
  const job = { ...before, ...changes, updatedAt: tx.at };
  if (job.state !== "leased") job.holder = job.leaseExpiresAt = undefined;
  tx.run(
    `UPDATE jobs SET state = ?, base_sha256 = ?, stored = ?, incoming = ?, result = ?, depth = ?, attempt = ?,
       not_before = ?, holder = ?, lease_id = ?, lease_expires_at = ?, error = ?, applied = ?, follow_up = ?,
       updated_at = ?
     WHERE id = ?`,
    ...[
      job.state,
      job.baseSha256,
      job.stored,
      job.incoming,
      job.result,
      job.depth,
      job.attempt,
      job.notBefore,
    ],
    ...[
      job.holder,
      job.leaseId,
      job.leaseExpiresAt,
      job.error,
      job.applied,
      job.followUp,
      job.updatedAt,
      job.id,
    ],
  );
  return job;
}

/** Ends the file's open job unapplied, so that nothing merges into it afterwards. A late result is a repeat. */
export function closeOpenJob(tx: Transaction, ref: FileRef): JobRow | undefined {
  const job = findOpenJob(tx, ref);
  return job && updateJob(tx, job, { state: "done" });
}

/** Failed jobs stay until someone retries them, since each holds an edit that nobody has seen. */
export function pruneJobs(tx: Transaction, doneBefore: string): number {
  return tx.run("DELETE FROM jobs WHERE state = 'done' AND updated_at < ?", doneBefore);
}
