import { summaryOf } from "../merge/summary.js";
import { termsOf, withoutCutWord } from "../protocol/terms.js";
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
const HEADING = /^#{1,6} .*/gm;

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
  const slice = text.toString("utf8", start, end + OVERLAP_BYTES);
  const body = termsOf(part === 0 ? slice : withoutCutWord(slice));
  const { name, description } = summaryOf(slice);
  const summary = part === 0 ? termsOf(`${file.filePath} ${name} ${description}`) : [];
  const headings = termsOf(slice.match(HEADING)?.join("\n") ?? "");
  tx.run("DELETE FROM search_index WHERE rowid = ?", file.id + part * PART_ROWIDS);
  tx.run(
    "INSERT INTO search_index (rowid, summary, headings, body) VALUES (?, ?, ?, ?)",
    file.id + part * PART_ROWIDS,
    ...[summary, headings, body].map((terms) => terms.join(" ")),
  );
  tx.run(
    "INSERT INTO search_lengths VALUES (?, ?) ON CONFLICT DO UPDATE SET terms = iif(?, 0, terms) + excluded.terms",
    ...[file.id, body.length, part === 0],
  );

  const isLast = end >= text.length;
  if (isLast) unindex(tx, file.id, part + 1);
  if (part > 0 || !isLast) writeSetting(tx, "indexed_part", isLast ? "" : `${versionId} ${part + 1}`);
  return { bytes: text.length - start, isLast };
}

/** Takes a file out of the index, from one of its parts on. */
export function unindex(tx: Transaction, fileId: number, firstPart = 0): void {
  if (firstPart === 0) tx.run("DELETE FROM search_lengths WHERE file_id = ?", fileId);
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

export interface IndexedFile extends FileRef {
  id: number;
  sha256: string;
  /** How many it has. */
  terms: number;
}

export function indexedFiles(db: Reader, projects: string[]): IndexedFile[] {
  return db.all(
    `SELECT id, project_key, file_path, sha256, terms FROM files JOIN search_lengths ON file_id = id
     WHERE NOT deleted AND project_key IN (SELECT value FROM json_each(?))`,
    projects,
  );
}

/** The ids of the files, in any project, that hold these terms in a row. With `longer`, the last may start a longer one. */
export function filesWithPhrase(db: Reader, terms: string[], longer: boolean): Set<number> {
  // A term has only letters and digits, so it cannot end the quotes.
  const phrase = `"${terms.join(" ")}"${longer ? "*" : ""}`;
  const sql = `SELECT json_group_array(rowid % ${PART_ROWIDS}) FROM search_index WHERE search_index MATCH ?`;
  return new Set(JSON.parse(db.value<string>(sql, phrase) ?? "[]"));
}

/** A file's id for each time that it has a term: in its path, name or description; in a heading; anywhere in its text. */
export type Occurrences = { term: string } & Record<"summary" | "headings" | "body", number[]>;

/** Those of a term in every project, or with `longer` those of each term that starts with it. */
export function* occurrencesOf(db: Reader, start: string, longer: boolean): Iterable<Occurrences> {
  // The table is in the order of its terms. Counting by file here would sort it again, which takes several times as long.
  const idsIn = (column: string) =>
    `json_group_array(doc % ${PART_ROWIDS}) FILTER (WHERE col = '${column}') AS ${column}`;
  for (const { term, summary, headings, body } of db.each<Record<keyof Occurrences, string>>(
    `SELECT term, ${["summary", "headings", "body"].map(idsIn)} FROM search_terms WHERE term >= ? AND term <= ? GROUP BY term`,
    ...[start, longer ? `${start}\u{10FFFF}` : start],
  ))
    yield { term, summary: JSON.parse(summary), headings: JSON.parse(headings), body: JSON.parse(body) };
}
