import { readContent } from "../store/contents.js";
import { searchFiles } from "../store/search-index.js";
import type { Reader } from "../store/sql.js";

const MAX_LINES = 5;
const LINE_CHARACTERS = 240;

interface Query {
  words: string[];
  projects: string[];
  offset: number;
  limit: number;
}

/** The notes that hold every word, best first, each with its first lines that hold one. */
export function searchNotes(db: Reader, { words, ...range }: Query) {
  const pattern = patternFor(words);
  return searchFiles(db, words, range).map(({ projectKey, filePath, sha256 }) => ({
    projectKey,
    filePath,
    lines: matchingLines(readContent(db, sha256), pattern),
  }));
}

export const SEARCH = { module: import.meta.url, run: searchNotes };

const fold = (text: string) =>
  text
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase()
    .normalize("NFC");

/** Finds in folded text what the index finds: a word's runs of letters and digits, in order, from a word's start. */
function patternFor(words: string[]): RegExp {
  const phrases = words.map((word) => (fold(word).match(/[\p{L}\p{N}]+/gu) ?? []).join("[^\\p{L}\\p{N}]+"));
  return new RegExp(`(?<![\\p{L}\\p{N}])(?:${phrases.join("|")})`, "u");
}

function matchingLines(content: string, pattern: RegExp): { number: number; text: string }[] {
  const lines = content.replace(/^\uFEFF/, "").split(/\r?\n/);
  const found = [];
  for (const [index, folded] of fold(content).split("\n").entries()) {
    const at = folded.search(pattern);
    if (at < 0) continue;
    const line = lines[index] ?? "";
    const start = Math.max(0, Math.min(at - LINE_CHARACTERS / 4, line.length - LINE_CHARACTERS));
    const end = start + LINE_CHARACTERS;
    const text = `${start > 0 ? "…" : ""}${line.slice(start, end)}${end < line.length ? "…" : ""}`;
    if (found.push({ number: index + 1, text: text.toWellFormed() }) === MAX_LINES) break;
  }
  return found;
}
