import { checkNewFilePath, isWritablePath } from "../protocol/names.js";
import { invalid, notFound, Refusal } from "../protocol/refusal.js";
import { EMPTY_SHA256 } from "../protocol/sha256.js";
import {
  deleteFile,
  type FileRow,
  fileSubject,
  findFile,
  findLiveFile,
  HOST_SOURCE,
  isSameFile,
  listFiles,
  setFile,
  setTombstone,
  writeFile,
} from "../store/files.js";
import { forgetsSince } from "../store/forgets.js";
import { homeOf, newNoteId, noteIdAt, pathOf, renamedTo } from "../store/note-ids.js";
import { linkedRemotes, linkRemote, projectRemotes, reopen } from "../store/projects.js";
import type { Reader } from "../store/sql.js";
import type { Transaction } from "../store/transaction.js";
import {
  copyHistory,
  type FileRef,
  findVersion,
  historyStart,
  noteVersionAt,
  type Sender,
  type Stamp,
  type VersionRow,
  versionAt,
  versionBefore,
} from "../store/versions.js";
import { showBans } from "./forget.js";
import { jobsHidingEdits, usesForgottenText, wholeHashOf, wholeTextOf, withEdits } from "./hidden-edits.js";
import { closeSettledJobs } from "./jobs.js";
import { digestOf, once, stalePreview } from "./once.js";

// A restore never rewrites history. It adds a version with an earlier text, so it can be undone in its turn.

/** Paths, by what a restore from a snapshot did with them. */
export interface RestoredFromSnapshot {
  added: string[];
  overwritten: string[];
  /** Their text in the snapshot has been forgotten since. */
  skipped: string[];
}

/** What a restore makes of one path. */
interface Step {
  file: FileRef;
  /** The earlier text. Missing if the note was deleted or did not exist yet. */
  version?: VersionRow;
  /** Which note the path gets, and from or to where that is a rename. */
  move?: Pick<Stamp, "noteId" | "renamedFrom" | "renamedTo">;
}

interface FileRestore extends FileRef {
  /** Without this or `at`, it is the last version with another text. */
  versionId?: number;
  at?: string;
  /** The leaf that wrote the note as the caller saw it. A hash could not tell two deletes apart. */
  expectedSeq?: number;
  pushId: string;
}

/** Brings back one version of a note, at the path that the note has now. */
export function restoreFile(
  tx: Transaction,
  request: FileRestore,
  sender: Sender,
): { file: FileRef; version: VersionRow } {
  const { projectKey, filePath, versionId, at, expectedSeq } = request;
  const fingerprint = () => digestOf(["restore", filePath, versionId, at]);
  const { answer } = once(tx, request, fingerprint, () => {
    const named = findFile(tx, request);
    if (!named) throw notFound("the project has never had that note; 'recall log' lists its notes");
    const version = chooseVersion(tx, named, request);
    const file = homeOf(tx, projectKey, version.noteId) ?? named;
    if (expectedSeq !== undefined && expectedSeq !== findFile(tx, file)?.seq)
      throw new Refusal("stale_base", "the note has changed since you saw it; look at it again");
    if (version.sha256) checkNewFilePath(file.filePath);
    bringBack(tx, { file, version: version.sha256 ? version : undefined }, sender);
    return { answer: { filePath: file.filePath, versionId: version.id } };
  });
  const version = findVersion(tx, projectKey, answer.versionId);
  if (!version) throw noSuchVersion();
  return { file: { projectKey, filePath: answer.filePath }, version };
}

function chooseVersion(db: Reader, named: FileRow, { versionId, at }: FileRestore): VersionRow {
  const noteId = noteIdAt(db, named);
  const version = at
    ? noteVersionAt(db, noteId, at)
    : versionId
      ? findVersion(db, named.projectKey, versionId)
      : previousVersion(db, named);
  if (!version || (version.filePath !== named.filePath && version.noteId !== noteId)) throw noSuchVersion();
  if (at && at < version.createdAt)
    throw invalid(`this note's history begins at ${version.createdAt}; give that time or a later one`);
  if (version.renamedTo)
    throw invalid("that version only marks a rename; 'recall log FILE' lists those to restore");
  return version;
}

interface ProjectRestore {
  projectKey: string;
  at: string;
  sender: Sender;
  /** Empty, or what a dry run has named. */
  preview: string;
}

/** The paths that a restore writes and deletes. */
export interface RestoredPaths {
  restored: string[];
  deleted: string[];
}

/** Makes every note of a project what it was at a time. */
export function restoreProject(tx: Transaction, restore: ProjectRestore): RestoredPaths {
  const { projectKey, at, sender, preview } = restore;
  // A preview names the state that it was made in, which never comes again. So it can serve as the request's id.
  return once(
    tx,
    { projectKey, pushId: preview },
    () => digestOf(["restore", at]),
    () => {
      const steps = planRestore(tx, restore);
      if (preview && preview !== previewOf(tx, restore, steps)) throw stalePreview();
      undoRenames(tx, steps);
      for (const step of steps) bringBack(tx, step, sender);
      return { answer: pathsOf(steps) };
    },
  ).answer;
}

export function previewRestore(db: Reader, restore: ProjectRestore): RestoredPaths & { preview: string } {
  const steps = planRestore(db, restore);
  return { ...pathsOf(steps), preview: previewOf(db, restore, steps) };
}

