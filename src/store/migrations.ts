import type { Connection } from "./database.js";
import { SCHEMA_1 } from "./schema-1.js";

/** "RCLL", in the file's header. */
const APPLICATION_ID = 0x52434c4c;

/** Stale pushes are merged at once, and jobs are for clashes. `notes/hidden-edits.ts` brings older jobs up to date. */
const SCHEMA_2 = `
ALTER TABLE jobs ADD COLUMN flagged_sha256 TEXT; -- NULL in a job that hid its edit
DROP INDEX one_open_job_per_file;
CREATE INDEX open_jobs_by_file ON jobs (project_key, file_path) WHERE state IN ('queued', 'leased');
INSERT INTO settings (name, value) SELECT 'first_leaf_of_format_2', coalesce(max(seq) + 1, 0) FROM audit_log;
`;

/** Entry n takes a database from format n to n + 1. A released entry never changes. */
const MIGRATIONS = [SCHEMA_1, SCHEMA_2];

const formatOf = (db: Connection) => Number(db.pragma("user_version", { simple: true }));

/** Throws, having changed nothing, unless the database is empty or one that this version can open. */
export function checkFormat(db: Connection): void {
  if (db.pragma("application_id", { simple: true }) !== APPLICATION_ID) {
    const tables = db.prepare("SELECT name FROM sqlite_schema").pluck().all();
    if (tables.includes("memory_files")) {
      throw new Error(
        `it is a pimlabs/recall database; point RECALL_DB_PATH at a new file and run: recall-server import ${db.name}`,
      );
    }
    if (tables.length > 0) throw new Error("it is not a Recall database; check RECALL_DB_PATH");
  }
  if (formatOf(db) > MIGRATIONS.length) {
    throw new Error(
      `it has format ${formatOf(db)}, and this version reads up to ${MIGRATIONS.length}; upgrade Recall`,
    );
  }
}

/** Whether opening the database would migrate it from an older format. */
export function isOutdated(db: Connection): boolean {
  return formatOf(db) < MIGRATIONS.length;
}

export function migrate(db: Connection): void {
  if (!isOutdated(db)) return;
  db.transaction(() => {
    // Read again under the lock: another process may have migrated meanwhile.
    for (const migration of MIGRATIONS.slice(formatOf(db))) db.exec(migration);
    db.pragma(`application_id = ${APPLICATION_ID}`);
    db.pragma(`user_version = ${MIGRATIONS.length}`);
  }).immediate();
}
