import { invalid, notFound } from "../protocol/refusal.js";
import { eraseContents, erasedTextsOf, filesLeftWith, jobsUsing, textsOf, usesOf } from "../store/erase.js";
import { findFile, findLiveFile, HOST_SOURCE, restateFile, setTombstone } from "../store/files.js";
import { bansOf, type Forgets, findBan, newForgetTime, putBan, putErasedText } from "../store/forgets.js";
import { updateJob } from "../store/jobs.js";
import { type FileRef, notesEndingAt, pathsHeldBy } from "../store/note-ids.js";
import { findRetired } from "../store/projects.js";
import { catchUpIndex } from "../store/search-index.js";
import type { Transaction } from "../store/transaction.js";
import { closeSettledJobs } from "./jobs.js";

/** What to do with a text that another note has, or had, too. */
export type CopyPolicy = "erase" | "keep";

export interface Forgotten {
  /** The hashes of the note's texts that are gone, also through an earlier forget. */
  erased: string[];
  deleted: FileRef[];
  jobsClosed: string[];
  /** The other notes that have, or had, one of the note's texts. */
  copies: FileRef[];
}

export const nameOf = ({ projectKey, filePath }: FileRef) => `${filePath} (${projectKey})`;

const distinct = (refs: FileRef[]): FileRef[] => [
  ...new Map(
    refs.map(({ projectKey, filePath }) => [`${projectKey}\0${filePath}`, { projectKey, filePath }]),
  ).values(),
];

/**
 * Deletes a note, bans it, and erases every text that it has had under any name. A text that another note shares needs
 * a `policy`. The bytes linger in the database file until `scrub`.
 */
export function forgetNote(tx: Transaction, note: FileRef, policy: CopyPolicy | undefined): Forgotten {
  if (!findFile(tx, note)) {
    throw notFound(
      findRetired(tx, note.projectKey)
        ? `${note.projectKey} was renamed or removed; give its new key, or restore it first`
        : `there is no note ${nameOf(note)}; check the key with 'recall-server admin list', and the path with 'recall log'`,
    );
  }
  const noteIds = notesEndingAt(tx, note);
  const paths = pathsHeldBy(tx, note.projectKey, noteIds);
  const texts = textsOf(tx, noteIds, paths);
  const shared = usesOf(tx, texts).filter(({ noteId }) => !noteIds.includes(noteId));
  const copies = distinct(shared);
  if (copies.length > 0 && !policy) {
    throw invalid(
      `a version of this note is also in ${copies.map(nameOf).join(", ")}; add '--copies erase' to erase it there too, or '--copies keep' if it holds no secret`,
    );
  }
  const kept = new Set(policy === "keep" ? shared.map(({ sha256 }) => sha256) : []);
  const hashes = texts.filter((sha256) => !kept.has(sha256));
  const erased = [...new Set([...hashes, ...erasedTextsOf(tx, noteIds)])];
  // A second run only finishes the scrub. A new ban would turn away the machines that have learned of the first.
  if (hashes.length === 0 && paths.every((path) => findBan(tx, path) && !findLiveFile(tx, path)))
    return { erased, deleted: [], jobsClosed: [], copies };

  const forgottenAt = newForgetTime(tx);
  const banned = distinct([...paths, ...filesLeftWith(tx, hashes)]);
  for (const use of [...hashes.map((sha256) => ({ ...note, sha256 })), ...usesOf(tx, hashes)])
    putErasedText(tx, { ...use, forgottenAt });
  const { seq, deleted, jobsClosed } = eraseTexts(tx, hashes, banned);
  for (const path of banned) putBan(tx, { ...path, forgottenAt, seq });
  return { erased, deleted, jobsClosed, copies };
}

/** Repeats, in a restored snapshot, the forgets that it lacks. Its projects must have their newest keys by now. */
export function forgetAgain(tx: Transaction, later: Forgets[]): void {
  const [bans, texts] = [later.flatMap(({ bans }) => bans), later.flatMap(({ texts }) => texts)];
  for (const time of new Set([...bans, ...texts].map(({ forgottenAt }) => forgottenAt).sort())) {
    const erased = texts.filter(({ forgottenAt }) => forgottenAt === time);
    for (const text of erased) putErasedText(tx, text);
    const banned = bans
      .filter((ban) => ban.forgottenAt === time && putBan(tx, { ...ban, seq: undefined }))
      .filter(({ projectKey }) => projectKey !== "" && !findRetired(tx, projectKey));
    eraseTexts(tx, [...new Set(erased.map(({ sha256 }) => sha256))], banned);
  }
}

/** For a key that comes into use again. Machines learn of a ban from its note's row, so each needs one. */
export function showBans(tx: Transaction, projectKey: string): void {
  for (const ban of bansOf(tx, projectKey)) if (!findFile(tx, ban)) setTombstone(tx, ban, HOST_SOURCE);
}

/** Erases texts and closes the jobs that need them. The `banned` notes, and any left with no text, are deleted. */
export function eraseTexts(tx: Transaction, hashes: string[], banned: FileRef[] = []) {
  const jobs = jobsUsing(tx, hashes);
  // A worker's error may quote the note.
  for (const job of jobs) updateJob(tx, job, { state: "done", error: undefined });
  const jobsClosed = jobs.filter(({ state }) => state !== "done").map(({ id }) => id);
  const seq = tx.record({ action: "forget", subject: { erased: hashes, jobs_closed: jobsClosed } });

  const deleted: FileRef[] = [];
  for (const path of distinct([...banned, ...filesLeftWith(tx, hashes)])) {
    const file = findFile(tx, path);
    // A note that was deleted already is logged again, so that each machine's next pull brings the ban.
    if (file?.deleted) restateFile(tx, file);
    else setTombstone(tx, path, HOST_SOURCE);
    if (file && !file.deleted) deleted.push(path);
    closeSettledJobs(tx, path);
  }
  catchUpIndex(tx);
  eraseContents(tx, hashes);
  return { seq, deleted, jobsClosed };
}
