import { type Block, descendantsOf, hasWords, isStatement } from "../markdown/outline.js";
import { firstCell } from "../markdown/table-rows.js";
import { closeness, isSeries, sentenceCloseness, type Wording, wordingOf } from "../words/versions.js";
import { bestPairs, countShared, overlap, wordsOn, wordsUnder } from "./similar.js";

/** How many siblings above and below a line are looked at to tell whether it is one of a series. */
const NEIGHBOURS = 6;

/** Sections with unrelated headings are versions of each other only if they have this many lines in common. */
const MIN_COMMON_LINES = 4;

/** Pairs the blocks of two sides that are versions of each other: lines, sections, code blocks or tables. */
export function findRivals(firsts: Block[], seconds: Block[]): [Block, Block][] {
  const wordings = new Map<Block, Wording>();
  function read(block: Block): Wording {
    const wording = wordings.get(block) ?? wordingOf(block.text);
    wordings.set(block, wording);
    return wording;
  }

  function score(a: Block, b: Block): number {
    const kind =
      a.kind === b.kind || [a, b].every(({ kind }) => kind === "text" || kind === "item")
        ? a.kind
        : undefined;
    switch (kind) {
      case "heading":
        return sectionScore(a, b);
      case "fence":
        return codeScore(a, b);
      case "table":
        return overlap(wordsOn(a), wordsOn(b)) >= 0.5 && a.key !== b.key
          ? countShared(rowNames(a), rowNames(b))
          : 0;
      case "row":
        return a.key !== b.key &&
          firstCell(a.text) &&
          !hasNamesake(a) &&
          !hasNamesake(b) &&
          firstCell(a.text) === firstCell(b.text)
          ? 1
          : 0;
      case "text":
      case "item":
      case "label":
      case "code":
        return lineScore(a, b);
      default:
        return 0;
    }
  }

  function lineScore(a: Block, b: Block): number {
    if (a.key === b.key || a.target || b.target || countShared(wordsOn(a), wordsOn(b)) === 0) return 0;
    const value =
      closeness(read(a), read(b), a.kind === "item") ||
      (a.kind === "code" ? 0 : sentenceCloseness(read(a), read(b)));
    const isOneOfSeries = (line: Block, rival: Block) =>
      neighboursOf(line).some((neighbour) => isSeries(read(line), read(rival), read(neighbour)));
    return value > 0 && !isOneOfSeries(a, b) && !isOneOfSeries(b, a) ? value : 0;
  }

  const canRival = (block: Block) => block.kind === "fence" || hasWords(block);
  return bestPairs(firsts.filter(canRival), seconds.filter(canRival), score);
}

/** The texts of a clash stand side by side, but not because an author holds both to be true. */
function neighboursOf(block: Block): Block[] {
  const near =
    block.parent?.children.slice(Math.max(0, block.at - NEIGHBOURS), block.at + NEIGHBOURS + 1) ?? [];
  return near.filter((other) => other !== block && other.kind === block.kind && !other.clash);
}

/** A table's first column names its rows, unless names repeat there, as the dates of a log do. */
const hasNamesake = (row: Block) =>
  neighboursOf(row).some(({ text }) => firstCell(text) === firstCell(row.text));

const rowNames = ({ children }: Block) =>
  new Set(children.slice(0, 100).map(({ text }) => firstCell(text) ?? ""));

function codeScore(a: Block, b: Block): number {
  const [first, second] = [wordsUnder(a), wordsUnder(b)];
  const alike = overlap(first, second);
  const opensAlike = a.children[0]?.key === b.children[0]?.key;
  const isPart = countShared(first, second) === Math.min(first.size, second.size);
  return a.shape !== b.shape && (alike > 0.6 || (opensAlike && (isPart || alike >= 0.5))) ? alike : 0;
}

function sectionScore(a: Block, b: Block): number {
  if (isSpeltAlike(a, b)) return 2;
  const alike = overlap(wordsUnder(a), wordsUnder(b));
  if (alike === 0) return 0;
  // As "Deploy" does "Deploying to the cloud".
  const abridges = (short: Block, long: Block) =>
    [...wordsOn(short)].every((word) =>
      [...wordsOn(long)].some(
        (other) => other === word || (/^\p{L}{3}/u.test(word) && other.startsWith(word)),
      ),
    );
  if (alike >= 0.6 && wordsOn(a).size + wordsOn(b).size <= 32 && (abridges(a, b) || abridges(b, a)))
    return alike;
  if (alike < 0.6 && !(isTitle(a) && isTitle(b))) return 0;
  const [first, second] = [factsUnder(a), factsUnder(b)];
  const common = countShared(first, second);
  const isCopy =
    isTitle(a) && isTitle(b)
      ? common >= 2 && overlap(first, second) >= 0.5
      : common >= MIN_COMMON_LINES && overlap(first, second) >= 0.75;
  return isCopy ? alike : 0;
}

function factsUnder(section: Block): Set<number> {
  return new Set(
    [...descendantsOf(section)]
      .filter((block) => isStatement(block) && block.kind !== "code")
      .map(({ key }) => key),
  );
}

const isTitle = ({ level, parent }: Block) => level === 1 && parent?.children.length === 1;

const spelling = ({ text }: Block) => text.toLowerCase().replace(/^#+|\n.*$|[\s*_:]/g, "");

export const isSpeltAlike = (a: Block, b: Block) => spelling(a) === spelling(b);

/** True if the lines under two rival headings are about one thing, whichever of the headings is chosen. */
export const namesOneSection = (a: Block, b: Block) =>
  isSpeltAlike(a, b) || (isTitle(a) && isTitle(b)) || sameChildren(a, b);

const sameChildren = (a: Block, b: Block) =>
  `${a.children.map(({ shape }) => shape)}` === `${b.children.map(({ shape }) => shape)}`;
