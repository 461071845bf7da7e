import { closeSync, existsSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import Database from "better-sqlite3";
import { MIGRATIONS } from "./migrations/index.js";
import { type Connection, createSql, type Reader } from "./sql.js";

/** How long to wait for another process's lock before giving up. */
export const BUSY_TIMEOUT_MS = 5000;

/** A long read makes the write-ahead log grow. Once it is over, the file is cut back to this size. */
export const MAX_IDLE_WAL_BYTES = 32 * 1024 * 1024;

/** "RCLL", in the file's header. */
const APPLICATION_ID = 0x52434c4c;

export const IN_MEMORY = ":memory:";

export interface OpenOptions {
  /** Whether an older format is migrated, or refused. The server's own needs its lock held and a snapshot taken. */
  upgrades?: boolean;
  /** Is told of each format as the migration to it begins. */
  onMigration?(format: number): void;
}

/** Opens or creates the database at its newest schema, with every commit synced. Throws rather than settle for less. */
export function openDatabase(path: string, { upgrades = true, onMigration }: OpenOptions = {}): Connection {
  if (path !== IN_MEMORY && !existsSync(path)) {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    // SQLite gives its side files the mode of this one.
    closeSync(openSync(path, "a", 0o600));
  }
  const db = new Database(path, { timeout: BUSY_TIMEOUT_MS });
  try {
    if (existsSync(`${path}-wal`)) checkFormatReadOnly(path);
    // Before the switch to a write-ahead log, which would already change a file that is not ours.
    checkFormat(db);
    // Lets packing give pages back to the disk. It takes effect only before the first table, or with a VACUUM.
    if (formatOf(db) === 0) db.pragma("auto_vacuum = INCREMENTAL");
    else if (isOutdated(db) && !upgrades) throw new Error("it has an older format; try again to upgrade it");
    if (path !== IN_MEMORY && db.pragma("journal_mode = WAL", { simple: true }) !== "wal") {
      throw new Error("SQLite cannot keep a write-ahead log here; put the database on a local disk");
    }
    db.pragma("synchronous = FULL");
    db.pragma("fullfsync = ON");
    db.pragma(`journal_size_limit = ${MAX_IDLE_WAL_BYTES}`);
    // Four times the default, so that an index page that many commits touch is copied to the database less often.
    db.pragma("wal_autocheckpoint = 4000");
    migrate(db, onMigration);
    // Savepoints would otherwise copy note text into temporary files. Not before a migration, which sorts whole tables.
    db.pragma("temp_store = MEMORY");
    return db;
  } catch (cause) {
    db.close();
    throw new Error(`cannot open ${path}: ${cause instanceof Error ? cause.message : cause}`, { cause });
  }
}

/** Closing a writable connection flushes the write-ahead log, which would change a file that we then refuse. */
function checkFormatReadOnly(path: string): void {
  const db = new Database(path, { readonly: true, timeout: BUSY_TIMEOUT_MS });
  try {
    checkFormat(db);
  } finally {
    db.close();
  }
}

/** SQLite's result code, if `error` came from it. */
export function sqliteCode(error: unknown): string | undefined {
  return error instanceof Database.SqliteError ? error.code : undefined;
}

/** Runs `read` on a database or a snapshot as of one moment, without changing it. Throws unless it is one of ours. */
export async function readDatabase<T>(
  path: string,
  read: (db: Reader, connection: Connection) => T | Promise<T>,
): Promise<T> {
  if (!existsSync(path)) throw new Error(`${path} does not exist; check the path`);
  const connection = new Database(path, { readonly: true, timeout: BUSY_TIMEOUT_MS });
  try {
    connection.exec("BEGIN");
    checkFormat(connection);
    if (formatOf(connection) === 0) throw new Error(`${path} is empty`);
    return await read(createSql(connection), connection);
  } finally {
    connection.close();
  }
}

const formatOf = (db: Connection) => Number(db.pragma("user_version", { simple: true }));

/** Throws, having changed nothing, unless the database is empty or one that this version can open. */
function checkFormat(db: Connection): void {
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

/** One transaction, so a kill at any point leaves the format that was there, which its own release still opens. */
function migrate(db: Connection, onMigration: OpenOptions["onMigration"]): void {
  if (!isOutdated(db)) return;
  db.transaction(() => {
    // Read again under the lock: another process may have migrated meanwhile.
    const from = formatOf(db);
    for (const [at, migration] of MIGRATIONS.slice(from).entries()) {
      onMigration?.(from + at + 1);
      db.exec(migration);
    }
    db.pragma(`application_id = ${APPLICATION_ID}`);
    db.pragma(`user_version = ${MIGRATIONS.length}`);
  }).immediate();
}
