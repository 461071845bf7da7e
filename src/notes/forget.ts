import { invalid, notFound } from "../protocol/refusal.js";
import { copiesOf, eraseContents, filesHolding, jobsUsing, textsOf } from "../store/erase.js";
import { findFile, findLiveFile, HOST_SOURCE, setTombstone } from "../store/files.js";
import { updateJob } from "../store/jobs.js";
import { findRetired } from "../store/projects.js";
import { catchUpIndex } from "../store/search-index.js";
import type { Transaction } from "../store/transaction.js";
import type { FileRef } from "../store/versions.js";
import { closeSettledJobs } from "./jobs.js";

/** What to do with a text that another note has, or had, too. */
export type CopyPolicy = "erase" | "keep";

export interface Forgotten {
  /** The hashes of the texts that are gone. */
  erased: string[];
  deleted: FileRef[];
  jobsClosed: string[];
  /** The other notes that have, or had, one of the note's texts. */
  copies: FileRef[];
}

export const nameOf = ({ projectKey, filePath }: FileRef) => `${filePath} (${projectKey})`;

/** Deletes a note and erases every text that it has had. A text that another note shares needs a `policy`. */
export function forgetNote(tx: Transaction, note: FileRef, policy: CopyPolicy | undefined): Forgotten {
  if (!findFile(tx, note)) {
    throw notFound(
      findRetired(tx, note.projectKey)
        ? `${note.projectKey} was renamed or removed; give its new key, or restore it first`
        : `there is no note ${nameOf(note)}; check the key with 'recall-server admin list', and the path with 'recall log'`,
    );
  }
  const texts = textsOf(tx, note);
  const shared = copiesOf(tx, note, texts);
  const copies = [...new Map(shared.map(({ sha256, ...file }) => [JSON.stringify(file), file])).values()];
  if (copies.length > 0 && !policy) {
    throw invalid(
      `a version of this note is also in ${copies.map(nameOf).join(", ")}; add '--copies erase' to erase it there too, or '--copies keep' if it holds no secret`,
    );
  }
  const kept = new Set(policy === "keep" ? shared.map(({ sha256 }) => sha256) : []);
  const erased = texts.filter((sha256) => !kept.has(sha256));

  const { deleted, jobsClosed } = eraseTexts(tx, erased);
  // The note is still there if its current text is the empty one, or a copy that was kept.
  if (findLiveFile(tx, note)) {
    setTombstone(tx, note, HOST_SOURCE);
    closeSettledJobs(tx, note);
    catchUpIndex(tx);
    deleted.push(note);
  }
  return { erased, deleted, jobsClosed, copies };
}

/**
 * Erases texts and keeps their hashes, so that they are refused from now on. Notes that hold one become tombstones,
 * and jobs that need one are closed. The bytes linger in the database file until `scrub`.
 */
export function eraseTexts(tx: Transaction, hashes: string[]): Pick<Forgotten, "deleted" | "jobsClosed"> {
  const jobs = jobsUsing(tx, hashes);
  // A worker's error may quote the note.
  for (const job of jobs) updateJob(tx, job, { state: "done", error: undefined });
  const jobsClosed = jobs.filter(({ state }) => state !== "done").map(({ id }) => id);
  tx.record({ action: "forget", subject: { erased: hashes, jobs_closed: jobsClosed } });

  const deleted = filesHolding(tx, hashes);
  for (const file of deleted) setTombstone(tx, file, HOST_SOURCE);
  eraseContents(tx, hashes);
  return { deleted, jobsClosed };
}
