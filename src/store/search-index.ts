import { readContent } from "./contents.js";
import { type FileRow, findFile } from "./files.js";
import { readSetting, writeSetting } from "./settings.js";
import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";
import { type FileRef, lastVersionAt } from "./versions.js";

// Pushes never touch the index. It follows the history instead, in steps short enough to run between them.
const STEP_VERSIONS = 500;
const STEP_CHARACTERS = 500_000;
const STEP_PAGES = 200;

const indexedVersion = (db: Reader) => Number(readSetting(db, "indexed_version") ?? 0);

/** The newest version, if the index has not reached it. */
export function unindexedVersion(db: Reader): number | undefined {
  return db.value("SELECT max(id) FROM versions WHERE id > ?", indexedVersion(db));
}

/** Indexes some of the files that changed. Returns the last version that the index now covers. */
export function indexStep(tx: Transaction): number {
  let reached = indexedVersion(tx);
  let characters = 0;
  for (const version of tx.all<FileRef & { id: number }>(
    "SELECT id, project_key, file_path FROM versions WHERE id > ? ORDER BY id LIMIT ?",
    reached,
    STEP_VERSIONS,
  )) {
    reached = version.id;
    const file = findFile(tx, version);
    if (!file || lastVersionAt(tx, file)?.id !== version.id) continue;

    tx.run("DELETE FROM search_index WHERE rowid = ?", file.id);
    if (file.deleted) continue;
    const body = readContent(tx, file.sha256);
    tx.run(
      "INSERT INTO search_index (rowid, file_path, body) VALUES (?, ?, ?)",
      file.id,
      file.filePath,
      body,
    );
    characters += body.length;
    if (characters > STEP_CHARACTERS) break;
  }
  writeSetting(tx, "indexed_version", String(reached));
  return reached;
}

/** Merges some of the index's segments, which drops the words of replaced texts. Returns whether there were any. */
export function compactIndexStep(tx: Transaction): boolean {
  const changes = () => tx.value<number>("SELECT total_changes()") ?? 0;
  const before = changes();
  // A negative number of pages merges segments of all sizes. The command itself counts as one change.
  tx.run(`INSERT INTO search_index (search_index, rank) VALUES ('merge', -${STEP_PAGES})`);
  return changes() - before > 1;
}

export function catchUpIndex(tx: Transaction): void {
  while (unindexedVersion(tx) !== undefined) indexStep(tx);
}

/** The live files that hold every word, best first. A word is quoted whole, so it is never query syntax. */
export function searchFiles(
  db: Reader,
  words: string[],
  { projects, offset, limit }: { projects: string[]; offset: number; limit: number },
): FileRow[] {
  return db.all(
    `SELECT files.* FROM search_index JOIN files ON files.id = search_index.rowid
     WHERE search_index MATCH ? AND NOT deleted AND project_key IN (SELECT value FROM json_each(?))
     ORDER BY bm25(search_index, 3.0, 1.0), files.id LIMIT ? OFFSET ?`,
    ...[words.map((word) => `"${word.replaceAll('"', '""')}"*`).join(" "), projects, limit, offset],
  );
}
