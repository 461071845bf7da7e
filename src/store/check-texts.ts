import type { Ledger } from "../audit/ledger.js";
import { sha256 } from "../protocol/sha256.js";
import { sqliteCode } from "./database.js";
import { readPacked } from "./deltas.js";
import type { Reader } from "./sql.js";

/** Each text that something needs, and what needs it. */
const USES = `
  SELECT sha256, project_key || ': note ' || file_path AS user FROM files WHERE NOT deleted
  UNION ALL SELECT sha256, project_key || ': note ' || file_path FROM versions WHERE kind != 'delete'
  UNION ALL SELECT stored ->> 'sha256', 'job ' || id FROM jobs WHERE state != 'done'
  UNION ALL SELECT incoming ->> 'sha256', 'job ' || id FROM jobs WHERE state != 'done'`;

/** Yields each text that is missing, does not have its hash, or is not forgotten as the log says. */
export function* checkTexts(db: Reader, { forgotten }: Ledger): Iterable<string> {
  function problem(hash: string, fault: string): string {
    const user = db.value<string>(`SELECT user FROM (${USES}) WHERE sha256 = ?`, hash) ?? "the database";
    return `${user} has a text that was ${fault} (${hash})`;
  }

  for (const { sha256: hash, bytes } of db.each<{ sha256: string; bytes?: Buffer }>(
    "SELECT sha256, CAST(content AS BLOB) AS bytes FROM contents",
  )) {
    if (forgotten.has(hash) ? !bytes : bytes && sha256(bytes) === hash) continue;
    yield problem(
      hash,
      !bytes ? "erased without a leaf" : forgotten.has(hash) ? "forgotten, yet is kept" : "altered",
    );
  }
  for (const hash of damagedDeltas(db)) yield problem(hash, "altered");
  for (const { user, sha256 } of db.each<{ user: string; sha256: string }>(
    `SELECT DISTINCT * FROM (${USES})
     WHERE sha256 NOT IN (SELECT sha256 FROM contents) AND unhex(sha256) NOT IN (SELECT sha256 FROM deltas)`,
  )) {
    yield `${user} lacks a text (${sha256})`;
  }
}

/** Goes through each note from its newest text back, so that a delta's base is usually the text that was just read. */
function* damagedDeltas(db: Reader): Iterable<string> {
  let known = new Map<string, Buffer>();
  for (const { hash } of db.each<{ hash: string }>(
    `SELECT lower(hex(deltas.sha256)) AS hash FROM deltas
     ORDER BY (SELECT note_id FROM versions
       WHERE substr(versions.sha256, 1, 8) = substr(lower(hex(deltas.sha256)), 1, 8)), rowid DESC`,
  )) {
    try {
      const text = readPacked(db, hash, known);
      if (text) known = new Map([[hash, text]]);
    } catch (error) {
      if (sqliteCode(error)) throw error;
      yield hash;
    }
  }
}
