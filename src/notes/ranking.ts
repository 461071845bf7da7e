// BM25, with a note's summary and headings counted above its text. SQLite's own takes its statistics from the whole
// index, so the order of a caller's results would tell how many notes that it may not read hold a word.
import { posix } from "node:path";
import { linkTarget } from "../merge/index-line.js";
import { isCommonWord, stem } from "../protocol/stems.js";
import { isUnspaced, termsOf } from "../protocol/terms.js";
import { readContent } from "../store/contents.js";
import { filesWithPhrase, type IndexedFile, occurrencesOf } from "../store/search-index.js";
import type { Reader } from "../store/sql.js";

/** BM25's k1 and b, at their usual values. */
const SATURATION = 1.2;
const LENGTH_EFFECT = 0.75;

/** What a term counts for, where the very word in the text counts 1. */
const WEIGHT = {
  summary: 2,
  headings: 1,
  body: 1,
  otherForm: 0.7,
  longerWord: 0.3,
  indexLine: 1,
  pair: 0.25,
};
/** An index has a line on every subject, and the note that the line leads to is the better answer. */
const INDEX_SHARE = 0.5;
const MAX_PAIRS = 32;
const MAX_INDEXES_READ = 8;
const MAX_INDEX_CHARACTERS = 100_000;
/** A shorter word starts too many others by chance. */
const MIN_START_LETTERS = 3;

/** One word of a query, as the terms that count for it. */
export interface Sought {
  /** They all begin with this. */
  start: string;
  /** Whether any is longer than that. */
  longer: boolean;
  weightOf(term: string): number;
}

type Scores = Map<IndexedFile, number>;

/** The distinct terms that say what a query is about. */
function tellingTerms(words: string[]): string[] {
  // The last character of a run without spaces is in the pair before it already.
  const isLeftOver = (term: string, before = "") =>
    isUnspaced(term) && before !== term && before.endsWith(term);
  const terms = words.flatMap((word) =>
    termsOf(word).filter((term, at, all) => !isLeftOver(term, all[at - 1])),
  );
  const telling = terms.filter((term) => !isCommonWord(term));
  return [...new Set(telling.length > 0 ? telling : terms)];
}

const isLongEnough = (word: string) => word.length >= MIN_START_LETTERS || isUnspaced(word);

/** For a search in which each of the words, or a longer one, must be there. */
export function soughtAsStarts(words: string[]): Sought[] {
  return tellingTerms(words).map((word) => ({
    start: word,
    longer: isLongEnough(word),
    weightOf: (term) => (term === word ? 1 : term.startsWith(word) ? WEIGHT.otherForm : 0),
  }));
}

/** For a question, whose words count in any of their forms. */
export function soughtInAnyForm(words: string[]): Sought[] {
  return [...new Map(tellingTerms(words).map((word) => [stem(word), word]))].map(([start, word]) => {
    const longer = isLongEnough(word);
    function weightOf(term: string): number {
      if (term === word) return 1;
      if (!longer || !term.startsWith(start)) return 0;
      if (stem(term) === start) return WEIGHT.otherForm;
      return term.startsWith(word) ? WEIGHT.longerWord : 0;
    }
    return { start, longer, weightOf };
  });
}

/** Scores those of `files` that hold any of the words. No other file has a part in a score. */
export function scoresOf(db: Reader, files: IndexedFile[], words: string[], sought: Sought[]): Scores {
  const byId = new Map(files.map((file) => [file.id, file]));
  const usualLength = files.reduce((sum, { terms }) => sum + terms, 0) / files.length || 1;
  const rarityOf = (holders: number) => Math.log(1 + (files.length - holders + 0.5) / (holders + 0.5));
  const scores: Scores = new Map();
  const rarities = new Map<Sought, number>();
  for (const word of sought) {
    const counts = countsOf(db, word, byId, usualLength);
    const rarity = rarityOf(counts.size);
    rarities.set(word, rarity);
    for (const [file, count] of counts)
      add(scores, file, (rarity * count * (SATURATION + 1)) / (count + SATURATION));
  }
  for (const pair of neighbours(words)) {
    const holders = [...filesWithPhrase(db, pair, false)].flatMap((id) => byId.get(id) ?? []);
    for (const file of holders)
      if (scores.has(file)) add(scores, file, rarityOf(holders.length) * WEIGHT.pair);
  }

  const indexes = [...scores.keys()].filter(({ filePath }) => `/${filePath}`.endsWith("/MEMORY.md"));
  for (const index of indexes) scores.set(index, (scores.get(index) ?? 0) * INDEX_SHARE);
  for (const index of bestFirst(indexes, scores).slice(0, MAX_INDEXES_READ)) {
    for (const [file, terms] of linesByNote(db, index, files)) {
      for (const [word, rarity] of rarities) {
        const weight = terms.reduce((most, term) => Math.max(most, word.weightOf(term)), 0);
        if (weight > 0) add(scores, file, rarity * weight * WEIGHT.indexLine);
      }
    }
  }
  return scores;
}

/** How often each file has a word, weighted by its form and place. In a long text it counts for less. */
function countsOf(db: Reader, word: Sought, byId: Map<number, IndexedFile>, usualLength: number): Scores {
  const counts: Scores = new Map();
  const diluted = ({ terms }: IndexedFile) => 1 / (1 - LENGTH_EFFECT + (LENGTH_EFFECT * terms) / usualLength);
  for (const found of occurrencesOf(db, word.start, word.longer)) {
    const weight = word.weightOf(found.term);
    for (const place of weight > 0 ? (["summary", "headings", "body"] as const) : []) {
      for (const id of found[place]) {
        const file = byId.get(id);
        if (file) add(counts, file, weight * WEIGHT[place] * (place === "summary" ? 1 : diluted(file)));
      }
    }
  }
  return counts;
}

/** The terms that stand side by side in a query. A note that has them so is likelier to be about the same thing. */
function neighbours(words: string[]): string[][] {
  const terms = words.flatMap(termsOf).slice(0, MAX_PAIRS + 1);
  return terms
    .slice(1)
    .map((term, at) => [terms[at] ?? "", term])
    .filter((pair) => !pair.every(isCommonWord));
}

/** The terms of each line of an index, by the note that it lists. The line sums that note up, often in other words. */
function linesByNote(db: Reader, index: IndexedFile, files: IndexedFile[]): Map<IndexedFile, string[]> {
  const beside = files.filter(({ projectKey }) => projectKey === index.projectKey);
  const byPath = new Map(beside.map((file) => [file.filePath, file]));
  const lines = readContent(db, index.sha256).slice(0, MAX_INDEX_CHARACTERS).split("\n");
  return new Map(
    lines.flatMap((line) => {
      const file = byPath.get(posix.join(posix.dirname(index.filePath), linkTarget(line) ?? ""));
      return file ? [[file, termsOf(line)] as const] : [];
    }),
  );
}

function add(sums: Scores, file: IndexedFile, amount: number): void {
  sums.set(file, (sums.get(file) ?? 0) + amount);
}

export function bestFirst(files: Iterable<IndexedFile>, scores: Scores): IndexedFile[] {
  return [...files]
    .map((file) => ({ file, score: scores.get(file) ?? 0 }))
    .sort((one, other) => other.score - one.score || one.file.id - other.file.id)
    .map(({ file }) => file);
}
