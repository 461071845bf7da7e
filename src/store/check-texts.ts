import type { Ledger } from "../audit/ledger.js";
import { sha256 } from "../protocol/sha256.js";
import { hasContent } from "./contents.js";
import { sqliteCode } from "./database.js";
import { readPacked, readWhole } from "./deltas.js";
import type { Reader } from "./sql.js";
import type { VersionRow } from "./versions.js";

/** Each text that something needs, and what needs it. */
const USES = `
  SELECT sha256, project_key || ': note ' || file_path AS user FROM files WHERE NOT deleted
  UNION ALL SELECT sha256, project_key || ': note ' || file_path FROM versions WHERE kind != 'delete' AND NOT forgotten
  UNION ALL SELECT stored ->> 'sha256', 'job ' || id FROM jobs WHERE state != 'done'
  UNION ALL SELECT incoming ->> 'sha256', 'job ' || id FROM jobs WHERE state != 'done'`;

/** Yields each text that is missing, does not have its hash, or is not forgotten as the log says. */
export function* checkTexts(db: Reader, { forgotten }: Ledger): Iterable<string> {
  function problem(hash: string, fault: string): string {
    const user = db.value<string>(`SELECT user FROM (${USES}) WHERE sha256 = ?`, hash) ?? "the database";
    return `${user} has a text that was ${fault} (${hash})`;
  }

  for (const hash of db.values<string>("SELECT sha256 FROM contents")) {
    const text = unlessDamaged(() => readWhole(db, hash));
    if (text === undefined) yield problem(hash, "erased without a leaf");
    else if (text === DAMAGED || sha256(text) !== hash) yield problem(hash, "altered");
  }
  for (const hash of damagedDeltas(db)) yield problem(hash, "altered");
  for (const [hash, fault] of wronglyErased(db, forgotten)) yield problem(hash, fault);
  for (const { user, sha256 } of db.each<{ user: string; sha256: string }>(
    `SELECT DISTINCT * FROM (${USES})
     WHERE sha256 NOT IN (SELECT sha256 FROM contents) AND unhex(sha256) NOT IN (SELECT sha256 FROM deltas)`,
  )) {
    yield `${user} lacks a text (${sha256})`;
  }
}

/** A forget marks every version before it that has one of its hashes. Only a later version may have that text again. */
function* wronglyErased(db: Reader, erasedBy: Ledger["forgotten"]): Iterable<[hash: string, fault: string]> {
  const writtenAgain = new Set<string>();
  for (const { sha256, seq, forgotten } of db.each<VersionRow>(
    "SELECT sha256, seq, forgotten FROM versions WHERE forgotten OR sha256 IN (SELECT value FROM json_each(?))",
    [...erasedBy.keys()],
  )) {
    const forgetSeq = erasedBy.get(sha256);
    if (forgetSeq === undefined) yield [sha256, "erased without a leaf"];
    else if (!forgotten && seq > forgetSeq) writtenAgain.add(sha256);
    else if (!forgotten) yield [sha256, "forgotten, yet is kept"];
  }
  for (const hash of erasedBy.keys()) {
    if (!writtenAgain.has(hash) && hasContent(db, hash)) yield [hash, "forgotten, yet is kept"];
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
    const text = unlessDamaged(() => readPacked(db, hash, known));
    if (text === DAMAGED) yield hash;
    else if (text) known = new Map([[hash, text]]);
  }
}

const DAMAGED = "damaged";

function unlessDamaged(read: () => Buffer | undefined): Buffer | undefined | typeof DAMAGED {
  try {
    return read();
  } catch (error) {
    if (sqliteCode(error)) throw error;
    return DAMAGED;
  }
}
