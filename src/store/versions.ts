import { type Author, authorIdOf } from "./authors.js";
import { type Content, putContent, readVersion } from "./contents.js";
import { wasErased } from "./forgets.js";
import { type FileRef, newNoteId, noteIdAt, noteIdForWrite } from "./note-ids.js";
import { insertRow, type Page, type Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";
import { newVersionId } from "./version-ids.js";

export type { FileRef };

/** Who makes a change. */
export interface Sender {
  sourceEnv: string;
  /** Missing for a worker and for the host. */
  author?: Author;
}

/** Who made a change, and the leaf that records it. */
export interface Stamp extends Sender {
  seq: number;
  /** The hash of the text that it was made from, if that may be another than the note's current one. */
  base?: string;
  /** For an undo: the versions that it takes back. */
  reverts?: number[];
  /** Given only by a change that brings a note to the path. */
  noteId?: number;
  renamedFrom?: string;
  renamedTo?: string;
}

/** A `sent` version never was the current file: it was merged on arrival, or sent for the history alone. */
export type VersionKind = "write" | "append" | "merge" | "restore" | "undo" | "delete" | "sent";

export interface VersionRow extends FileRef, Omit<Stamp, "author" | "base">, Partial<Author> {
  id: number;
  authorId?: number;
  baseId?: number;
  noteId: number;
  kind: VersionKind;
  /** Empty for a delete. */
  sha256: string;
  sizeBytes: number;
  createdAt: string;
  /** Its text was erased. */
  forgotten: boolean;
}

export function addVersion(
  tx: Transaction,
  ref: FileRef,
  kind: VersionKind,
  text: Content | undefined,
  stamp: Stamp,
): void {
  if (text) putContent(tx, text);
  const noteId = stamp.noteId ?? (text ? noteIdForWrite(tx, ref) : (noteIdAt(tx, ref) ?? newNoteId(tx)));
  const baseId =
    (stamp.base && idOfText(tx, noteId, stamp.base)) || (kind === "sent" ? undefined : currentId(tx, noteId));
  tx.run(
    `INSERT INTO versions (id, project_key, file_path, kind, sha256, size_bytes, source_env, created_at, seq, note_id,
       renamed_from, renamed_to, author_id, base_id, reverts)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
    newVersionId(tx),
    ...[ref.projectKey, ref.filePath, kind, text?.sha256 ?? "", Buffer.byteLength(text?.content ?? "")],
    ...[stamp.sourceEnv, tx.at, stamp.seq, noteId, stamp.renamedFrom, stamp.renamedTo],
    ...[stamp.author && authorIdOf(tx, stamp.author), baseId, stamp.reverts],
  );
}

/** A writer can claim any hash as its base. If another note's text counted, a diff or an undo would show that text. */
export function idOfText(db: Reader, noteId: number, sha256: string): number | undefined {
  return db.value(
    `SELECT id FROM versions INDEXED BY versions_by_text
     WHERE substr(sha256, 1, 8) = ? AND note_id = ? AND sha256 = ? AND NOT forgotten ORDER BY id DESC`,
    ...[sha256.slice(0, 8), noteId, sha256],
  );
}

/** The version that holds the note's text. A deleted note has none. */
export function currentId(db: Reader, noteId: number): number | undefined {
  return db.value(
    `SELECT iif(kind = 'delete', NULL, id) FROM versions
     WHERE note_id = ? AND kind != 'sent' AND renamed_to IS NULL ORDER BY id DESC`,
    noteId,
  );
}

/** Whole rows. */
export const VERSIONS = "SELECT * FROM versions LEFT JOIN authors USING (author_id)";
const VERSIONS_OF_FILE = `SELECT * FROM versions INDEXED BY versions_by_file LEFT JOIN authors USING (author_id)
  WHERE project_key = ? AND file_path = ?`;
const OF_FILE = "FROM versions INDEXED BY versions_by_file WHERE project_key = ? AND file_path = ?";

/**
 * The hash of the whole text that a writer last pushed to the path's note, under any of its names. It is empty if the
 * writer has deleted the note since, or if that text was erased.
 */
export function lastSentBy(db: Reader, ref: FileRef, { sourceEnv, author }: Sender): string | undefined {
  // What was sent is the first version of its leaf. A second is what the server merged it into.
  return db.value(
    `SELECT iif(forgotten, '', sha256) FROM versions AS version JOIN audit_log USING (seq) LEFT JOIN authors USING (author_id)
     WHERE note_id = ? AND source_env = ? AND coalesce(person, '') = ? AND kind != 'append'
       AND seq IS NOT (SELECT seq FROM versions WHERE note_id = version.note_id AND id < version.id ORDER BY id DESC)
       AND CAST(leaf AS TEXT) ->> 'action' IN ('push', 'delete')
       AND CAST(leaf AS TEXT) ->> '$.subject.history_only' IS NULL
     ORDER BY id DESC`,
    ...[noteIdAt(db, ref), sourceEnv, author?.person ?? ""],
  );
}

/** The version that made the file what it is. */
export function lastVersionAt(db: Reader, { projectKey, filePath }: FileRef): VersionRow | undefined {
  return db.get(`${VERSIONS_OF_FILE} AND kind != 'sent' ORDER BY id DESC`, projectKey, filePath);
}

export function findVersion(db: Reader, projectKey: string, id: number): VersionRow | undefined {
  return db.get(`${VERSIONS} WHERE id = ? AND project_key = ?`, id, projectKey);
}

/** The last content that a note held before a version. */
export function versionBefore(db: Reader, noteId: number | undefined, id: number): VersionRow | undefined {
  return db.get(
    `${VERSIONS} WHERE note_id = ? AND kind NOT IN ('sent', 'delete') AND id < ? ORDER BY id DESC`,
    ...[noteId, id],
  );
}

/** What was at the path at a time, which may be a delete. */
export function versionAt(db: Reader, ref: FileRef, at: string): VersionRow | undefined {
  return db.get(
    `${VERSIONS_OF_FILE} AND kind != 'sent' AND created_at <= ? ORDER BY id DESC`,
    ...[ref.projectKey, ref.filePath, at],
  );
}

/** What a note was at a time, under any of its names. Before its first version, that first one is given. */
export function noteVersionAt(db: Reader, noteId: number | undefined, at: string): VersionRow | undefined {
  const states = `${VERSIONS} WHERE note_id = ? AND kind != 'sent' AND renamed_to IS NULL`;
  return (
    db.get(`${states} AND created_at <= ? ORDER BY id DESC`, noteId, at) ??
    db.get(`${states} ORDER BY id`, noteId)
  );
}

/**
 * The earliest time at which the project's state is known, if it has any history. An import brings only each note's
 * last text, dated as in its source. At an earlier time that note would look as if it had not existed yet, so an
 * imported project's history begins at the import. What a host command wrote is no import, though its time too differs
 * from its leaf's once a clock has been corrected.
 */
export function historyStart(db: Reader, projectKey: string): string | undefined {
  const importedAt = db.value<string>(
    `SELECT max(CAST(leaf AS TEXT) ->> 'at') FROM versions JOIN audit_log USING (seq)
     WHERE id IN (SELECT min(id) FROM versions WHERE project_key = ? GROUP BY file_path)
       AND CAST(leaf AS TEXT) ->> 'action' = 'file_set' AND CAST(leaf AS TEXT) ->> 'at' != created_at
       AND source_env != 'host'`,
    projectKey,
  );
  return (
    importedAt ??
    db.value("SELECT min(created_at) FROM versions WHERE project_key = ? AND kind != 'sent'", projectKey)
  );
}

/**
 * The history of the note that is at a path, or was the last to be there, under all its names and newest first. A
 * rename is one version of it. An empty path lists the whole project, where a rename also has a delete.
 */
export function listVersions(
  db: Reader,
  ref: FileRef,
  { before, size, after = 0, since = "" }: Page & { after?: number; since?: string },
): VersionRow[] {
  const newest = "AND id < ? AND id > ? AND created_at >= ? ORDER BY id DESC LIMIT ?";
  const range = [before, after, since, size];
  return ref.filePath === ""
    ? db.all(`${VERSIONS} WHERE project_key = ? ${newest}`, ref.projectKey, ...range)
    : db.all(`${VERSIONS} WHERE note_id = ? AND renamed_to IS NULL ${newest}`, noteIdAt(db, ref), ...range);
}

/** When any file last changed. */
export function lastSyncAt(db: Reader): string | undefined {
  return db.value("SELECT created_at FROM versions ORDER BY id DESC LIMIT 1");
}

/** A push that a format 1 server stored as sent, in place of `storedSha256`, and left to a job to merge. */
export interface QueuedPush {
  seq: number;
  jobId: string;
  createdAt: string;
  sha256: string;
  storedSha256: string;
  baseSha256?: string;
}

/** The queued pushes that led to a version, newest first, back to the file's last delete or restore. */
export function queuedPushes(db: Reader, { projectKey, filePath, id }: VersionRow): QueuedPush[] {
  return db.all(
    `WITH history AS MATERIALIZED (SELECT id, kind, sha256, seq, created_at ${OF_FILE} AND id <= ?)
     SELECT seq, sha256, created_at, CAST(leaf AS TEXT) ->> '$.subject.merge_job' AS job_id,
       (SELECT sha256 FROM history WHERE id < push.id AND kind != 'sent' ORDER BY id DESC) AS stored_sha256,
       (SELECT sha256 FROM history WHERE id < push.id AND sha256 = CAST(leaf AS TEXT) ->> '$.subject.base_sha256')
         AS base_sha256
     FROM history AS push JOIN audit_log USING (seq)
     WHERE kind = 'write' AND job_id IS NOT NULL
       AND id > (SELECT coalesce(max(id), 0) FROM history WHERE kind IN ('delete', 'restore'))
     ORDER BY id DESC`,
    ...[projectKey, filePath, id],
  );
}

/** The pushes to a file in a stretch of its history: the hash that each sent, and its base if that is a version. */
export function pushesBetween(db: Reader, { projectKey, filePath }: FileRef, since: string, upToSeq: number) {
  return db.all<{ sha256: string; baseSha256?: string }>(
    `WITH history AS MATERIALIZED (SELECT id, sha256, seq, created_at ${OF_FILE})
     SELECT sha256, min(id), (SELECT sha256 FROM history AS base
       WHERE base.sha256 = CAST(leaf AS TEXT) ->> '$.subject.base_sha256') AS base_sha256
     FROM history JOIN audit_log USING (seq) WHERE created_at >= ? AND seq <= ? GROUP BY seq`,
    ...[projectKey, filePath, since, upToSeq],
  );
}

/** Marks a file's plain writes as texts that never were the current file. They can still serve as bases. */
export function markWritesAsSent(tx: Transaction, { projectKey, filePath }: FileRef): void {
  tx.run(
    "UPDATE versions SET kind = 'sent' WHERE project_key = ? AND file_path = ? AND kind = 'write'",
    ...[projectKey, filePath],
  );
}

/**
 * Copies the history of some paths out of a snapshot, in its order, since a note may have had several of them. A
 * version whose leaf this log lacks is put under `restoreSeq`. One whose text has been `erased` since the snapshot
 * comes without it.
 */
export function copyHistory(
  tx: Transaction,
  snapshot: Reader,
  { projectKey, filePaths, erased }: { projectKey: string; filePaths: string[]; erased: Set<string> },
  restoreSeq: number,
): void {
  // The snapshot's ids may mean other notes, versions and authors here.
  const noteIds = new Map<number, number>();
  const ids = new Map<number | undefined, number>();
  for (const { leafHash, ...version } of snapshot.each<VersionRow & { leafHash: Buffer }>(
    `SELECT versions.*, leaf_hash FROM versions JOIN audit_log USING (seq)
     WHERE project_key = ? AND file_path IN (SELECT value FROM json_each(?)) ORDER BY id`,
    ...[projectKey, filePaths],
  )) {
    const { sha256, seq, kind, noteId } = version;
    version.forgotten ||= erased.has(sha256);
    // This log must account for each forgotten version, and may not have the snapshot's forget.
    if (version.forgotten && !wasErased(tx, sha256)) continue;
    if (sha256 !== "" && !version.forgotten)
      putContent(tx, { sha256, content: readVersion(snapshot, version) });
    // The snapshot may be a database that a restore replaced, whose last versions never were the file in this one.
    const isLogged = tx.value("SELECT 1 FROM audit_log WHERE seq = ? AND leaf_hash = ?", seq, leafHash);
    if (!isLogged && kind === "delete") continue;
    const id = newVersionId(tx);
    ids.set(version.id, id);
    version.id = id;
    version.baseId = ids.get(version.baseId);
    version.reverts = version.reverts?.flatMap((reverted) => ids.get(reverted) ?? []);
    const author = snapshot.get<Author>("SELECT * FROM authors WHERE author_id = ?", version.authorId);
    version.authorId = author && authorIdOf(tx, author);
    version.noteId = noteIds.get(noteId) ?? newNoteId(tx);
    noteIds.set(noteId, version.noteId);
    insertRow(tx, "versions", isLogged ? version : { ...version, kind: "sent", seq: restoreSeq });
  }
}
