import { fold, patternFor, termsOf } from "../protocol/terms.js";
import { readContent } from "../store/contents.js";
import { filesWithPhrase, type IndexedFile, indexedFiles } from "../store/search-index.js";
import type { Reader } from "../store/sql.js";
import { rank, type Sought, soughtAsStarts, soughtInAnyForm } from "./ranking.js";

const MAX_LINES = 5;
const LINE_CHARACTERS = 240;
/** A question's best lines are chosen from the first so many that hold one of its words. */
const MAX_LINES_COMPARED = 500;

interface Query {
  words: string[];
  anyWord: boolean;
  projects: string[];
  offset: number;
  limit: number;
}

/** The notes that hold every word, or any, best first. Each comes with some lines that hold one. */
export function searchNotes(db: Reader, { words, anyWord, projects, offset, limit }: Query) {
  const files = indexedFiles(db, projects);
  const sought = anyWord ? soughtInAnyForm(words) : soughtAsStarts(words);
  const matches = new Set(anyWord ? files : holdingAll(db, files, words));
  if (matches.size === 0) return [];
  const pattern = patternFor(anyWord ? sought.map(({ start }) => start) : words);
  return rank(db, files, words, sought)
    .filter((file) => matches.has(file))
    .slice(offset, offset + limit)
    .map(({ projectKey, filePath, sha256 }) => ({
      projectKey,
      filePath,
      lines: bestLines(readContent(db, sha256), pattern, anyWord ? sought : undefined),
    }));
}

export const SEARCH = { module: import.meta.url, run: searchNotes };

/** Each word is looked up alone, since they may be in different parts of a long note. */
function holdingAll(db: Reader, files: IndexedFile[], words: string[]): IndexedFile[] {
  return words.reduce((left, word) => {
    const ids = new Set(left.length > 0 ? filesWithPhrase(db, termsOf(word)) : []);
    return left.filter(({ id }) => ids.has(id));
  }, files);
}

/** The first lines that match or, for a `question`, those that hold the most of its words. They keep their order. */
function bestLines(
  content: string,
  pattern: RegExp,
  question?: Sought[],
): { number: number; text: string }[] {
  const lines = content.replace(/^\uFEFF/, "").split(/\r?\n/);
  const found = [];
  for (const [index, folded] of fold(content).split("\n").entries()) {
    const at = folded.search(pattern);
    if (at < 0) continue;
    // A word that starts with a stem may still be another word.
    const terms = question ? [...new Set(termsOf(folded.slice(at, at + 10 * LINE_CHARACTERS)))] : [];
    const words = question?.filter(({ weightOf }) => terms.some(weightOf)).length ?? 1;
    if (words > 0 && found.push({ index, at, words }) === (question ? MAX_LINES_COMPARED : MAX_LINES)) break;
  }
  return found
    .sort((one, other) => other.words - one.words)
    .slice(0, MAX_LINES)
    .sort((one, other) => one.index - other.index)
    .map(({ index, at }) => ({ number: index + 1, text: excerpt(lines[index] ?? "", at) }));
}

/** The part of a line around a match, whose offset is that in the folded line. */
function excerpt(line: string, foldedAt: number): string {
  // Folding changes the length, so the match is found again by folding piece by piece.
  const step = LINE_CHARACTERS / 8;
  let at = 0;
  for (let folded = 0; at < line.length; at += step) {
    folded += fold(line.slice(at, at + step)).length;
    if (folded > foldedAt) break;
  }
  const start = Math.max(0, Math.min(at - LINE_CHARACTERS / 4, line.length - LINE_CHARACTERS));
  const end = start + LINE_CHARACTERS;
  return `${start > 0 ? "…" : ""}${line.slice(start, end)}${end < line.length ? "…" : ""}`.toWellFormed();
}
