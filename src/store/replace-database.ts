import { closeSync, existsSync, fsyncSync, linkSync, mkdirSync, openSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import Database from "better-sqlite3";
import { sqliteCode } from "./database.js";

const SIDE_FILES = ["-wal", "-shm", "-journal"];

/**
 * Puts the closed database `staged` in the place of `dbPath`, in one step. The old files go to `asideDir` together,
 * so that neither database ever meets the other's write-ahead log. Returns whether there were any.
 */
export function replaceDatabase(dbPath: string, staged: string, asideDir: string): boolean {
  const litestreamState = join(dirname(dbPath), `.${basename(dbPath)}-litestream`);
  const aside = (path: string) => join(asideDir, basename(path));

  if (existsSync(dbPath)) foldWal(dbPath);
  const companions = [...SIDE_FILES.map((suffix) => dbPath + suffix), litestreamState].filter(existsSync);
  const hasOldFiles = existsSync(dbPath) || companions.length > 0;
  if (hasOldFiles) mkdirSync(asideDir, { mode: 0o700 });
  // A link, not a move: after a crash here, a server must not find the place empty and start afresh.
  if (existsSync(dbPath)) linkSync(dbPath, aside(dbPath));
  for (const path of companions) renameSync(path, aside(path));
  if (hasOldFiles) for (const dir of [asideDir, dirname(dbPath)]) sync(dir);
  renameDurably(staged, dbPath);
  return hasOldFiles;
}

/** Makes a database whole in its one file, if it is sound enough. Throws if another program has it open. */
function foldWal(dbPath: string): void {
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
export function renameDurably(from: string, to: string): void {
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
