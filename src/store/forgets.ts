import { isoTime } from "../platform/clock.js";
import type { FileRef } from "./note-ids.js";
import { insertRow, type Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

// What a forget leaves behind: a ban on each path of the note, and the hashes that were erased at each path. A forget
// is known by its time, which no other has, and which stays the same when a restore repeats it.

export interface Ban extends FileRef {
  forgottenAt: string;
  /** The forget's leaf. Missing if a restore repeated it, since a machine may then have the new log and not the news. */
  seq?: number;
}

export interface ErasedText extends FileRef {
  sha256: string;
  forgottenAt: string;
}

export interface Forgets {
  bans: Ban[];
  texts: ErasedText[];
}

const TIMES = "SELECT forgotten_at FROM bans UNION SELECT forgotten_at FROM erased_texts";

/** The time for a new forget, which is later than any other's even if the clock is not. */
export function newForgetTime(tx: Transaction): string {
  const last = tx.value<string>(`SELECT max(forgotten_at) FROM (${TIMES})`);
  return last && last >= tx.at ? isoTime(Date.parse(last) + 1) : tx.at;
}

export function findBan(db: Reader, { projectKey, filePath }: FileRef): Ban | undefined {
  return db.get("SELECT * FROM bans WHERE project_key = ? AND file_path = ?", projectKey, filePath);
}

export function bansOf(db: Reader, projectKey: string): Ban[] {
  return db.all("SELECT * FROM bans WHERE project_key = ?", projectKey);
}

/** A later ban that the path already has stays. Returns whether this one took effect. */
export function putBan(tx: Transaction, { projectKey, filePath, forgottenAt, seq }: Ban): boolean {
  const changed = tx.run(
    `INSERT INTO bans (project_key, file_path, forgotten_at, seq) VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
     SET forgotten_at = excluded.forgotten_at, seq = excluded.seq WHERE forgotten_at < excluded.forgotten_at`,
    ...[projectKey, filePath, forgottenAt, seq],
  );
  return changed > 0;
}

export function putErasedText(
  tx: Transaction,
  { sha256, projectKey, filePath, forgottenAt }: ErasedText,
): void {
  tx.run(
    `INSERT INTO erased_texts (sha256, project_key, file_path, forgotten_at) VALUES (?, ?, ?, ?)
     ON CONFLICT DO UPDATE SET forgotten_at = max(forgotten_at, excluded.forgotten_at)`,
    ...[sha256, projectKey, filePath, forgottenAt],
  );
}

/** Whether any forget has erased the text. It may have been written again since. */
export function wasErased(db: Reader, sha256: string): boolean {
  return db.value("SELECT 1 FROM erased_texts WHERE sha256 = ?", sha256) !== undefined;
}

/** Whether the text was erased at this very path, and has not been written there again. */
export function isErasedFrom(db: Reader, { projectKey, filePath }: FileRef, sha256: string): boolean {
  if (!wasErased(db, sha256)) return false;
  // After a restore from before the note existed, there is a record of the text but no version.
  const here = "sha256 = ? AND project_key = ? AND file_path = ?";
  const isErased = db.value(
    `SELECT coalesce(min(forgotten), (SELECT 1 FROM erased_texts WHERE ${here}))
     FROM versions INDEXED BY versions_by_text WHERE ${here} AND substr(sha256, 1, 8) = substr(?, 1, 8)`,
    ...[sha256, projectKey, filePath, sha256, projectKey, filePath, sha256],
  );
  return isErased === 1;
}

/** The forgets that a database has and a snapshot does not. */
export function forgetsSince(db: Reader, snapshot: Reader): Forgets {
  const known = snapshot.values(TIMES);
  const unknown = "WHERE forgotten_at NOT IN (SELECT value FROM json_each(?))";
  return {
    bans: db.all(`SELECT * FROM bans ${unknown}`, known),
    texts: db.all(`SELECT * FROM erased_texts ${unknown}`, known),
  };
}

/**
 * For a project's rename. The old key keeps its records, in case it is used again. Those that an earlier project left
 * under the new key must not touch this one, so they lose their key.
 */
export function copyForgets(tx: Transaction, from: string, to: string): void {
  for (const table of ["bans", "erased_texts"]) {
    tx.run(`UPDATE OR REPLACE ${table} SET project_key = '' WHERE project_key = ?`, to);
    for (const row of tx.all<FileRef>(`SELECT * FROM ${table} WHERE project_key = ?`, from))
      insertRow(tx, table, { ...row, projectKey: to });
  }
}
