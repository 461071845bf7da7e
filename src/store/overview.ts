import type { FileRow } from "./files.js";
import type { Reader } from "./sql.js";

const LATEST_NOTES = 8;
const MAX_CLASHES = 20;

/** What has happened across all projects. Each part reads every file, or every version since a time. */
export function readOverview(
  db: Reader,
  { since, utcOffsetMinutes }: { since: string; utcOffsetMinutes: number },
) {
  const lastChanged = "ORDER BY seq DESC, id DESC LIMIT ?";
  return {
    counts: countByDay(db, since, utcOffsetMinutes),
    /** Tombstones included. */
    latest: db.all<FileRow>(`SELECT * FROM files ${lastChanged}`, LATEST_NOTES),
    clashes: db.all<FileRow>(`SELECT * FROM files WHERE clash ${lastChanged}`, MAX_CLASHES),
  };
}

export const OVERVIEW = { module: import.meta.url, run: readOverview };

/** Counts the versions that became a current file, by local date. Days without any are left out. */
function countByDay(db: Reader, since: string, utcOffsetMinutes: number) {
  // Ids rise with time, so this reads back from the newest version and no further than `since`.
  return db.all<{ date: string; edits: number; merges: number }>(
    `SELECT date(created_at, ?) AS date, sum(kind != 'merge') AS edits, sum(kind = 'merge') AS merges
     FROM versions
     WHERE id > coalesce((SELECT id FROM versions WHERE created_at < ? ORDER BY id DESC LIMIT 1), 0) AND kind != 'sent'
     GROUP BY 1`,
    `${utcOffsetMinutes} minutes`,
    since,
  );
}
