import type { JobState } from "../audit/leaf.js";
import { isoTime } from "../platform/clock.js";
import { insertRow, type Page, type Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";
import type { FileRef } from "./versions.js";

/** One version in a merge. Its text is in `contents`. */
export interface Side {
  sha256: string;
  sourceEnv: string;
  updatedAt: string;
}

/** The hashes of what a job merges. */
export interface JobSides {
  baseSha256?: string;
  stored: { sha256: string };
  incoming: { sha256: string };
}

export interface JobRow extends FileRef, JobSides {
  id: string;
  state: JobState;
  stored: Side;
  incoming: Side;
  /** The note's text when the job was queued. A result may differ from it only inside its clashes. */
  flaggedSha256: string;
  /** How many follow-ups led here. */
  depth: number;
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

type NewJob = Pick<JobRow, "id" | "projectKey" | "filePath" | "stored" | "incoming" | "depth"> &
  Partial<JobRow>;

const OPEN = "state IN ('queued', 'leased')";

export function sideOf({ sha256, sourceEnv, updatedAt }: Side): Side {
  return { sha256, sourceEnv, updatedAt };
}

export function findJob(db: Reader, id: string): JobRow | undefined {
  return db.get("SELECT * FROM jobs WHERE id = ?", id);
}

const OF_FILE = "SELECT * FROM jobs WHERE project_key = ? AND file_path = ?";

export function openJobsOf(db: Reader, { projectKey, filePath }: FileRef): JobRow[] {
  return db.all(`${OF_FILE} AND ${OPEN}`, projectKey, filePath);
}

/** Newest first. */
export function jobsOf(db: Reader, { projectKey, filePath }: FileRef): JobRow[] {
  return db.all(`${OF_FILE} ORDER BY rowid DESC`, projectKey, filePath);
}

export function oldestOpenJob(db: Reader): JobRow | undefined {
  return db.get(`SELECT * FROM jobs WHERE ${OPEN} ORDER BY rowid LIMIT 1`);
}

/** The open and the failed jobs, newest first. */
export function unfinishedJobs(db: Reader): JobRow[] {
  return db.all("SELECT * FROM jobs WHERE state != 'done' ORDER BY rowid DESC");
}

/** Whether the leaves after one `seq`, and up to another, show the job as done, with every follow-up that came of it. */
export function wasJobDone(db: Reader, id: string, after: number, upTo: number): boolean {
  const done = db.get<{ seq: number; followUp?: string }>(
    `SELECT seq, CAST(leaf AS TEXT) ->> '$.subject.follow_up' AS follow_up FROM audit_log
     WHERE seq > ? AND seq <= ? AND instr(CAST(leaf AS TEXT), ?)
       AND CAST(leaf AS TEXT) ->> '$.subject.job_id' = ? AND CAST(leaf AS TEXT) ->> '$.subject.state' = 'done'`,
    ...[after, upTo, id, id],
  );
  return done !== undefined && (!done.followUp || wasJobDone(db, done.followUp, done.seq, upTo));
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
export function listJobs(db: Reader, state: string | undefined, { before, size }: Page) {
  return db.all<JobRow & { position: number }>(
    "SELECT rowid AS position, * FROM jobs WHERE state = coalesce(?, state) AND rowid < ? ORDER BY rowid DESC LIMIT ?",
    state,
    before,
    size,
  );
}

/** Of one state, or of all. */
export function countJobs(db: Reader, state?: string): number {
  const count = state
    ? db.value<number>("SELECT count(*) FROM jobs WHERE state = ?", state)
    : db.value<number>("SELECT count(*) FROM jobs");
  return count ?? 0;
}

export function queueStatus(db: Reader) {
  const count = (state: JobState) => countJobs(db, state);
  return {
    queued: count("queued"),
    leased: count("leased"),
    failed: count("failed"),
    oldestQueuedAt: db.value<string>(
      "SELECT created_at FROM jobs WHERE state = 'queued' ORDER BY rowid LIMIT 1",
    ),
  };
}

/** Stores a job. Unless it says otherwise, it is queued and due at once. */
export function insertJob(tx: Transaction, job: NewJob): void {
  insertRow(tx, "jobs", {
    state: "queued",
    notBefore: isoTime(tx.now),
    createdAt: tx.at,
    updatedAt: tx.at,
    ...job,
  });
}

/** Saves `changes`, and returns the job as it now is. A job that is not leased has no holder and no deadline. */
export function updateJob(tx: Transaction, before: JobRow, changes: Partial<JobRow>): JobRow {
  const job = { ...before, ...changes, updatedAt: tx.at };
  if (job.state !== "leased") job.holder = job.leaseExpiresAt = undefined;
  tx.run(
    `UPDATE jobs SET state = ?, flagged_sha256 = ?, depth = ?, attempt = ?, not_before = ?, holder = ?, lease_id = ?,
       lease_expires_at = ?, error = ?, applied = ?, follow_up = ?, updated_at = ?
     WHERE id = ?`,
    ...[job.state, job.flaggedSha256, job.depth, job.attempt, job.notBefore, job.holder, job.leaseId],
    ...[job.leaseExpiresAt, job.error, job.applied, job.followUp, job.updatedAt, job.id],
  );
  return job;
}

export function moveJobs(tx: Transaction, { projectKey, filePath }: FileRef, toPath: string): void {
  tx.run(
    "UPDATE jobs SET file_path = ? WHERE project_key = ? AND file_path = ?",
    toPath,
    projectKey,
    filePath,
  );
}

/** Failed jobs stay until the owner retries them. */
export function pruneJobs(tx: Transaction, doneBefore: string): number {
  return tx.run("DELETE FROM jobs WHERE state = 'done' AND updated_at < ?", doneBefore);
}
