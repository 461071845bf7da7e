import { isMap, parseDocument } from "yaml";
import type { Clash } from "../merge/index.js";

/** The only words that an answer may add. None of them states a fact. */
export const JOINING_WORDS = ["a", "also", "an", "and", "the"];

/** Punctuation that may change where two sentences are joined. A question mark is not among it. */
const LOOSE_PUNCTUATION = /^[("]+|[.,;:)"]+$/g;

const NEGATION = /^(no|not|never|none|nor|cannot|without|except|only|avoid|.*n['’]t)$/i;

type Sides = Pick<Clash, "stored" | "incoming">;

/**
 * Why `answer` must not replace a clash, if there is a reason. Nothing here recognises a refusal, a question or a
 * placeholder as such: each of them drops words, or brings words of its own.
 */
export function faultIn(answer: string, { stored, incoming }: Sides): string | undefined {
  const written = wordsOf(answer);
  const lines = `${stored}\n${incoming}`.split("\n").map(wordsOf);
  if (answer.trim() === "" || !lines.every((line) => isSubsequence(line, written))) {
    return "the answer drops or reorders words";
  }
  const given = lines.flat();
  const known = new Set(given);
  if (written.length > given.length || !written.every((word) => known.has(word))) {
    return "the answer adds words of its own";
  }
  // "Never use tabs" holds every word of "use tabs", in order, and says the opposite.
  if (written.length < given.length && negationsIn(stored) !== negationsIn(incoming)) {
    return "the answer joins versions of which one is negated";
  }
  return undefined;
}

/** The further rule for a clash in frontmatter, where the answer has to be that one field. */
export function faultInField(answer: string, { stored }: Sides): string | undefined {
  const { errors, contents } = parseDocument(answer);
  const isOneField = errors.length === 0 && isMap(contents) && contents.items.length === 1;
  const key = stored.slice(0, stored.indexOf(":") + 1);
  return isOneField && answer.startsWith(key) ? undefined : "the answer is not the field as valid YAML";
}

/** Numbers, paths, flags and operators count as words, and must match exactly. */
function wordsOf(text: string): string[] {
  return text
    .normalize()
    .split(/[\s。、，；]+/)
    .map((word) => word.replace(LOOSE_PUNCTUATION, ""))
    .map((word) => (/^\p{Lu}[\p{Ll}'’]+$/u.test(word) ? word.toLowerCase() : word))
    .filter((word) => word !== "" && !JOINING_WORDS.includes(word));
}

function negationsIn(text: string): string {
  return wordsOf(text)
    .filter((word) => NEGATION.test(word))
    .join(" ");
}

function isSubsequence(part: string[], whole: string[]): boolean {
  let found = 0;
  for (const word of whole) if (word === part[found]) found++;
  return found === part.length;
}
