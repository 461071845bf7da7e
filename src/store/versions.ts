import { type Content, hasContent, isForgotten, putContent } from "./contents.js";
import { insertRow, type Page, type Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

export interface FileRef {
  projectKey: string;
  filePath: string;
}

/** Who made a change, and the leaf that records it. */
export interface Stamp {
  sourceEnv: string;
  seq: number;
}

/** A `sent` version was merged on arrival, and never was the current file. */
export type VersionKind = "write" | "merge" | "restore" | "delete" | "sent";

export interface VersionRow extends FileRef, Stamp {
  id: number;
  kind: VersionKind;
  /** Empty for a delete. */
  sha256: string;
  sizeBytes: number;
  createdAt: string;
}

export function addVersion(
  tx: Transaction,
  ref: FileRef,
  kind: VersionKind,
  text: Content | undefined,
  stamp: Stamp,
): void {
  if (text) putContent(tx, text);
  tx.run(
    `INSERT INTO versions (project_key, file_path, kind, sha256, size_bytes, source_env, created_at, seq)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
    ...[ref.projectKey, ref.filePath, kind, text?.sha256 ?? "", Buffer.byteLength(text?.content ?? "")],
    ...[stamp.sourceEnv, tx.at, stamp.seq],
  );
}

const OF_FILE = "FROM versions INDEXED BY versions_by_file WHERE project_key = ? AND file_path = ?";

/** Whether this very file ever had that hash. The same text in another file does not count. */
export function isVersionOf(db: Reader, ref: FileRef, sha256: string): boolean {
  // Bases are nearly always recent or wholly unknown, so the walk back through the history is short or skipped.
  return (
    hasContent(db, sha256) &&
    db.value(`SELECT 1 ${OF_FILE} AND sha256 = ? ORDER BY id DESC`, ref.projectKey, ref.filePath, sha256) ===
      1
  );
}

/** The version that made the file what it is. */
export function lastVersionAt(db: Reader, { projectKey, filePath }: FileRef): VersionRow | undefined {
  return db.get(`SELECT * ${OF_FILE} AND kind != 'sent' ORDER BY id DESC`, projectKey, filePath);
}

export function findVersion(db: Reader, projectKey: string, id: number): VersionRow | undefined {
  return db.get("SELECT * FROM versions WHERE id = ? AND project_key = ?", id, projectKey);
}

/** The last content that the file held before a version. */
export function versionBefore(db: Reader, ref: FileRef, id: number): VersionRow | undefined {
  return db.get(
    `SELECT * ${OF_FILE} AND kind NOT IN ('sent', 'delete') AND id < ? ORDER BY id DESC`,
    ...[ref.projectKey, ref.filePath, id],
  );
}

/** What the file was at a time, which may be a delete. */
export function versionAt(db: Reader, ref: FileRef, at: string): VersionRow | undefined {
  return db.get(
    `SELECT * ${OF_FILE} AND kind != 'sent' AND created_at <= ? ORDER BY id DESC`,
    ...[ref.projectKey, ref.filePath, at],
  );
}

/**
 * The earliest time at which the project's state is known, if it has any history. An import brings only each note's
 * last text, dated as in its source. At an earlier time that note would look as if it had not existed yet, so an
 * imported project's history begins at the import.
 */
export function historyStart(db: Reader, projectKey: string): string | undefined {
  const importedAt = db.value<string>(
    `SELECT max(CAST(leaf AS TEXT) ->> 'at') FROM versions JOIN audit_log USING (seq)
     WHERE id IN (SELECT min(id) FROM versions WHERE project_key = ? GROUP BY file_path)
       AND CAST(leaf AS TEXT) ->> 'action' = 'file_set' AND CAST(leaf AS TEXT) ->> 'at' != created_at`,
    projectKey,
  );
  return (
    importedAt ??
    db.value("SELECT min(created_at) FROM versions WHERE project_key = ? AND kind != 'sent'", projectKey)
  );
}

/** Newest first. An empty path lists the whole project. */
export function listVersions(db: Reader, { projectKey, filePath }: FileRef, page: Page): VersionRow[] {
  const newest = "AND id < ? ORDER BY id DESC LIMIT ?";
  return filePath === ""
    ? db.all(`SELECT * FROM versions WHERE project_key = ? ${newest}`, projectKey, page.before, page.size)
    : db.all(`SELECT * ${OF_FILE} ${newest}`, projectKey, filePath, page.before, page.size);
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

/** Copies a file's history out of a snapshot. A version whose leaf this log lacks is put under `restoreSeq`. */
export function copyHistory(
  tx: Transaction,
  snapshot: Reader,
  { projectKey, filePath }: FileRef,
  restoreSeq: number,
): void {
  for (const { id, content, leafHash, ...version } of snapshot.each<
    VersionRow & { content?: string; leafHash: Buffer }
  >(
    `SELECT versions.*, content, leaf_hash FROM versions JOIN audit_log USING (seq) LEFT JOIN contents USING (sha256)
     WHERE project_key = ? AND file_path = ? ORDER BY id`,
    ...[projectKey, filePath],
  )) {
    const { sha256, seq, kind } = version;
    if (sha256 !== "" && !isForgotten(tx, sha256)) {
      if (content === undefined) continue;
      putContent(tx, { sha256, content });
    }
    // The snapshot may be a database that a restore replaced, whose last versions never were the file in this one.
    const isLogged = tx.value("SELECT 1 FROM audit_log WHERE seq = ? AND leaf_hash = ?", seq, leafHash);
    if (isLogged) insertRow(tx, "versions", version);
    else if (kind !== "delete") insertRow(tx, "versions", { ...version, kind: "sent", seq: restoreSeq });
  }
}
