// "The tests need Redis" and "The tests need Docker" differ in one word, and both hold. Two words are rivals only if
// one excludes the other: they are known to, or they fill a place in the sentence that has room for one.
import { isNumber } from "../../merge/words/language.js";
import { CHOICES, OPPOSITES } from "./alternatives.js";
import type { Claim } from "./claims.js";

/** Why two words exclude each other. */
export type Rivalry =
  /** Two numbers for one quantity. */
  | "value"
  /** Known alternatives, or opposites. */
  | "choice"
  /** Two names for what one job is done with. */
  | "means"
  /** Two names for what or where one thing is. */
  | "identity";

// Each of these is matched with the words before the place.
/** The word says when a rule holds, and two rules for two cases agree. */
const CASE = /\b(?:for|before|after|during|of|about)$|\b(?:when|whenever|if|while|unless)\b(?: \S+){0,4}$/;
/** There is room for any number of these. */
const ONE_OF_MANY = /\b(?:support|accept|include|contain|cover|handle|know|work(?:s? with))s?(?: \S+)?$/;
const NEED = /\b(?:needs?|requires?|has|have|depends? on)$/;
const IS = /\b(?:is|are|be)$/;
const WISH = /\b(?:prefer|want|like|keep|use|write|give|set|turn)s?\b/;
const MEANS = /\b(?:with|via|using|through)$|\b(?:write|answer|reply|respond)\b.* in$/;
const WHERE = /\b(?:(?:is|are) \w+(?:ed|en|pt|lt)|lives?|go|goes) (?:in|on|at|to|by)$/;
const THE_ONE = /\b(?:default|primary|preferred|current)\b/;

/** `at` is the one place in which the words of the claims differ. */
export function rivalryOf(claims: [Claim, Claim], at: number): Rivalry | undefined {
  const [one, other] = claims.map(({ words }) => words[at]) as [string, string];
  const [{ words, sentence }] = claims;
  const before = words.slice(0, at).join(" ");
  const isRule = claims.some(({ emphasis }) => emphasis);
  const areChoices = CHOICES.areApart(one, other);
  const areOpposites = OPPOSITES.areApart(one, other) || negates(one, other) || negates(other, one);

  // Another first word is another subject or another task, unless both are said to be the one thing of its kind.
  if (at === 0) {
    if (words[1] === "is" && /\bis (?:the|our) /.test(sentence)) return "means";
    return (isRule && areChoices) || (areOpposites && /^(?:en|dis|in|ex)\w+e$/.test(one))
      ? "choice"
      : undefined;
  }
  if (ONE_OF_MANY.test(before)) return undefined;
  if (areValues(one, other)) return words.length > 2 || isRule || before === "use" ? "value" : undefined;
  if (CASE.test(before) || NEED.test(before)) return undefined;
  if (areChoices) return words.length > 2 || isRule || WISH.test(before) ? "choice" : undefined;
  if (areOpposites) return WISH.test(before) || at === words.length - 1 ? "choice" : undefined;
  // They are two spellings of one choice, or do different jobs.
  if (CHOICES.has(one) && CHOICES.has(other)) return undefined;

  const areNames = claims.every((claim) => isName(claim, at));
  // Before a noun, it says which one is meant: "with the Stripe key".
  const endsPhrase = /^(?:|for|in|on|to|as|and|by|before|after|when|here)$/.test(words[at + 1] ?? "");
  if (!endsPhrase) return undefined;
  if (MEANS.test(before) && (areNames || (isRule && claims.every((claim) => isBare(claim, at)))))
    return "means";
  if (areNames && /\buses?$/.test(before) && /^(?:for|as|to)$/.test(words[at + 1] ?? "")) return "means";
  if (IS.test(before) && (areNames || THE_ONE.test(before))) return "identity";
  return areNames && WHERE.test(before) ? "identity" : undefined;
}

const negates = (word: string, other: string) =>
  other.length > 3 && word.replace(/^(?:un|non-?|dis)/, "") === other;

/** "v1" and "v2" are, but "s3" and "ec2" are names that happen to have a digit. */
export function areValues(one: string, other: string): boolean {
  const [first, second] = [one, other].map((word) => /^[a-z]+(?=\d)/.exec(word)?.[0]);
  return isNumber(one) && isNumber(other) && first === second;
}

/** The word as it is written, and the text before it. */
function written({ sentence, words }: Claim, at: number): { before: string; word: string } {
  const word = words[at] ?? "";
  const start = Math.max(0, sentence.toLowerCase().lastIndexOf(word));
  return { before: sentence.slice(0, start), word: sentence.slice(start, start + word.length) };
}

/** A name has a capital, a digit or a mark in it, or is set as code. */
function isName(claim: Claim, at: number): boolean {
  const { before, word } = written(claim, at);
  return /[\p{Lu}\d_./@:]/u.test(word) || /[`#"]$/.test(before) || CHOICES.has(word);
}

/** A singular with no article may be a name in lower case: "with kamal", but not "with a verb" or "with examples". */
function isBare(claim: Claim, at: number): boolean {
  const { before, word } = written(claim, at);
  return isName(claim, at) || !(/\b(?:an?|the) \W*$/i.test(before) || word.endsWith("s"));
}
