import { merge } from "../merge/index.js";
import { type Content, hashed, isForgotten, putContent, readContent } from "../store/contents.js";
import { findLiveFile, isSameFile, setFile } from "../store/files.js";
import { type JobRow, type JobSides, unfinishedJobs, updateJob, wasJobDone } from "../store/jobs.js";
import { readSetting } from "../store/settings.js";
import type { Reader } from "../store/sql.js";
import type { Transaction } from "../store/transaction.js";
import { type FileRef, queuedPushes, type VersionRow } from "../store/versions.js";
import { closeSettledJobs, mergeSides } from "./jobs.js";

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
        ...(job.state === "failed" && { error: "its edit is now in the note; retry the job to clear it" }),
      });
    }

    const file = findLiveFile(tx, note);
    const whole = file && withEdits(tx, file.sha256, jobs);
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
  const mayLackEdits =
    version.kind !== "sent" && version.seq < Number(readSetting(db, "first_leaf_of_format_2"));
  const hidden = (mayLackEdits ? queuedPushes(db, version) : [])
    .filter(({ jobId, seq }) => !wasJobDone(db, jobId, { after: seq, upTo: version.seq }))
    .map(({ baseSha256, storedSha256, sha256 }) => ({
      baseSha256,
      stored: { sha256: storedSha256 },
      incoming: { sha256 },
    }));
  return withEdits(
    db,
    version.sha256,
    hidden.filter((job) => !usesForgottenText(db, job)),
  );
}

/** The text with that hash, with the edits of these jobs merged in. They must be in the order newest first. */
export function withEdits(db: Reader, sha256: string, jobs: JobSides[]): Content {
  let text = readContent(db, sha256);
  for (const job of jobs) {
    // The text descends from the job's incoming side, and so does the job's merge.
    const base = readContent(db, job.incoming.sha256);
    text = merge({ base, stored: mergeSides(db, job), incoming: text }).content;
  }
  return hashed(text);
}

export function usesForgottenText(db: Reader, { baseSha256 = "", stored, incoming }: JobSides): boolean {
  return [baseSha256, stored.sha256, incoming.sha256].some((sha256) => isForgotten(db, sha256));
}
