import { readContent } from "./contents.js";
import type { Reader } from "./sql.js";

/** The texts of some versions, in order. A delete has none, and nor has a version that was erased. */
export function readVersionTexts(db: Reader, ids: number[]): { content?: string }[] {
  return ids.map((id) => {
    const sha256 = db.value<string>("SELECT sha256 FROM versions WHERE id = ? AND NOT forgotten", id);
    return { content: sha256 ? readContent(db, sha256) : undefined };
  });
}

export const VERSION_TEXTS = { module: import.meta.url, run: readVersionTexts };
