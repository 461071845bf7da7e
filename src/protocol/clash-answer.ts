import { isMap, parseDocument } from "yaml";

// What may stand in place of a clash. The server holds every worker to these rules, and ours adds stricter ones.

/** The two texts of a clash. */
export interface ClashSides {
  stored: string;
  incoming: string;
}

/** Words that an answer may add or drop, since none of them states a fact. */
export const JOINING_WORDS = ["a", "also", "an", "and", "the"];

/** Punctuation that may change where two sentences are joined. A question mark is not among it. */
const LOOSE_PUNCTUATION = /^[("]+|[.,;:)"]+$/g;

/** Numbers, paths, flags and operators count as words, and must match exactly. */
export function wordsOf(text: string): string[] {
  return text
    .normalize()
    .split(/[\s。、，；]+/)
    .map((word) => word.replace(LOOSE_PUNCTUATION, ""))
    .map((word) => (/^\p{Lu}[\p{Ll}'’]+$/u.test(word) ? word.toLowerCase() : word))
    .filter((word) => word !== "" && !JOINING_WORDS.includes(word));
}

/**
 * The length of the fewest whole lines at the start of `text` that hold the words of every line of both sides, each
 * line's in order. Undefined if all of `text` does not. It takes one pass, however many lines the sides have.
 */
export function lengthHolding(text: string, { stored, incoming }: ClashSides): number | undefined {
  // The lines that are not complete yet, under the word that each needs next.
  const waiting = new Map<string, Iterator<string>[]>();
  function advance(line: Iterator<string>): void {
    const { done, value: word } = line.next();
    if (!done && !waiting.get(word)?.push(line)) waiting.set(word, [line]);
  }
  for (const line of `${stored}\n${incoming}`.split("\n")) advance(wordsOf(line).values());

  for (const { 0: line, index } of text.matchAll(/\S[^\n]*\n?/g)) {
    for (const word of wordsOf(line)) {
      const served = waiting.get(word) ?? [];
      waiting.delete(word);
      for (const line of served) advance(line);
    }
    if (waiting.size === 0) return index + line.length;
  }
  return undefined;
}

const NEGATION = /^(no|not|never|none|nor|cannot|without|except|only|avoid|.*n['’]t)$/i;

/** "Never use tabs" holds every word of "use tabs", in order, and says the opposite. Such sides must both be there in full. */
export function hidesNegation(answer: string, { stored, incoming }: ClashSides): boolean {
  const negationsIn = (text: string) => `${wordsOf(text).filter((word) => NEGATION.test(word))}`;
  const isShorter = wordsOf(answer).length < wordsOf(`${stored}\n${incoming}`).length;
  return isShorter && negationsIn(stored) !== negationsIn(incoming);
}

/** A clash in frontmatter can be replaced only by that one field, as valid YAML, with no side turned into a comment. */
export function isSameField(answer: string, { stored, incoming }: ClashSides): boolean {
  if (/\s#/.test(answer) && !/\s#/.test(stored + incoming)) return false;
  const { errors, contents } = parseDocument(answer);
  const key = stored.slice(0, stored.indexOf(":") + 1);
  return errors.length === 0 && isMap(contents) && contents.items.length === 1 && answer.startsWith(key);
}
