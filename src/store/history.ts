import { type History, TooLong, type Version } from "../history/model.js";
import { readContent } from "./contents.js";
import type { Reader } from "./sql.js";
import { VERSIONS, type VersionRow } from "./versions.js";

/** Blame and undo read each of a note's texts. Past these, that would keep a thread for more than some seconds. */
const MAX_HISTORY = { versions: 200_000, bytes: 4_000_000_000 };

export const historyOf = (db: Reader, noteId: number) => historyFrom(db, versionsOf(db, noteId));

/** A note's versions, oldest first. */
export function versionsOf(db: Reader, noteId: number): VersionRow[] {
  const versions = db.all<VersionRow>(
    `${VERSIONS} WHERE note_id = ? ORDER BY id LIMIT ?`,
    noteId,
    MAX_HISTORY.versions + 1,
  );
  const bytes = versions.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
  if (versions.length > MAX_HISTORY.versions || bytes > MAX_HISTORY.bytes) throw new TooLong();
  return versions;
}

/** Reading the versions' texts in their order unpacks each only once. */
export function historyFrom<V extends Version>(db: Reader, versions: V[]): History<V> {
  // An old text is made from newer ones, which are the next to be asked for.
  const chain = new Map<string, Buffer>();
  function read(sha256: string): string {
    const text = chain.get(sha256);
    if (text) return text.toString();
    chain.clear();
    return readContent(db, sha256, chain);
  }
  return { versions, read };
}
