import { type History, TooLong } from "../history/model.js";
import { readContent } from "./contents.js";
import type { Reader } from "./sql.js";
import { VERSIONS, type VersionRow } from "./versions.js";

/** Blame and undo read each of a note's texts. Past these, that would keep a thread for more than some seconds. */
const MAX_HISTORY = { versions: 200_000, bytes: 4_000_000_000 };

/** A note's versions, oldest first. Reading their texts in that order unpacks each only once. */
export function historyOf(db: Reader, noteId: number): History<VersionRow> {
  const versions = db.all<VersionRow>(
    `${VERSIONS} WHERE note_id = ? ORDER BY id LIMIT ?`,
    noteId,
    MAX_HISTORY.versions + 1,
  );
  const bytes = versions.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
  if (versions.length > MAX_HISTORY.versions || bytes > MAX_HISTORY.bytes) throw new TooLong();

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
