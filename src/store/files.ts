import { hasClash } from "../merge/clash.js";
import { EMPTY_SHA256 } from "../protocol/sha256.js";
import type { Content } from "./contents.js";
import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";
import { addVersion, type FileRef, type Stamp, type VersionKind } from "./versions.js";

export interface FileRow extends FileRef {
  id: number;
  /** A tombstone keeps the hash of its last content. */
  sha256: string;
  sourceEnv: string;
  updatedAt: string;
  deleted: boolean;
  clash: boolean;
  seq: number;
}

/** A file's name as leaves spell it. */
export function fileSubject(file: FileRef): { project_key: string; file_path: string } {
  return { project_key: file.projectKey, file_path: file.filePath };
}

export const isSameFile = (a: FileRef, b: FileRef) =>
  a.projectKey === b.projectKey && a.filePath === b.filePath;

export function findFile(db: Reader, { projectKey, filePath }: FileRef): FileRow | undefined {
  return db.get("SELECT * FROM files WHERE project_key = ? AND file_path = ?", projectKey, filePath);
}

/** The file, unless it is missing or deleted. */
export function findLiveFile(db: Reader, ref: FileRef): FileRow | undefined {
  const file = findFile(db, ref);
  return file?.deleted ? undefined : file;
}

/** Makes `text` the current file, clearing any tombstone, and adds it to the history. */
export function writeFile(
  tx: Transaction,
  ref: FileRef,
  kind: VersionKind,
  text: Content,
  stamp: Stamp,
): Pick<FileRow, "clash"> {
  const clash = hasClash(text.content);
  addVersion(tx, ref, kind, text, stamp);
  tx.run(
    `INSERT INTO files (project_key, file_path, sha256, source_env, updated_at, deleted, clash, seq)
     VALUES (?, ?, ?, ?, ?, 0, ?, ?)
     ON CONFLICT DO UPDATE SET sha256 = excluded.sha256, source_env = excluded.source_env,
       updated_at = excluded.updated_at, deleted = 0, clash = excluded.clash, seq = excluded.seq`,
    ...[ref.projectKey, ref.filePath, text.sha256, stamp.sourceEnv, tx.at, clash, stamp.seq],
  );
  return { clash };
}

/** Leaves a tombstone, for an unknown file too. The content stays, and every read withholds it. */
export function deleteFile(tx: Transaction, ref: FileRef, stamp: Stamp): void {
  addVersion(tx, ref, "delete", undefined, stamp);
  tx.run(
    `INSERT INTO files (project_key, file_path, sha256, source_env, updated_at, deleted, clash, seq)
     VALUES (?, ?, ?, ?, ?, 1, 0, ?)
     ON CONFLICT DO UPDATE SET source_env = excluded.source_env,
       updated_at = excluded.updated_at, deleted = 1, clash = 0, seq = excluded.seq`,
    ...[ref.projectKey, ref.filePath, EMPTY_SHA256, stamp.sourceEnv, tx.at, stamp.seq],
  );
}

/** The files that changed at a position of the log or later, in that order. */
export function changedFiles(db: Reader, projectKey: string, position: number): Iterable<FileRow> {
  return db.each("SELECT * FROM files WHERE project_key = ? AND seq >= ? ORDER BY seq", projectKey, position);
}

/** Those of some projects that changed at their positions or later, each with the leaf of its last change. */
export function changedProjects(db: Reader, positions: Map<string, number>) {
  return db.all<{ projectKey: string; seq: number }>(
    `SELECT value ->> 0 AS project_key, (SELECT max(seq) FROM files WHERE project_key = value ->> 0) AS seq
     FROM json_each(?) WHERE seq >= value ->> 1`,
    [...positions],
  );
}

export function hasChanges(db: Reader, projectKey: string, cursor: number): boolean {
  return db.value("SELECT 1 FROM files WHERE project_key = ? AND seq >= ?", projectKey, cursor) !== undefined;
}

/** Tombstones count. */
export const hasFiles = (db: Reader, projectKey: string) => hasChanges(db, projectKey, 0);

/** Files by path, tombstones included. Without `limit`, all of them. */
export function listFiles(db: Reader, projectKey: string, { after = "", limit = -1 } = {}): FileRow[] {
  return db.all(
    "SELECT * FROM files WHERE project_key = ? AND file_path > ? ORDER BY file_path LIMIT ?",
    projectKey,
    after,
    limit,
  );
}

/** Appends the leaf that states a file's row, and returns its seq. Each file needs its own, since cursors count leaves. */
function recordFile(tx: Transaction, file: FileRef & Pick<FileRow, "deleted" | "sha256">): number {
  return tx.record({
    action: "file_set",
    subject: { ...fileSubject(file), deleted: file.deleted, stored_sha256: file.sha256 },
  });
}

/** Logs a file's row again, unchanged, so that every client's next pull includes it. */
export function restateFile(tx: Transaction, file: FileRow): void {
  tx.run("UPDATE files SET seq = ? WHERE id = ?", recordFile(tx, file), file.id);
}

/** Makes `text` the current file in the host's name, with its leaf. */
export function setFile(
  tx: Transaction,
  ref: FileRef,
  kind: VersionKind,
  text: Content,
  sourceEnv: string,
): void {
  const seq = recordFile(tx, { ...ref, deleted: false, sha256: text.sha256 });
  writeFile(tx, ref, kind, text, { sourceEnv, seq });
}

/** Leaves a tombstone in the host's name, with its leaf. */
export function setTombstone(tx: Transaction, ref: FileRef, sourceEnv: string): void {
  const seq = recordFile(tx, { ...ref, deleted: true, sha256: findFile(tx, ref)?.sha256 ?? EMPTY_SHA256 });
  deleteFile(tx, ref, { sourceEnv, seq });
}

/** The `source_env` of what a host command changes. */
export const HOST_SOURCE = "host";

/** What became of one change. */
export interface PushAnswer {
  deleted: boolean;
  merged: boolean;
  updatedAt: string;
  mergeJob?: string;
  sha256: string;
  declined: boolean;
  clash: boolean;
  renamedTo?: string;
}

/** A push that carried an id. It is kept for good, since its sender may be away for a year before it asks again. */
export interface PushRow<Answer> {
  /** Tells a repeat from a different change under the same id. */
  fingerprint: string;
  answer: Answer;
}

export function findPush<Answer>(
  db: Reader,
  projectKey: string,
  pushId: string,
): PushRow<Answer> | undefined {
  return db.get(
    "SELECT fingerprint, answer FROM pushes WHERE project_key = ? AND push_id = ?",
    projectKey,
    pushId,
  );
}

export function insertPush(tx: Transaction, projectKey: string, pushId: string, push: PushRow<object>): void {
  tx.run(
    "INSERT INTO pushes (project_key, push_id, fingerprint, answer) VALUES (?, ?, ?, ?)",
    ...[projectKey, pushId, push.fingerprint, push.answer],
  );
}
