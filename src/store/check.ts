import { type CredentialFacts, Ledger } from "../audit/ledger.js";
import { leafHash, MerkleTree, TILE_LEAVES } from "../audit/tree.js";
import { readLeaf, type TreeHead, Verifier, type VerifyOptions } from "../audit/verifier.js";
import { must, Violation } from "../audit/violation.js";
import type { LeafRow } from "./audit-log.js";
import { checkTexts } from "./check-texts.js";
import { type CredentialRow, leafLimits } from "./credentials.js";
import { sqliteCode } from "./database.js";
import type { JobRow } from "./jobs.js";
import { isLogIndexSound } from "./log-index.js";
import type { PersonRow } from "./people.js";
import { columnName, type Reader } from "./sql.js";

/** Past this many, the rest would only bury the first. */
export const MAX_PROBLEMS = 100;

type Facts = Record<string, unknown>;
type Row = Facts & { id: string };

export interface CheckReport {
  /** Missing when the log could not be read to its end. */
  log?: TreeHead & { signatures: number };
  /** Each names what is wrong, and holds no note text. None means that the database is sound. */
  problems: string[];
}

/** Checks the file, then the log, then the tables against the log. `db` must show one moment throughout. */
export function checkDatabase(db: Reader, options: VerifyOptions = {}): CheckReport {
  const report: CheckReport = { problems: [] };
  try {
    const damage = db
      .values<string>(`PRAGMA integrity_check(${MAX_PROBLEMS})`)
      .filter((verdict) => verdict !== "ok");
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

function replayLog(db: Reader, ledger: Ledger, { checkpoints, onProgress }: VerifyOptions) {
  const total = db.value<number>("SELECT count(*) FROM audit_log") ?? 0;
  const verifier = new Verifier(checkpoints, ledger);
  let tile = new MerkleTree();
  for (const row of db.each<LeafRow>(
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

/** Yields each way in which the tables differ from what the log says that they hold. */
function* compareWithLog(db: Reader, ledger: Ledger): Iterable<string> {
  yield* compareNotes(db, ledger);
  yield* checkHistory(db, ledger);
  yield* checkTexts(db, ledger);
  yield* compareJobs(db, ledger);
  if (!isLogIndexSound(db)) yield "the log's index differs from the log, so a filter may miss leaves";

  const credentials: [string, string, Map<string, CredentialFacts>][] = [
    ["device", "name, scope, public_key, ephemeral, authkey_id", ledger.devices],
    ["authkey", "tag, ephemeral, max_devices", ledger.authkeys],
    ["token", "name, scope, expires_at", ledger.tokens],
  ];
  for (const [noun, columns, logged] of credentials) {
    const rows = db
      .all<Omit<CredentialRow, "createdAt">>(
        `SELECT id, person, limits, revoked_at, ${columns} FROM ${noun}s`,
      )
      .map(({ limits, revokedAt, ...row }) => ({
        ...row,
        limits: leafLimits(limits),
        revoked: Boolean(revokedAt),
      }));
    yield* compare(
      noun,
      rows,
      new Map([...logged].map(([id, facts]) => [id, { ...facts, revoked: !!facts.revoked }])),
    );
  }
  const people = db.all<PersonRow>("SELECT * FROM people").map(({ name, grant, joinedAt, removedAt }) => ({
    id: name,
    grant,
    joined: Boolean(joinedAt),
    removed: Boolean(removedAt),
  }));
  yield* compare("person", people, ledger.people);
  const shared = db.each<Row>("SELECT pattern AS id FROM shared_patterns");
  yield* compare("shared pattern", shared, new Map([...ledger.sharedPatterns].map((id) => [id, {}])));
  yield* compare("passkey", db.each("SELECT id, name FROM passkeys"), ledger.passkeys);
  const retired = db.each<Row>("SELECT project_key AS id, renamed_to FROM retired_projects");
  yield* compare("retired project", retired, ledger.retiredProjects);
}

/** Compares each column of `rows` with the logged fact of the same name. */
function* compare(noun: string, rows: Iterable<Row>, logged: Map<string, object>): Iterable<string> {
  const unseen = new Set(logged.keys());
  for (const { id, ...row } of rows) {
    if (!unseen.delete(id)) {
      yield `${noun} ${id} is in the database, but not in the log`;
      continue;
    }
    const facts: Facts = { ...logged.get(id) };
    for (const [key, value] of Object.entries(row)) {
      const [has, should] = [value, facts[key]].map((fact) => JSON.stringify(fact) ?? "none");
      if (has !== should) yield `${noun} ${id} has ${columnName(key)} ${has}, but the log says ${should}`;
    }
  }
  for (const id of unseen) yield `${noun} ${id} is in the log, but not in the database`;
}

function* compareNotes(db: Reader, ledger: Ledger): Iterable<string> {
  const stored = db.values<string>(
    "SELECT project_key FROM files UNION SELECT project_key FROM project_remotes UNION SELECT project_key FROM project_roots",
  );
  for (const key of new Set([...stored, ...ledger.projects.keys()])) {
    const { files, remotes } = ledger.project(key);
    const notes = "SELECT file_path AS id, deleted, iif(deleted, NULL, sha256) AS sha256, seq FROM files";
    yield* compare(`${key}: note`, db.each(`${notes} WHERE project_key = ?`, key), files);
    yield* compare(
      `${key}: remote`,
      db.each(
        `SELECT iif(remote_host = '', '', remote_host || ':') || remote AS id FROM project_remotes WHERE project_key = ?
         UNION SELECT 'root commit ' || sha256 FROM project_roots WHERE project_key = ?`,
        ...[key, key],
      ),
      new Map([...remotes].map((remote) => [remote, {}])),
    );
  }
}

/** A `sent` version never was the current file, so no leaf has its hash, and it is left out. */
const HISTORY = `
  SELECT file_path AS path, count(*) AS kept, count(*) FILTER (WHERE iif(kind = 'delete',
      CAST(leaf AS TEXT) ->> '$.subject.deleted',
      CAST(leaf AS TEXT) ->> '$.subject.stored_sha256' = sha256)) AS logged
  FROM versions LEFT JOIN audit_log USING (seq) WHERE project_key = ? AND kind != 'sent' GROUP BY file_path`;

function* checkHistory(db: Reader, ledger: Ledger): Iterable<string> {
  for (const [key, { files }] of ledger.projects) {
    const rows = db.all<{ path: string; kept: number; logged: number }>(HISTORY, key);
    const histories = new Map(rows.map((row) => [row.path, row]));
    for (const [path, { versions, hasOutsideHistory }] of files) {
      const { kept = 0, logged = 0 } = histories.get(path) ?? {};
      if (logged < versions)
        yield `${key}: note ${path} has ${logged} of the ${versions} versions in the log`;
      if (kept > logged && !hasOutsideHistory)
        yield `${key}: note ${path} has a version that is not in the log`;
    }
  }
}

function* compareJobs(db: Reader, { jobs, ended }: Ledger): Iterable<string> {
  const rows: Row[] = [];
  for (const job of db.each<JobRow>("SELECT * FROM jobs")) {
    const { id, state, projectKey, filePath, attempt, holder } = job;
    // A job that is done is only a record, which the server prunes without a leaf.
    if (ended.has(id)) {
      if (state !== "done") yield `job ${id} is not done, but the log says that it is`;
      continue;
    }
    const logged = jobs.get(id)?.texts;
    // In format 1, the push that queued a job was stored as sent, and not as the flagged text.
    const after = logged?.after === job.incoming.sha256 ? logged.after : job.flaggedSha256;
    const texts = logged && { before: job.stored.sha256, after };
    rows.push({ id, state, projectKey, filePath, attempt, holder, texts });
  }
  yield* compare("job", rows, jobs);
}
