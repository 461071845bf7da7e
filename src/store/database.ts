import { closeSync, existsSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import Database from "better-sqlite3";
import { checkFormat, migrate } from "./migrations.js";

export type Connection = Database.Database;

/** How long to wait for another process's lock before giving up. */
export const BUSY_TIMEOUT_MS = 5000;

/** A long read makes the write-ahead log grow. Once it is over, the file is cut back to this size. */
export const MAX_IDLE_WAL_BYTES = 32 * 1024 * 1024;

export const IN_MEMORY = ":memory:";

/** Opens or creates the database at its newest schema, with every commit synced. Throws rather than settle for less. */
export function openDatabase(path: string): Connection {
  if (path !== IN_MEMORY && !existsSync(path)) {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    // SQLite gives its side files the mode of this one.
    closeSync(openSync(path, "a", 0o600));
  }
  const db = new Database(path, { timeout: BUSY_TIMEOUT_MS });
  try {
    if (existsSync(`${path}-wal`)) checkFormatReadOnly(path);
    // First, because switching the journal already changes the file.
    checkFormat(db);
    if (path !== IN_MEMORY && db.pragma("journal_mode = WAL", { simple: true }) !== "wal") {
      throw new Error("SQLite cannot keep a write-ahead log here; put the database on a local disk");
    }
    db.pragma("synchronous = FULL");
    db.pragma("fullfsync = ON");
    db.pragma(`journal_size_limit = ${MAX_IDLE_WAL_BYTES}`);
    // Four times the default, so that an index page that many commits touch is copied to the database less often.
    db.pragma("wal_autocheckpoint = 4000");
    // Savepoints would otherwise copy note text into temporary files.
    db.pragma("temp_store = MEMORY");
    migrate(db);
    return db;
  } catch (cause) {
    db.close();
    throw new Error(`cannot open ${path}: ${cause instanceof Error ? cause.message : cause}`, { cause });
  }
}

/** A connection that may write would fold the write-ahead log into the file as it closes, even after a refusal. */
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
