import { leafHash } from "../audit/hash.js";
import { Ledger } from "../audit/ledger.js";
import { readLeaf } from "../audit/read-leaf.js";
import { MerkleTree, TILE_LEAVES } from "../audit/tree.js";
import { type TreeHead, Verifier } from "../audit/verifier.js";
import { must, Violation } from "../audit/violation.js";
import { compareWithLog } from "./check-tables.js";
import { sqliteCode } from "./database.js";
import type { Reader } from "./sql.js";

/** Past this many, the rest would only bury the first. */
export const MAX_PROBLEMS = 100;

export interface CheckReport {
  /** Missing when the log could not be read to its end. */
  log?: TreeHead & { signatures: number };
  /** Each names what is wrong, and holds no note text. None means that the database is sound. */
  problems: string[];
}

export interface CheckOptions {
  /** Checkpoints from elsewhere, which the log must extend. */
  checkpoints?: TreeHead[];
  onProgress?(done: number, total: number): void;
}

/** Checks the file, then the log, then the tables against the log. `db` must show one moment throughout. */
export function checkDatabase(db: Reader, options: CheckOptions = {}): CheckReport {
  const report: CheckReport = { problems: [] };
  try {
    const verdicts = db.all<{ integrityCheck: string }>(`PRAGMA integrity_check(${MAX_PROBLEMS})`);
    const damage = verdicts.map((row) => row.integrityCheck).filter((verdict) => verdict !== "ok");
    if (damage.length > 0) return { problems: damage.map((verdict) => `SQLite: ${verdict}`) };

    const ledger = new Ledger({ keepsProjects: true });
    addCredentialsOlderThanLog(db, ledger);
    report.log = replayLog(db, ledger, options);
    for (const problem of compareWithLog(db, ledger))
      if (report.problems.push(problem) === MAX_PROBLEMS) break;
  } catch (error) {
    if (error instanceof Violation) report.problems.push(`audit log: ${error.message}`);
    else if (/^SQLITE_(CORRUPT|ERROR)/.test(sqliteCode(error) ?? ""))
      report.problems.push(`SQLite: ${error}`);
    else if (error instanceof SyntaxError) report.problems.push("a column that should hold JSON does not");
    else throw error;
  }
  return report;
}

function replayLog(db: Reader, ledger: Ledger, { checkpoints, onProgress }: CheckOptions) {
  const total = db.value<number>("SELECT count(*) FROM audit_log") ?? 0;
  const verifier = new Verifier(checkpoints, ledger);
  let tile = new MerkleTree();
  for (const row of db.each<{ seq: number; leaf: Buffer; leafHash: Buffer }>(
    "SELECT seq, CAST(leaf AS BLOB) AS leaf, CAST(leaf_hash AS BLOB) AS leaf_hash FROM audit_log ORDER BY seq",
  )) {
    if (row.seq !== verifier.size) throw new Violation("it is missing", verifier.size);
    if (!leafHash(row.leaf).equals(row.leafHash))
      throw new Violation("it does not have its stored hash", row.seq);
    verifier.add(row.leaf);

    // The server builds its tree from these, so a wrong one would have it sign a root of some other log.
    tile.append(row.leafHash);
    if (tile.size === TILE_LEAVES) {
      const index = verifier.size / TILE_LEAVES - 1;
      const differs = db.value(
        "SELECT 1 FROM audit_tiles WHERE tile = ? AND hashes != ?",
        index,
        tile.tile(0),
      );
      must(
        !differs,
        `leaves ${index * TILE_LEAVES} to ${row.seq} do not have the hashes in their saved tile`,
      );
      tile = new MerkleTree();
    }
    onProgress?.(verifier.size, total);
  }
  const tiled = (db.value<number>("SELECT max(tile) + 1 FROM audit_tiles") ?? 0) * TILE_LEAVES;
  must(tiled <= total, `it is cut off: it has ${total} leaves, but its saved tiles cover ${tiled}`);
  return verifier.finish();
}

/**
 * An imported log may have begun after some of its devices and authkeys were made, so it has leaves by them but none
 * that introduces them. This adds them to the ledger up front, as the import recorded them, so those leaves verify.
 */
function addCredentialsOlderThanLog(db: Reader, ledger: Ledger): void {
  for (const row of db.each<{ leaf: Buffer }>(
    `WITH introductions AS MATERIALIZED (
       SELECT leaf, CAST(leaf AS TEXT) ->> 'action' AS action,
         coalesce(CAST(leaf AS TEXT) ->> '$.subject.device_id', CAST(leaf AS TEXT) ->> '$.subject.authkey_id') AS id
       FROM audit_log
       WHERE json_valid(CAST(leaf AS TEXT))
         AND action IN ('approve', 'enroll', 'authkey_create', 'device_import', 'authkey_import'))
     SELECT CAST(leaf AS BLOB) AS leaf FROM introductions GROUP BY id HAVING count(*) = 1 AND action GLOB '*_import'`,
  )) {
    const { leaf, rule } = readLeaf(row.leaf);
    // It was live when it wrote those leaves, even if it had been revoked by the time of the import.
    rule.replay?.(ledger, { ...leaf.subject, revoked: false }, leaf);
  }
}
