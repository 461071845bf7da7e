import { readWhole } from "./deltas.js";
import { type FileRow, findFile } from "./files.js";
import { readSetting, writeSetting } from "./settings.js";
import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";
import { type FileRef, lastVersionAt } from "./versions.js";

// Pushes never touch the index. It follows the history instead, in steps short enough to run between them.
const STEP_VERSIONS = 500;
const STEP_BYTES = 200_000;
const STEP_PAGES = 200;

/** A long note is indexed in parts of this size, each a row of its own. Its file's id is the rowid of the first. */
export const PART_BYTES = 200_000;
const PART_ROWIDS = 2 ** 32;
/** A part runs on into the next, so that one of them has the whole of any word that can be searched for. */
const OVERLAP_BYTES = 4096;
/** What the index splits words at. U+FFFD is what is left of a character that was cut. */
const SEPARATOR = /[^\p{L}\p{N}\p{M}\p{Co}\uFFFD]|$/u;

const indexedVersion = (db: Reader) => Number(readSetting(db, "indexed_version") ?? 0);

/** The newest version, if the index has not reached it. */
export function unindexedVersion(db: Reader): number | undefined {
  return db.value("SELECT max(id) FROM versions WHERE id > ?", indexedVersion(db));
}

/** Indexes some of the files that changed. Returns the last version that the index now covers. */
export function indexStep(tx: Transaction): number {
  let reached = indexedVersion(tx);
  let bytes = 0;
  for (const version of tx.all<FileRef & { id: number }>(
    "SELECT id, project_key, file_path FROM versions WHERE id > ? ORDER BY id LIMIT ?",
    reached,
    STEP_VERSIONS,
  )) {
    const file = findFile(tx, version);
    if (file && lastVersionAt(tx, file)?.id === version.id) {
      const part = indexNextPart(tx, file, version.id);
      if (!part.isLast) break;
      bytes += part.bytes;
    }
    reached = version.id;
    if (bytes > STEP_BYTES) break;
  }
  writeSetting(tx, "indexed_version", String(reached));
  return reached;
}

function indexNextPart(
  tx: Transaction,
  file: FileRow,
  versionId: number,
): { bytes: number; isLast: boolean } {
  const text = file.deleted ? undefined : readWhole(tx, file.sha256);
  if (!text) {
    unindex(tx, file.id);
    return { bytes: 0, isLast: true };
  }
  const [begun, next] = (readSetting(tx, "indexed_part") ?? "").split(" ").map(Number);
  const part = (begun === versionId && next) || 0;
  const [start, end] = [part * PART_BYTES, (part + 1) * PART_BYTES];
  const body = text.toString("utf8", start, end + OVERLAP_BYTES);
  tx.run("DELETE FROM search_index WHERE rowid = ?", file.id + part * PART_ROWIDS);
  tx.run(
    "INSERT INTO search_index (rowid, file_path, body) VALUES (?, ?, ?)",
    file.id + part * PART_ROWIDS,
    // A later part may start inside a word, whose end would count as a word of its own.
    ...(part === 0 ? [file.filePath, body] : ["", body.slice(body.search(SEPARATOR))]),
  );

  const isLast = end >= text.length;
  if (isLast) unindex(tx, file.id, part + 1);
  if (part > 0 || !isLast) writeSetting(tx, "indexed_part", isLast ? "" : `${versionId} ${part + 1}`);
  return { bytes: text.length - start, isLast };
}

/** Takes a file out of the index, from one of its parts on. */
export function unindex(tx: Transaction, fileId: number, firstPart = 0): void {
  let rowid = fileId + firstPart * PART_ROWIDS;
  while (tx.run("DELETE FROM search_index WHERE rowid = ?", rowid) > 0) rowid += PART_ROWIDS;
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
  // Each word is looked up alone, since they may be in different parts. A rank is a sum over the words anyway.
  return db.all(
    `WITH hits AS MATERIALIZED (
       SELECT word.key AS word, search_index.rowid % ${PART_ROWIDS} AS id, bm25(search_index, 3.0, 1.0) AS score
       FROM json_each(?) AS word CROSS JOIN search_index WHERE search_index MATCH word.value)
     SELECT files.* FROM (SELECT id, min(score) AS score FROM hits GROUP BY id, word) JOIN files USING (id)
     WHERE NOT deleted AND project_key IN (SELECT value FROM json_each(?))
     GROUP BY id HAVING count(*) = ? ORDER BY sum(score), id LIMIT ? OFFSET ?`,
    ...[words.map((word) => `"${word.replaceAll('"', '""')}"*`), projects, words.length, limit, offset],
  );
}
