import { basename, dirname, join } from "node:path";
import type { Config } from "../../server/config.js";
import { fileTime, namesIn } from "../../server/maintenance/backups.js";
import { removeDatabase, replaceDatabase } from "../../store/replace-database.js";
import { followLinks, takeServerLock } from "../../store/server-lock.js";
import { PARTIAL } from "../../store/snapshot.js";

const ASIDE_PREFIX = "replaced-";

/**
 * Has `build` make a database at a path of its own, and only then puts it in the server's place. No server can run
 * meanwhile. `setAside` is the folder that the old files went to, if there were any.
 */
export async function replaceWith<T>(config: Config, build: (staged: string) => Promise<T>) {
  const dbPath = followLinks(config.dbPath);
  const staged = dbPath + PARTIAL;
  const unlock = takeServerLock(dbPath);
  try {
    removeDatabase(staged);
    const built = await build(staged);
    const aside = join(dirname(dbPath), ASIDE_PREFIX + fileTime(Date.now()));
    return { ...built, setAside: replaceDatabase(dbPath, staged, aside) ? aside : undefined };
  } finally {
    removeDatabase(staged);
    unlock();
  }
}

/** The databases that were replaced earlier, oldest first. */
export function setAsideDatabases(config: Config): string[] {
  const dbPath = followLinks(config.dbPath);
  return namesIn(dirname(dbPath))
    .filter((name) => name.startsWith(ASIDE_PREFIX))
    .sort()
    .map((name) => join(dirname(dbPath), name, basename(dbPath)));
}
