import type { FileRow } from "./files.js";
import type { Reader } from "./sql.js";

export interface DayCount {
  date: string;
  edits: number;
  merges: number;
}

/** Counts the versions that became a current file, by local date. Days without any are left out. */
export function countByDay(db: Reader, since: string, utcOffsetMinutes: number): DayCount[] {
  // Ids rise with time, so this reads back from the newest version and no further than `since`.
  return db.all(
    `SELECT date(created_at, ?) AS date, sum(kind != 'merge') AS edits, sum(kind = 'merge') AS merges
     FROM versions
     WHERE id > coalesce((SELECT id FROM versions WHERE created_at < ? ORDER BY id DESC LIMIT 1), 0) AND kind != 'sent'
     GROUP BY 1`,
    `${utcOffsetMinutes} minutes`,
    since,
  );
}

/** Across all projects, tombstones included. */
export function latestFiles(db: Reader, limit: number): FileRow[] {
  return db.all("SELECT * FROM files ORDER BY seq DESC, id DESC LIMIT ?", limit);
}

/** Across all projects, the last changed first. */
export function clashedFiles(db: Reader, limit: number): FileRow[] {
  return db.all("SELECT * FROM files WHERE clash ORDER BY seq DESC, id DESC LIMIT ?", limit);
}
