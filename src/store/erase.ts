import { EMPTY_SHA256 } from "../protocol/sha256.js";
import { BUSY_TIMEOUT_MS } from "./database.js";
import { dropTexts } from "./deltas.js";
import type { JobRow } from "./jobs.js";
import { catchUpIndex } from "./search-index.js";
import type { Reader } from "./sql.js";
import type { Store } from "./store.js";
import type { Transaction } from "./transaction.js";
import type { FileRef } from "./versions.js";

const HASHES = "(SELECT value FROM json_each(?))";

/** Every text that a job refers to, with the job. */
const JOB_TEXTS = `(
  SELECT jobs.id, state, project_key, file_path, value AS sha256
  FROM jobs, json_each(
    json_array(base_sha256, flagged_sha256, stored ->> 'sha256', incoming ->> 'sha256', result ->> 'sha256'))
  WHERE value IS NOT NULL)`;

/** The hashes of every text that a note has had, in its history or in a merge. The empty text is left out. */
export function textsOf(db: Reader, { projectKey, filePath }: FileRef): string[] {
  const ofNote = "WHERE project_key = ? AND file_path = ?";
  return db
    .values<string>(
      `SELECT sha256 FROM versions ${ofNote} UNION SELECT sha256 FROM ${JOB_TEXTS} ${ofNote}`,
      ...[projectKey, filePath, projectKey, filePath],
    )
    .filter((sha256) => sha256 !== "" && sha256 !== EMPTY_SHA256);
}

/** Where other notes have, or had, one of these texts. A text is stored once, so erasing it erases it there too. */
export function copiesOf(db: Reader, note: FileRef, hashes: string[]): (FileRef & { sha256: string })[] {
  return db.all(
    `SELECT DISTINCT project_key, file_path, sha256 FROM versions
     WHERE sha256 IN ${HASHES} AND sha256 NOT IN (SELECT sha256 FROM contents WHERE content IS NULL) AND (project_key, file_path) != (?, ?) ORDER BY 1, 2`,
    ...[hashes, note.projectKey, note.filePath],
  );
}

/** `db` may be a snapshot of any format. */
export function holdsAnyText(db: Reader, hashes: string[]): boolean {
  if (db.value(`SELECT 1 FROM contents WHERE sha256 IN ${HASHES} AND content IS NOT NULL`, hashes))
    return true;
  if (!db.value("SELECT 1 FROM sqlite_schema WHERE name = 'deltas'")) return false;
  return (
    db.value("SELECT 1 FROM deltas WHERE sha256 IN (SELECT unhex(value) FROM json_each(?))", hashes) === 1
  );
}

export function jobsUsing(db: Reader, hashes: string[]): JobRow[] {
  return db.all(
    `SELECT * FROM jobs WHERE id IN (SELECT id FROM ${JOB_TEXTS} WHERE sha256 IN ${HASHES})`,
    hashes,
  );
}

/** The notes whose current text is one of these. */
export function filesHolding(db: Reader, hashes: string[]): FileRef[] {
  return db.all(`SELECT project_key, file_path FROM files WHERE NOT deleted AND sha256 IN ${HASHES}`, hashes);
}

/** Takes texts out of the tables and the search index, and keeps their hashes. No live note may hold one. */
export function eraseContents(tx: Transaction, hashes: string[]): void {
  dropTexts(tx, hashes);
  for (const sha256 of hashes) tx.run("INSERT INTO contents (sha256) VALUES (?)", sha256);
  dropUnusedContents(tx);
  catchUpIndex(tx);
  // Until its segments are merged, the index keeps the words of deleted rows.
  tx.run("INSERT INTO search_index (search_index) VALUES ('optimize')");
}

/** Drops the texts that no version and no unfinished job needs. Forgotten hashes stay. */
export function dropUnusedContents(tx: Transaction): void {
  const unused = tx.values<string>(
    `SELECT sha256 FROM contents WHERE content IS NOT NULL UNION SELECT lower(hex(sha256)) FROM deltas
     EXCEPT SELECT sha256 FROM versions EXCEPT SELECT sha256 FROM ${JOB_TEXTS} WHERE state != 'done'`,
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
