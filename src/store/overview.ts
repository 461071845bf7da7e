import type { FileRow } from "./files.js";
import type { Page, Reader } from "./sql.js";

const LATEST_NOTES = 8;
const LATEST_CLASHES = 20;

/** The plus sign keeps SQLite from an index by project, through which it would read every version ever made. */
const IN_PROJECTS = "+project_key IN (SELECT value FROM json_each(?))";

interface OverviewInput {
  projectKeys: string[];
  since: string;
  utcOffsetMinutes: number;
}

/** What has happened across projects. Each part reads every file, or every version since a time. */
export function readOverview(db: Reader, input: OverviewInput) {
  const { projectKeys } = input;
  return {
    counts: countByDay(db, input),
    /** Tombstones included. */
    latest: db.all<FileRow>(
      `SELECT * FROM files WHERE ${IN_PROJECTS} ORDER BY seq DESC, id DESC LIMIT ?`,
      projectKeys,
      LATEST_NOTES,
    ),
    clashes: readClashes(db, { projectKeys, before: Number.MAX_SAFE_INTEGER, size: LATEST_CLASHES }).rows,
  };
}

/** A page of the notes that hold a clash, by their `seq`, and how many there are in all. */
export function readClashes(db: Reader, { projectKeys, before, size }: Page & { projectKeys: string[] }) {
  const clashes = `FROM files WHERE clash AND ${IN_PROJECTS}`;
  return {
    rows: db.all<FileRow>(
      `SELECT * ${clashes} AND seq < ? ORDER BY seq DESC LIMIT ?`,
      projectKeys,
      before,
      size,
    ),
    total: db.value<number>(`SELECT count(*) ${clashes}`, projectKeys),
  };
}

export const OVERVIEW = { module: import.meta.url, run: readOverview };
export const CLASHES = { module: import.meta.url, run: readClashes };

/** Counts the versions that became a current file, by local date. Days without any are left out. */
function countByDay(db: Reader, { projectKeys, since, utcOffsetMinutes }: OverviewInput) {
  // Ids rise with time, so this reads back from the newest version and no further than `since`.
  return db.all<{ date: string; edits: number; merges: number }>(
    `SELECT date(created_at, ?) AS date, sum(kind != 'merge') AS edits, sum(kind = 'merge') AS merges
     FROM versions
     WHERE id > coalesce((SELECT id FROM versions WHERE created_at < ? ORDER BY id DESC LIMIT 1), 0) AND kind != 'sent'
       AND ${IN_PROJECTS}
     GROUP BY 1`,
    `${utcOffsetMinutes} minutes`,
    since,
    projectKeys,
  );
}
