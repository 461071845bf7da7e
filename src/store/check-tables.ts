import type { CredentialFacts, Ledger } from "../audit/ledger.js";
import { sha256 } from "../protocol/sha256.js";
import { type CredentialRow, leafLimits } from "./credentials.js";
import type { JobRow } from "./jobs.js";
import { columnName, type Reader } from "./sql.js";

type Facts = Record<string, unknown>;
type Row = Facts & { id: string };

/** Yields each way in which the tables differ from what the log says that they hold. */
export function* compareWithLog(db: Reader, ledger: Ledger): Iterable<string> {
  yield* compareNotes(db, ledger);
  yield* checkHistory(db, ledger);
  yield* checkContents(db, ledger);
  yield* compareJobs(db, ledger);

  const credentials: [string, string, Map<string, CredentialFacts>][] = [
    ["device", "name, scope, public_key, ephemeral, authkey_id", ledger.devices],
    ["authkey", "tag, ephemeral, max_devices", ledger.authkeys],
    ["token", "name, scope, expires_at", ledger.tokens],
  ];
  for (const [noun, columns, logged] of credentials) {
    const rows = db
      .all<Omit<CredentialRow, "createdAt">>(`SELECT id, limits, revoked_at, ${columns} FROM ${noun}s`)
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
  yield* compare("passkey", db.each("SELECT id, name FROM passkeys"), ledger.passkeys);
  const retired = db.each<Row>("SELECT project_key AS id, renamed_to FROM retired_projects");
  yield* compare("retired project", retired, ledger.retiredProjects);
}

/** Holds every column that `rows` has to the logged fact of the same name. */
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
  const stored = db.all<{ key: string }>(
    "SELECT project_key AS key FROM files UNION SELECT project_key FROM project_remotes",
  );
  for (const key of new Set([...stored.map(({ key }) => key), ...ledger.projects.keys()])) {
    const { files, remotes } = ledger.project(key);
    const notes = "SELECT file_path AS id, deleted, iif(deleted, NULL, sha256) AS sha256, seq FROM files";
    yield* compare(`${key}: note`, db.each(`${notes} WHERE project_key = ?`, key), files);
    yield* compare(
      `${key}: remote`,
      db.each("SELECT remote AS id FROM project_remotes WHERE project_key = ?", key),
      new Map([...remotes].map((remote) => [remote, {}])),
    );
  }
}

/** The log has no hash of a `sent` version, which never was the file. */
const HISTORY = `
  SELECT file_path AS path, count(*) AS kept, count(*) FILTER (WHERE iif(kind = 'delete',
      CAST(leaf AS TEXT) ->> '$.subject.deleted',
      CAST(leaf AS TEXT) ->> '$.subject.stored_sha256' = sha256)) AS logged
  FROM versions LEFT JOIN audit_log USING (seq) WHERE project_key = ? AND kind != 'sent' GROUP BY file_path`;

function* checkHistory(db: Reader, ledger: Ledger): Iterable<string> {
  for (const [key, { files }] of ledger.projects) {
    const rows = db.all<{ path: string; kept: number; logged: number }>(HISTORY, key);
    const histories = new Map(rows.map((row) => [row.path, row]));
    for (const [path, { versions, broughtIn }] of files) {
      const { kept = 0, logged = 0 } = histories.get(path) ?? {};
      if (logged < versions)
        yield `${key}: note ${path} has ${logged} of the ${versions} versions in the log`;
      if (kept > logged && !broughtIn) yield `${key}: note ${path} has a version that is not in the log`;
    }
  }
}

/** Each text that something needs, and what needs it. */
const USES = `
  SELECT sha256, project_key || ': note ' || file_path AS user FROM files WHERE NOT deleted
  UNION ALL SELECT sha256, project_key || ': note ' || file_path FROM versions WHERE kind != 'delete'
  UNION ALL SELECT stored ->> 'sha256', 'job ' || id FROM jobs WHERE state != 'done'
  UNION ALL SELECT incoming ->> 'sha256', 'job ' || id FROM jobs WHERE state != 'done'`;

function* checkContents(db: Reader, { forgotten }: Ledger): Iterable<string> {
  for (const { sha256: hash, bytes } of db.each<{ sha256: string; bytes?: Buffer }>(
    "SELECT sha256, CAST(content AS BLOB) AS bytes FROM contents",
  )) {
    if (forgotten.has(hash) ? !bytes : bytes && sha256(bytes) === hash) continue;
    const user = db.value<string>(`SELECT user FROM (${USES}) WHERE sha256 = ?`, hash) ?? "the database";
    const fault = !bytes
      ? "erased without a leaf"
      : forgotten.has(hash)
        ? "forgotten, yet is kept"
        : "altered";
    yield `${user} has a text that was ${fault} (${hash})`;
  }
  for (const { user, sha256 } of db.each<Facts>(
    `SELECT DISTINCT * FROM (${USES}) WHERE sha256 NOT IN (SELECT sha256 FROM contents)`,
  )) {
    yield `${user} lacks a text (${sha256})`;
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
    rows.push({
      id,
      state,
      projectKey,
      filePath,
      attempt,
      holder,
      texts: logged && { before: job.stored.sha256, after },
    });
  }
  yield* compare("job", rows, jobs);
}
