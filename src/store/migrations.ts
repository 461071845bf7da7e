import type { Connection } from "./database.js";
import { SCHEMA_1 } from "./schema-1.js";

/** "RCLL", in the file's header. */
const APPLICATION_ID = 0x52434c4c;

/** Entry n takes a database from format n to n + 1. A released entry never changes. */
const MIGRATIONS = [SCHEMA_1];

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

export function migrate(db: Connection): void {
  if (formatOf(db) === MIGRATIONS.length) return;
  db.transaction(() => {
    // Read again under the lock: another process may have migrated meanwhile.
    for (const migration of MIGRATIONS.slice(formatOf(db))) db.exec(migration);
    db.pragma(`application_id = ${APPLICATION_ID}`);
    db.pragma(`user_version = ${MIGRATIONS.length}`);
  }).immediate();
}
