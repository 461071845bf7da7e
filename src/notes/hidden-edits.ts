import { merge } from "../merge/index.js";
import {
  type Content,
  hashed,
  isForgotten,
  putContent,
  readContent,
  readVersion,
} from "../store/contents.js";
import { findLiveFile, isSameFile, setFile } from "../store/files.js";
import { type JobRow, type JobSides, jobsOf, unfinishedJobs, updateJob, wasJobDone } from "../store/jobs.js";
import { readSetting } from "../store/settings.js";
import type { Reader } from "../store/sql.js";
import type { Transaction } from "../store/transaction.js";
import {
  type FileRef,
  historyStart,
  pushesBetween,
  queuedPushes,
  type VersionRow,
} from "../store/versions.js";
import { mergeSides } from "./job-texts.js";
import { closeSettledJobs } from "./jobs.js";

// Recall 1.0 (database format 1) and pimlabs/recall did not merge a stale push while a worker was enrolled. They
// stored it as sent, and the edit that it displaced was hidden in a job until that job was done. Their databases,
// snapshots and histories thus hold texts that lack an accepted edit. This file puts those edits back.

/**
 * Merges the edit of each such job into its note, and returns the notes that changed. The job then is like any
 * other: it goes on if the note has a clash from it. One transaction marks the job and writes the note, so running
 * this again, as after a crash, merges nothing twice.
 */
export function mergeHiddenEdits(tx: Transaction): FileRef[] {
  const changed: FileRef[] = [];
  const unmerged = jobsHidingEdits(tx);
  for (const note of new Map(unmerged.map((job) => [`${job.projectKey}\0${job.filePath}`, job])).values()) {
    const jobs = unmerged.filter((job) => isSameFile(job, note));
    for (const job of jobs) {
      const flagged = hashed(mergeSides(tx, job));
      const isErased = isForgotten(tx, flagged.sha256);
      if (!isErased) putContent(tx, flagged);
      updateJob(tx, job, {
        flaggedSha256: isErased ? job.incoming.sha256 : flagged.sha256,
        // The log lets only the owner end a failed job.
        ...(job.state === "failed" && {
          error: "it no longer keeps an edit from the note; retry it to clear it",
        }),
      });
    }

    const file = findLiveFile(tx, note);
    const whole = file && withEdits(tx, file, jobs);
    if (whole && whole.sha256 !== file.sha256 && !isForgotten(tx, whole.sha256)) {
      setFile(tx, file, "merge", whole, file.sourceEnv);
      changed.push(file);
    }
    closeSettledJobs(tx, note);
  }
  return changed;
}

/** Newest first. `db` may be a format 1 snapshot, whose jobs all are of this kind. */
export function jobsHidingEdits(db: Reader): JobRow[] {
  return unfinishedJobs(db).filter(({ flaggedSha256 }) => !flaggedSha256);
}

/** A version's text, with the edits that jobs were hiding from it at the time. */
export function wholeTextOf(db: Reader, version: VersionRow): Content {
  return withEdits(db, version, jobsHidingEditsFrom(db, version));
}

/** The hash of that text, which is read only if it differs from the version's own. */
export function wholeHashOf(db: Reader, version: VersionRow): string {
  const jobs = jobsHidingEditsFrom(db, version);
  return jobs.length > 0 ? withEdits(db, version, jobs).sha256 : version.sha256;
}

function jobsHidingEditsFrom(db: Reader, version: VersionRow) {
  if (version.kind === "sent" || version.seq >= Number(readSetting(db, "first_leaf_of_format_2"))) return [];
  const pushed = queuedPushes(db, version)
    .filter(({ jobId, seq }) => !wasJobDone(db, jobId, seq, version.seq))
    .map((push) => ({ ...push, stored: { sha256: push.storedSha256 }, incoming: { sha256: push.sha256 } }));
  // A job that is older than its project's history came with an import, and so has no push in this log.
  const isImported = ({ createdAt }: JobRow) => createdAt < (historyStart(db, version.projectKey) ?? "");
  const imported = jobsOf(db, version).filter(
    (job) => isImported(job) && !wasJobDone(db, job.id, 0, version.seq),
  );
  return [...pushed, ...imported].filter((job) => !usesForgottenText(db, job));
}

type Version = FileRef & { sha256: string; seq: number; forgotten?: boolean };

/** The version's text, with the edits of these jobs merged in. They must be in the order newest first. */
export function withEdits(db: Reader, version: Version, jobs: (JobSides & { createdAt: string })[]): Content {
  let text = readVersion(db, version);
  for (const job of jobs) {
    const later = pushesBetween(db, version, job.createdAt, version.seq);
    // The note was deleted since, and what bears its name now is another.
    if (later.some(({ sha256 }) => sha256 === "")) continue;
    // Whoever had a hidden line, as its author did, may have taken it out since. That line stays out.
    const removed = new Set(later.flatMap((push) => linesLost(db, push.baseSha256, push.sha256)));
    for (const line of ["", ...linesOf(db, job.incoming.sha256)]) removed.delete(line);
    const lines = mergeSides(db, job).split(/(?<=\n)/);
    const stored = lines.filter((line) => !removed.has(line.trim())).join("");
    // The text descends from the job's incoming side, and so does the job's merge.
    text = merge({ base: readContent(db, job.incoming.sha256), stored, incoming: text }).content;
  }
  return hashed(text);
}

function linesOf(db: Reader, sha256: string): string[] {
  const text = isForgotten(db, sha256) ? "" : readContent(db, sha256);
  return text.split("\n").map((line) => line.trim());
}

function linesLost(db: Reader, from: string | undefined, to: string): string[] {
  if (!from || isForgotten(db, to)) return [];
  const kept = new Set(linesOf(db, to));
  return linesOf(db, from).filter((line) => !kept.has(line));
}

export function usesForgottenText(db: Reader, { baseSha256 = "", stored, incoming }: JobSides): boolean {
  return [baseSha256, stored.sha256, incoming.sha256].some((sha256) => isForgotten(db, sha256));
}
