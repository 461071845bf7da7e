import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import Database from "better-sqlite3";
import { IN_MEMORY, sqliteCode } from "./database.js";

/**
 * Takes the lock that a server, a restore or an import holds on a database, and returns its release. It is SQLite's
 * own lock on an empty file, which the system drops when its process dies, so it is never stale.
 */
export function takeServerLock(dbPath: string): () => void {
  if (dbPath === IN_MEMORY) return () => {};
  mkdirSync(dirname(dbPath), { recursive: true, mode: 0o700 });
  const lock = new Database(`${followLinks(dbPath)}-lock`, { timeout: 0 });
  try {
    lock.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
  } catch (cause) {
    lock.close();
    if (sqliteCode(cause) !== "SQLITE_BUSY") throw cause;
    throw new Error(`another recall-server is using ${dbPath}; stop it first`, { cause });
  }
  return () => lock.close();
}

/** Where a database really is, which is where SQLite keeps its side files. */
export function followLinks(dbPath: string): string {
  return existsSync(dbPath) ? realpathSync(dbPath) : dbPath;
}
