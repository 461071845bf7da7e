import { EMPTY_SHA256 } from "../protocol/sha256.js";
import { BUSY_TIMEOUT_MS } from "./database.js";
import { dropTexts } from "./deltas.js";
import type { JobRow } from "./jobs.js";
import type { Reader } from "./sql.js";
import type { Store } from "./store.js";
import type { Transaction } from "./transaction.js";
import type { FileRef } from "./versions.js";

const LIST = "(SELECT value FROM json_each(?))";

/** Every text that a job refers to, with the job. */
const JOB_TEXTS = `(
  SELECT jobs.id, state, project_key, file_path, value AS sha256
  FROM jobs, json_each(
    json_array(base_sha256, flagged_sha256, stored ->> 'sha256', incoming ->> 'sha256', result ->> 'sha256'))
  WHERE value IS NOT NULL)`;

/** The texts that some notes have had, and those of the unfinished jobs at their paths. The empty text is left out. */
export function textsOf(db: Reader, noteIds: number[], paths: FileRef[]): string[] {
  return db.values(
    `SELECT sha256 FROM versions WHERE note_id IN ${LIST} AND NOT forgotten AND kind != 'delete'
     UNION SELECT sha256 FROM ${JOB_TEXTS} WHERE state != 'done'
       AND (project_key, file_path) IN (SELECT value ->> 'projectKey', value ->> 'filePath' FROM json_each(?))
     EXCEPT SELECT ?`,
    ...[noteIds, paths, EMPTY_SHA256],
  );
}

export function erasedTextsOf(db: Reader, noteIds: number[]): string[] {
  return db.values(`SELECT DISTINCT sha256 FROM versions WHERE note_id IN ${LIST} AND forgotten`, noteIds);
}

/** Where any note has, or had, one of these texts. A text is stored once, so erasing it erases it in all of them. */
export function usesOf(db: Reader, hashes: string[]): (FileRef & { noteId: number; sha256: string })[] {
  return db.all(
    `SELECT DISTINCT project_key, file_path, note_id, sha256 FROM versions
     WHERE sha256 IN ${LIST} AND NOT forgotten ORDER BY 1, 2`,
    hashes,
  );
}

/** `db` may be a snapshot of any format. */
export function holdsAnyText(db: Reader, hashes: string[]): boolean {
  if (db.value(`SELECT 1 FROM contents WHERE sha256 IN ${LIST} AND content IS NOT NULL`, hashes)) return true;
  if (!db.value("SELECT 1 FROM sqlite_schema WHERE name = 'deltas'")) return false;
  return (
    db.value("SELECT 1 FROM deltas WHERE sha256 IN (SELECT unhex(value) FROM json_each(?))", hashes) === 1
  );
}

export function jobsUsing(db: Reader, hashes: string[]): JobRow[] {
  return db.all(
    `SELECT * FROM jobs WHERE id IN (SELECT id FROM ${JOB_TEXTS} WHERE sha256 IN ${LIST})`,
    hashes,
  );
}

/** The files whose current text is one of these, or was until they were deleted, and has not been erased before. */
export function filesLeftWith(db: Reader, hashes: string[]): FileRef[] {
  return db.all(
    `SELECT project_key, file_path FROM files WHERE sha256 IN ${LIST} AND EXISTS (
       SELECT 1 FROM versions INDEXED BY versions_by_file
       WHERE (project_key, file_path, sha256) = (files.project_key, files.file_path, files.sha256) AND NOT forgotten)`,
    hashes,
  );
}

/** Takes texts out of the tables, and marks their versions. No live note may hold one, nor the search index. */
export function eraseContents(tx: Transaction, hashes: string[]): void {
  tx.run(`UPDATE versions SET forgotten = 1 WHERE sha256 IN ${LIST}`, hashes);
  dropUnusedContents(tx);
  // Until its segments are merged, the index keeps the words of deleted rows.
  tx.run("INSERT INTO search_index (search_index) VALUES ('optimize')");
}

/** Drops the texts that no version and no unfinished job needs. */
export function dropUnusedContents(tx: Transaction): void {
  const unused = tx.values<string>(
    `SELECT sha256 FROM contents UNION SELECT lower(hex(sha256)) FROM deltas
     EXCEPT SELECT sha256 FROM versions WHERE NOT forgotten
     EXCEPT SELECT sha256 FROM ${JOB_TEXTS} WHERE state != 'done'`,
  );
  dropTexts(tx, unused);
}

/**
 * Rewrites the file and empties its write-ahead log. `secure_delete` alone misses the copies that earlier page splits
 * and index merges left in free space. Returns false if a reader kept old pages alive.
 */
export function scrub(store: Store): boolean {
  store.connection.pragma(`busy_timeout = ${BUSY_TIMEOUT_MS}`);
  store.connection.exec(
    "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA temp_store = FILE; VACUUM; PRAGMA temp_store = MEMORY",
  );
  return store.flushWal("TRUNCATE");
}
