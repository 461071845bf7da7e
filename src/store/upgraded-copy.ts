import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isOutdated, openDatabase, readDatabase } from "./database.js";
import type { Reader } from "./sql.js";

/**
 * Like `readDatabase`, but `read` always sees the newest schema, so no query has to know an older one. An older
 * database is copied page by page, which keeps any damage for a check to find, and the copy is migrated.
 */
export function readUpgraded<T>(path: string, read: (db: Reader) => T | Promise<T>): Promise<T> {
  return readDatabase(path, async (db, connection) => {
    if (!isOutdated(connection)) return read(db);
    const dir = mkdtempSync(join(tmpdir(), "recall-upgraded-"));
    try {
      const copy = join(dir, "recall.db");
      await connection.backup(copy);
      openDatabase(copy).close();
      return await readDatabase(copy, read);
    } finally {
      rmSync(dir, { recursive: true, force: true });
    }
  });
}