function previewOf(db: Reader, { at }: ProjectRestore, steps: Step[]): string {
  return digestOf([
    at,
    steps.map(({ file, version }) => [file.filePath, findFile(db, file)?.seq, version?.id]),
  ]);
}

export const RESTORE_PROJECT = { module: import.meta.url, run: restoreProject };
export const PREVIEW_RESTORE = { module: import.meta.url, run: previewRestore };

function pathsOf(steps: Step[]): RestoredPaths {
  const paths = (some: Step[]) => some.map(({ file }) => file.filePath);
  return {
    restored: paths(steps.filter(({ version }) => version)),
    deleted: paths(steps.filter(({ version }) => !version)),
  };
}

/** The steps hold no texts, since those of a whole project may not fit in memory. */
function planRestore(db: Reader, { projectKey, at }: ProjectRestore): Step[] {
  const start = historyStart(db, projectKey);
  if (!start) throw notFound("this project has no history on the server; check its key");
  if (at < start) throw invalid(`this project's history begins at ${start}; give that time or a later one`);

  const files = listFiles(db, projectKey).map((file) => ({ file, version: versionAt(db, file, at) }));
  // A forgotten text cannot come back, nor one at a path that cannot be written. Such a note stays as it is.
  const staying = new Set<string | undefined>();
  for (const { file, version } of files) {
    if (version?.sha256 && (version.forgotten || !isWritablePath(file.filePath)))
      staying.add(file.filePath).add(pathOf(db, version.noteId));
  }
  return files
    .filter(({ file }) => !staying.has(file.filePath))
    .map(({ file, version }) => ({ file, version: version?.sha256 ? version : undefined }))
    .filter(({ file, version }) => (version && wholeHashOf(db, version)) !== currentHash(file));
}

/** Has each text take its note back to its path. If the note is still needed where it is, the text starts another. */
function undoRenames(db: Reader, steps: Step[]): void {
  const byPath = new Map(steps.map((step) => [step.file.filePath, step]));
  const taken = new Set<number>();
  let unusedId = newNoteId(db);
  for (const step of steps) {
    if (!step.version) continue;
    const { noteId, projectKey, filePath } = step.version;
    const home = homeOf(db, projectKey, noteId);
    const there = home && byPath.get(home.filePath);
    const isNeeded = there
      ? there !== step && there.version?.noteId === noteId
      : home && findLiveFile(db, home);
    if (isNeeded || taken.has(noteId)) {
      step.move = { noteId: unusedId++ };
      continue;
    }
    taken.add(noteId);
    step.move = { noteId, renamedFrom: there === step ? undefined : home?.filePath };
    if (there && !there.version) there.move = { renamedTo: filePath };
  }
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
    for (const { path, host } of linkedRemotes(snapshot, projectKey)) linkRemote(tx, projectKey, path, host);
  }

  const hiding = jobsHidingEdits(snapshot).filter((job) => !usesForgottenText(tx, job));
  const files = listFiles(snapshot, projectKey);
  const erased = new Set(forgetsSince(tx, snapshot).texts.map(({ sha256 }) => sha256));
  // The history comes too, because clients' bases are in it.
  const filePaths = files.filter((file) => !findFile(tx, file)).map(({ filePath }) => filePath);
  copyHistory(tx, snapshot, { projectKey, filePaths, erased }, seq);
  for (const file of files) {
    const current = findFile(tx, file);
    const jobs = hiding.filter((job) => isSameFile(job, file));
    const text = file.deleted ? undefined : withEdits(snapshot, file, jobs);
    if (!text || erased.has(file.sha256) || erased.has(text.sha256)) {
      if (!current) setTombstone(tx, file, HOST_SOURCE);
      if (text) restored.skipped.push(file.filePath);
    } else if (text.sha256 !== currentHash(current)) {
      setFile(tx, file, "restore", text, HOST_SOURCE);
      closeSettledJobs(tx, file);
      restored[currentHash(current) ? "overwritten" : "added"].push(file.filePath);
    }
  }
  showBans(tx, projectKey);
  return restored;
}

export function noSuchVersion(): Refusal {
  return notFound("there is no such version; 'recall log FILE' lists a note's versions");
}

const currentHash = (file: FileRow | undefined) => (file?.deleted ? undefined : file?.sha256);

function previousVersion(db: Reader, file: FileRow): VersionRow | undefined {
  const newPath = renamedTo(db, file);
  if (newPath)
    throw notFound(`that note was renamed to ${JSON.stringify(newPath)}; give that name, or a version`);
  const noteId = noteIdAt(db, file);
  let version = versionBefore(db, noteId, Number.MAX_SAFE_INTEGER);
  while (version && wholeHashOf(db, version) === currentHash(file)) {
    version = versionBefore(db, noteId, version.id);
  }
  return version;
}

function bringBack(tx: Transaction, { file: note, version, move }: Step, sender: Sender): void {
  const text = version && wholeTextOf(tx, version);
  const seq = tx.record({
    action: "restore",
    subject: {
      ...fileSubject(note),
      deleted: !text,
      stored_sha256: text?.sha256 ?? EMPTY_SHA256,
      version_id: version?.id ?? null,
      session: sender.author?.session || undefined,
    },
  });
  if (text) writeFile(tx, note, "restore", text, { seq, ...sender, ...move });
  else deleteFile(tx, note, { seq, ...sender, ...move });
  closeSettledJobs(tx, note);
}
