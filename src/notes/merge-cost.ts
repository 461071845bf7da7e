import { readContent, sizeOfTexts } from "../store/contents.js";
import { MAX_INLINE_BYTES } from "../store/routine.js";
import type { Reader } from "../store/sql.js";

/** Merging a line, or a table's cell, takes about as long as this many bytes of plain work on a text. */
const PIECE_BYTES = 150;

/** What a merge of some stored texts and one more counts as, for `Transaction.compute`. */
export function mergeCost(db: Reader, hashes: (string | undefined)[], text = ""): number {
  const bytes = sizeOfTexts(db, hashes) + Buffer.byteLength(text);
  if (bytes > MAX_INLINE_BYTES) return bytes;
  const texts = [text, ...hashes.map((hash) => (hash ? readContent(db, hash) : ""))];
  return bytes + PIECE_BYTES * (texts.join("").match(/\r\n?|[\n|]/g)?.length ?? 0);
}
