import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

// A note is the versions that share a `note_id`. It keeps that id when it is renamed, and when it is deleted and
// written again. A write at a path that a note has left starts another note. So over time a note may have several
// paths, and a path several notes.

export interface FileRef {
  projectKey: string;
  filePath: string;
}

export function newNoteId(db: Reader): number {
  return (db.value<number>("SELECT max(note_id) FROM versions") ?? 0) + 1;
}

/** The note that is at a path, or that was the last to be there. */
export function noteIdAt(db: Reader, { projectKey, filePath }: FileRef): number | undefined {
  return db.value(
    "SELECT note_id FROM versions INDEXED BY versions_by_file WHERE project_key = ? AND file_path = ? ORDER BY id DESC",
    ...[projectKey, filePath],
  );
}

/** The path of the note's last text. */
export function pathOf(db: Reader, noteId: number): string | undefined {
  return db.value(
    "SELECT file_path FROM versions WHERE note_id = ? AND kind != 'delete' ORDER BY id DESC",
    noteId,
  );
}

/** Where a note is, live or deleted. A deleted note is nowhere once another has been renamed to its path. */
export function homeOf(db: Reader, projectKey: string, noteId: number): FileRef | undefined {
  const filePath = pathOf(db, noteId);
  if (filePath === undefined) return undefined;
  return noteIdAt(db, { projectKey, filePath }) === noteId ? { projectKey, filePath } : undefined;
}

/** Where the last note at a path is now, if that is elsewhere. */
export function renamedTo(db: Reader, ref: FileRef): string | undefined {
  const noteId = noteIdAt(db, ref);
  const path = noteId && homeOf(db, ref.projectKey, noteId)?.filePath;
  return path && path !== ref.filePath ? path : undefined;
}

/** The note that is at a path or was the last to be there, and those that were deleted there and have no other path. */
export function notesEndingAt(db: Reader, ref: FileRef): number[] {
  const last = noteIdAt(db, ref);
  return db
    .values<number>(
      "SELECT DISTINCT note_id FROM versions WHERE project_key = ? AND file_path = ?",
      ...[ref.projectKey, ref.filePath],
    )
    .filter((noteId) => noteId === last || pathOf(db, noteId) === ref.filePath);
}

/** The paths that these notes have had, and that no other note has taken since. */
export function pathsHeldBy(db: Reader, projectKey: string, noteIds: number[]): FileRef[] {
  return db
    .values<string>(
      "SELECT DISTINCT file_path FROM versions WHERE note_id IN (SELECT value FROM json_each(?))",
      noteIds,
    )
    .map((filePath) => ({ projectKey, filePath }))
    .filter((ref) => noteIds.includes(noteIdAt(db, ref) ?? 0));
}

/** The note that a new text at this path belongs to. */
export function noteIdForWrite(db: Reader, ref: FileRef): number {
  const noteId = noteIdAt(db, ref);
  const hasLeft = noteId && (pathOf(db, noteId) ?? ref.filePath) !== ref.filePath;
  return noteId && !hasLeft ? noteId : newNoteId(db);
}

/**
 * The first of some hashes that can be the base of a change at this path, with its note: the one that is there, or
 * else the last to have left. The same text in any other note does not count, and is not even looked at. A
 * forgotten version cannot serve in a merge, but still tells a machine that its copy is no edit.
 */
export function findBase(db: Reader, ref: FileRef, hashes: string[], { toMerge = false } = {}) {
  const left = db.values<number>(
    "SELECT note_id FROM versions WHERE project_key = ? AND renamed_from = ? ORDER BY id DESC",
    ...[ref.projectKey, ref.filePath],
  );
  const noteIds = new Set([noteIdAt(db, ref) ?? [], left].flat());
  // CROSS JOIN keeps the loops in this order, so the first row is the best.
  return db.get<{ sha256: string; noteId: number }>(
    `SELECT sha256, note_id FROM json_each(?) AS hash CROSS JOIN json_each(?) AS note
     CROSS JOIN versions INDEXED BY versions_by_text
     WHERE substr(sha256, 1, 8) = substr(hash.value, 1, 8) AND note_id = note.value AND sha256 = hash.value
       AND NOT (forgotten AND ?)`,
    ...[hashes, [...noteIds], toMerge],
  );
}

/** Makes two notes one, which has the versions of both. */
export function joinNotes(tx: Transaction, from: number, into: number): void {
  tx.run("UPDATE versions SET note_id = ? WHERE note_id = ?", into, from);
}
