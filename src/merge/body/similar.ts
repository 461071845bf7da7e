import { type Block, descendantsOf } from "../markdown/outline.js";
import { groupBy } from "../match.js";
import { wordsOf } from "../words/language.js";

/** Among more blocks than this, each is compared only with those that share its rarer words. */
const MAX_COMPARED = 24;

/** A larger block is known by how it starts. */
const MAX_CHARS = 16_384;

const ownWords = new WeakMap<Block, Set<string>>();
const innerWords = new WeakMap<Block, Set<string>>();

function remembered(cache: WeakMap<Block, Set<string>>, block: Block, textOf: () => string): Set<string> {
  const words = cache.get(block) ?? new Set(wordsOf(textOf().slice(0, MAX_CHARS)));
  cache.set(block, words);
  return words;
}

/** The distinct words of a block's own line. */
export const wordsOn = (block: Block) => remembered(ownWords, block, () => block.text);

/** The distinct words of all that stands under a block. */
export const wordsUnder = (block: Block) =>
  remembered(innerWords, block, () => {
    let text = "";
    for (const inner of descendantsOf(block)) {
      text += `${inner.text}\n`;
      if (text.length > MAX_CHARS) break;
    }
    return text;
  });

export function countShared<T>(a: Set<T>, b: Set<T>): number {
  if (a.size > b.size) return countShared(b, a);
  let shared = 0;
  for (const word of a) if (b.has(word)) shared++;
  return shared;
}

/** From 0 for no word in common to 1 for the same words. */
export const overlap = <T>(a: Set<T>, b: Set<T>) => (2 * countShared(a, b)) / (a.size + b.size || 1);

/** Pairs blocks whose score is above 0, the highest first and each block once, in about linear time. */
export function bestPairs(
  firsts: Block[],
  seconds: Block[],
  score: (first: Block, second: Block) => number,
): [Block, Block][] {
  if (firsts.length === 0 || seconds.length === 0) return [];
  const candidatesFor =
    Math.min(firsts.length, seconds.length) <= MAX_COMPARED / 8 || firsts.length <= MAX_COMPARED
      ? () => firsts
      : indexByWord(firsts);
  const scored: { first: Block; second: Block; value: number }[] = [];
  for (const [at, second] of seconds.entries()) {
    for (const first of candidatesFor(second, at)) {
      const value = score(first, second);
      if (value > 0) scored.push({ first, second, value });
    }
  }
  const taken = new Set<Block>();
  return scored
    .sort((a, b) => b.value - a.value)
    .filter(({ first, second }) => !taken.has(first) && !taken.has(second) && taken.add(first).add(second))
    .map(({ first, second }) => [first, second]);
}

/** Returns a function that finds the blocks likeliest to match another, and the one at the same position. */
function indexByWord(blocks: Block[]): (other: Block, at: number) => Block[] {
  const allWords = (block: Block) => [
    ...wordsOn(block),
    ...(block.children.length > 0 ? wordsUnder(block) : []),
  ];
  const index = new Map<string, Block[]>();
  for (const block of blocks) {
    for (const word of allWords(block)) if (!index.get(word)?.push(block)) index.set(word, [block]);
  }
  return (other, at) => {
    const hits = allWords(other).flatMap((word) => {
      const found = index.get(word) ?? [];
      return found.length <= MAX_COMPARED ? found : [];
    });
    const likeliest = [...groupBy(hits, (block) => block)].sort((a, b) => b[1].length - a[1].length);
    return [...new Set([...blocks.slice(at, at + 1), ...likeliest.slice(0, 4).map(([block]) => block)])];
  };
}
