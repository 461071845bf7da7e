import { invalid, notFound, type Refusal } from "../protocol/refusal.js";
import { EMPTY_SHA256 } from "../protocol/sha256.js";
import { type Content, isForgotten } from "../store/contents.js";
import {
  deleteFile,
  type FileRow,
  fileSubject,
  findFile,
  HOST_SOURCE,
  isSameFile,
  listFiles,
  setFile,
  setTombstone,
  writeFile,
} from "../store/files.js";
import { linkRemote, projectRemotes, reopen } from "../store/projects.js";
import type { Reader } from "../store/sql.js";
import type { Transaction } from "../store/transaction.js";
import {
  copyHistory,
  type FileRef,
  findVersion,
  historyStart,
  type VersionRow,
  versionAt,
  versionBefore,
} from "../store/versions.js";
import { jobsHidingEdits, usesForgottenText, wholeTextOf, withEdits } from "./hidden-edits.js";
import { closeSettledJobs } from "./jobs.js";

// A restore never rewrites history. It adds a version with an earlier text, so it can be undone in its turn.

/** An earlier state of a note. Without a text, the note was deleted or did not exist yet. */
interface Past {
  version?: VersionRow;
  text?: Content;
}

/** Paths, by what a restore from a snapshot did with them. */
export interface RestoredFromSnapshot {
  added: string[];
  overwritten: string[];
  /** Their text in the snapshot has been forgotten since. */
  skipped: string[];
}

/** Brings back one version of a note, and returns it. Without an id, that is the last one with another text. */
export function restoreFile(
  tx: Transaction,
  note: FileRef & { versionId?: number },
  sourceEnv: string,
): VersionRow {
  const file = findFile(tx, note);
  if (!file) throw notFound("the project has never had that note; 'recall log' lists its notes");
  const version = note.versionId
    ? findVersion(tx, note.projectKey, note.versionId)
    : previousVersion(tx, file);
  if (version?.filePath !== note.filePath) throw noSuchVersion();
  bringBack(tx, note, pastOf(tx, version), sourceEnv);
  return version;
}

/** Makes every note of a project what it was at a time, and returns the paths that this writes and deletes. */
export function restoreProject(
  tx: Transaction,
  { projectKey, at, dryRun }: { projectKey: string; at: string; dryRun: boolean },
  sourceEnv: string,
): { restored: string[]; deleted: string[] } {
  const start = historyStart(tx, projectKey);
  if (!start) throw notFound("this project has no history on the server; check its key");
  if (at < start) throw invalid(`this project's history begins at ${start}; give that time or a later one`);

  const [restored, deleted]: [string[], string[]] = [[], []];
  for (const file of listFiles(tx, projectKey)) {
    const version = versionAt(tx, file, at);
    // A forgotten text cannot come back, so that note stays as it is.
    if (version && isForgotten(tx, version.sha256)) continue;
    const past = pastOf(tx, version);
    if (past.text?.sha256 === currentHash(file)) continue;
    (past.text ? restored : deleted).push(file.filePath);
    if (!dryRun) bringBack(tx, file, past, sourceEnv);
  }
  return { restored, deleted };
}

/** Makes each note of a snapshot's project the current one again. A note that the snapshot lacks stays as it is. */
export function restoreFromSnapshot(
  tx: Transaction,
  snapshot: Reader,
  projectKey: string,
  names: { source: string; backup: string },
): RestoredFromSnapshot {
  const restored: RestoredFromSnapshot = { added: [], overwritten: [], skipped: [] };
  const seq = tx.record({ action: "project_restore", subject: { project_key: projectKey, ...names } });
  reopen(tx, projectKey);
  if (projectRemotes(tx, projectKey).length === 0) {
    for (const remote of projectRemotes(snapshot, projectKey)) linkRemote(tx, projectKey, remote);
  }

  const hiding = jobsHidingEdits(snapshot).filter((job) => !usesForgottenText(tx, job));
  for (const file of listFiles(snapshot, projectKey)) {
    const current = findFile(tx, file);
    // The history comes too, because clients' bases are in it.
    if (!current) copyHistory(tx, snapshot, file, seq);
    const jobs = hiding.filter((job) => isSameFile(job, file));
    const text = file.deleted ? undefined : withEdits(snapshot, file, jobs);
    if (!text || isForgotten(tx, file.sha256) || isForgotten(tx, text.sha256)) {
      if (!current) setTombstone(tx, file, HOST_SOURCE);
      if (text) restored.skipped.push(file.filePath);
    } else if (text.sha256 !== currentHash(current)) {
      setFile(tx, file, "restore", text, HOST_SOURCE);
      closeSettledJobs(tx, file);
      restored[currentHash(current) ? "overwritten" : "added"].push(file.filePath);
    }
  }
  return restored;
}

export function noSuchVersion(): Refusal {
  return notFound("there is no such version; 'recall log FILE' lists a note's versions");
}

const currentHash = (file: FileRow | undefined) => (file?.deleted ? undefined : file?.sha256);

function pastOf(db: Reader, version: VersionRow | undefined): Past {
  return version?.sha256 ? { version, text: wholeTextOf(db, version) } : {};
}

function previousVersion(db: Reader, file: FileRow): VersionRow | undefined {
  let version = versionBefore(db, file, Number.MAX_SAFE_INTEGER);
  while (version && wholeTextOf(db, version).sha256 === currentHash(file)) {
    version = versionBefore(db, file, version.id);
  }
  return version;
}

function bringBack(tx: Transaction, note: FileRef, { version, text }: Past, sourceEnv: string): void {
  const seq = tx.record({
    action: "restore",
    subject: {
      ...fileSubject(note),
      deleted: !text,
      stored_sha256: text?.sha256 ?? EMPTY_SHA256,
      version_id: version?.id ?? null,
    },
  });
  if (text) writeFile(tx, note, "restore", text, { seq, sourceEnv });
  else deleteFile(tx, note, { seq, sourceEnv });
  closeSettledJobs(tx, note);
}
