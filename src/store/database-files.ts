import { randomUUID } from "node:crypto";
import { once } from "node:events";
import {
  closeSync,
  existsSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { Worker } from "node:worker_threads";
import Database from "better-sqlite3";
import { IN_MEMORY, sqliteCode } from "./database.js";
import { readSetting } from "./settings.js";
import { createSql } from "./sql.js";

// What is done to a database as a file: copying it, putting another in its place, and keeping a second server out.

/** Ends the name of a file that is still being written. */
export const PARTIAL = ".partial";

export interface SnapshotOrder {
  source: string;
  target: string;
}

/**
 * Writes the database at `source`, as of one moment, to one self-contained file. The copy is made and checked on
 * another thread, and takes the name `path` only once it is whole and on disk.
 */
export async function takeSnapshot(source: string, path: string): Promise<void> {
  const order: SnapshotOrder = { source, target: `${path}.${randomUUID()}${PARTIAL}` };
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  try {
    // SQLite would create it readable by everyone.
    writeFileSync(order.target, "", { mode: 0o600 });
    const thread = new Worker(new URL("./snapshot-thread.js", import.meta.url), { workerData: order });
    const [problem] = await once(thread, "message");
    if (problem) throw new Error(`cannot copy ${source} to ${dirname(path)}: ${problem}`);
    renameDurably(order.target, path);
  } finally {
    rmSync(order.target, { force: true });
  }
}

/** The key in a snapshot, which has none if no server had started on its database. Throws if it cannot be read. */
export function readCheckpointKey(snapshot: string): string | undefined {
  const db = new Database(snapshot, { readonly: true, timeout: 0 });
  try {
    return readSetting(createSql(db), "checkpoint_key");
  } finally {
    db.close();
  }
}

const SIDE_FILES = ["-wal", "-shm", "-journal"];

/**
 * Puts the closed database `staged` in the place of `dbPath`, in one step. The old files go to `asideDir` together,
 * so that neither database ever meets the other's write-ahead log. Returns whether there were any.
 */
export function replaceDatabase(dbPath: string, staged: string, asideDir: string): boolean {
  const litestreamState = join(dirname(dbPath), `.${basename(dbPath)}-litestream`);
  const aside = (path: string) => join(asideDir, basename(path));

  if (existsSync(dbPath)) flushClosedDatabase(dbPath);
  const companions = [...SIDE_FILES.map((suffix) => dbPath + suffix), litestreamState].filter(existsSync);
  const hasOldFiles = existsSync(dbPath) || companions.length > 0;
  if (hasOldFiles) mkdirSync(asideDir, { mode: 0o700 });
  // It is linked, not moved. After a move and a crash, the server would find no database and start an empty one.
  if (existsSync(dbPath)) linkSync(dbPath, aside(dbPath));
  for (const path of companions) renameSync(path, aside(path));
  if (hasOldFiles) for (const dir of [asideDir, dirname(dbPath)]) sync(dir);
  renameDurably(staged, dbPath);
  return hasOldFiles;
}

/** Flushes the write-ahead log into the file, unless the database is too damaged. Throws if another program has it open. */
function flushClosedDatabase(dbPath: string): void {
  const db = new Database(dbPath, { timeout: 0 });
  try {
    db.exec("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT");
  } catch (cause) {
    if (sqliteCode(cause) === "SQLITE_BUSY") {
      throw new Error(`another program, such as Litestream, has ${dbPath} open; stop it first`, { cause });
    }
  } finally {
    db.close();
  }
}

export function removeDatabase(path: string): void {
  for (const suffix of ["", ...SIDE_FILES]) rmSync(path + suffix, { force: true });
}

/** After a power cut, `to` is either what it was or the whole of `from`. */
function renameDurably(from: string, to: string): void {
  sync(from);
  renameSync(from, to);
  sync(dirname(to));
}

function sync(path: string): void {
  const descriptor = openSync(path, "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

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
