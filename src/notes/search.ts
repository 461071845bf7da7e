import { fold, startsOf, termsOf } from "../protocol/terms.js";
import { readContent } from "../store/contents.js";
import { filesWithPhrase, type IndexedFile, indexedFiles } from "../store/search-index.js";
import type { Reader } from "../store/sql.js";
import { bestFirst, type Sought, scoresOf, soughtAsStarts, soughtInAnyForm } from "./ranking.js";

const MAX_LINES = 5;
const LINE_CHARACTERS = 240;
/** A question's best lines are chosen from the first so many that hold one of its words. */
const MAX_LINES_COMPARED = 200;
/** How far a line is read past the first word that may match. */
const SCORED_CHARACTERS = 10_000;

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
  const holders = anyWord ? undefined : holdingAll(db, files, words);
  if (holders?.length === 0) return [];
  const sought = anyWord ? soughtInAnyForm(words) : soughtAsStarts(words);
  const scores = scoresOf(db, files, words, sought);
  const matcher = anyWord ? matcherOfQuestion(sought) : matcherOfPhrases(words);
  return bestFirst(holders ?? scores.keys(), scores)
    .slice(offset, offset + limit)
    .map(({ projectKey, filePath, sha256 }) => ({
      projectKey,
      filePath,
      lines: bestLines(readContent(db, sha256), matcher),
    }));
}

export const SEARCH = { module: import.meta.url, run: searchNotes };

/** Each word is looked up alone, since they may be in different parts of a long note. */
function holdingAll(db: Reader, files: IndexedFile[], words: string[]): IndexedFile[] {
  return words.reduce((left, word) => {
    const ids = left.length > 0 ? filesWithPhrase(db, termsOf(word), true) : new Set();
    return left.filter(({ id }) => ids.has(id));
  }, files);
}

interface LineMatcher {
  /** Passes over most lines quickly, and says where in the others to look. */
  starts: RegExp;
  /** 0 if a line with these terms does not match. */
  score(terms: string[]): number;
  /** How many matching lines to choose from. */
  compared: number;
}

function matcherOfPhrases(words: string[]): LineMatcher {
  const spaced = (terms: string[]) => ` ${terms.join(" ")}`;
  const phrases = words.map(termsOf).map(spaced);
  function score(terms: string[]): number {
    const line = spaced(terms);
    return Number(phrases.some((phrase) => line.includes(phrase)));
  }
  return { starts: startsOf(words), score, compared: MAX_LINES };
}

function matcherOfQuestion(sought: Sought[]): LineMatcher {
  function score(terms: string[]): number {
    const distinct = [...new Set(terms)];
    return sought.filter(({ weightOf }) => distinct.some(weightOf)).length;
  }
  return { starts: startsOf(sought.map(({ start }) => start)), score, compared: MAX_LINES_COMPARED };
}

/** The lines with the highest scores, in their order. */
function bestLines(content: string, { starts, score, compared }: LineMatcher) {
  const lines = content.replace(/^\uFEFF/, "").split(/\r?\n/);
  const found = [];
  for (const [index, folded] of fold(content).split("\n").entries()) {
    const at = folded.search(starts);
    const words = at < 0 ? 0 : score(termsOf(folded.slice(at, at + SCORED_CHARACTERS)));
    if (words > 0 && found.push({ index, at, words }) === compared) break;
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
