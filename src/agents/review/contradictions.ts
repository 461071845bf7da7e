// Most sentences that differ in one word do not contradict each other: they are about two things, or fill in one
// template. So finding the pairs is the small part of this file, and setting the harmless ones aside is the rest.
import { posix } from "node:path";
import { groupBy } from "../../merge/match.js";
import { isNumber, wordsOf } from "../../merge/words/language.js";
import { type Claim, claimsOf } from "./claims.js";
import type { Finding } from "./findings.js";
import { placeOf, type ReadNote } from "./note-lines.js";

/** A sentence with more values than this, or in more notes, is a template. */
const MAX_VALUES = 3;
const MAX_CLAIMS = 12;
/** Two notes that differ in more values than this describe two things in one form. */
const MAX_DIFFERENCES = 3;

/** The word after one of these says when a rule holds, and two rules for two cases agree. */
const SCOPE = /^(?:for|before|after|when|whenever|if|while|during|of|about)$/;
/** "Fixed in 1.2" and "Fixed in 1.3" are both true. */
const PAST = /^(?:\w{2,}[^e]ed|was|were|had|did|ran|took|found|made|wrote|built|done)$/;
const PRESENT = /^(?:is|are|be|get|gets)$/;
/** The number after one of these names a thing, and is no value of it. */
const REFERENCE =
  /^(?:pr|mr|issue|ticket|commit|session|sprint|task|chapter|section|adr|step|phase|part|round)$/;
const PATH = /\/|\.[a-z]{1,4}$/;
const DATE = /\d{4}[-_/]?\d\d[-_/]?\d\d/;

interface Pair {
  claims: [Claim, Claim];
  /** Where their words differ. They have the same words if one negates the other. */
  at?: number;
}

/** Names two notes, in either order. */
export const pairKey = (one: ReadNote, other: ReadNote) => [one.path, other.path].sort().join("\0");

/** `distinct` has the `pairKey` of notes that were seen to say different things, however many words they share. */
export function findContradictions(notes: ReadNote[]): { findings: Finding[]; distinct: Set<string> } {
  const pairs = [...groupBy(notes.flatMap(claimsOf), ({ words }) => words.length)].flatMap(
    ([length, claims]) => {
      const sameWords = [...groupBy(claims, ({ words }) => words.join(" ")).values()];
      return [...sameWords.flatMap(opposites), ...oneWordApart(sameWords, 0, length)];
    },
  );
  const byNotes = groupBy(pairs, ({ claims: [one, other] }) => pairKey(one.note, other.note));
  const findings: Finding[] = [];
  const distinct = new Set<string>();
  for (const [key, between] of byNotes) {
    const [{ note: one }, { note: other }] = (between[0] as Pair).claims;
    // A note often says the same in its description and its text.
    const rivals = groupBy(between.filter(mayContradict), (pair) => differencesOf(pair).sort().join(" "));
    const areTwoThings = rivals.size > MAX_DIFFERENCES || (one !== other && areSiblings(one, other, between));
    if (!areTwoThings) findings.push(...[...rivals.values()].map((same) => findingOf(same.at(-1) as Pair)));
    if (areTwoThings || rivals.size > 0 || between.some(setsNotesApart)) distinct.add(key);
  }
  return { findings, distinct };
}

/** In a long note, one other word may be mere wording. As the subject, or in most of the note, it is another fact. */
function setsNotesApart({ claims, at }: Pair): boolean {
  const lengthOf = ({ lines }: ReadNote) =>
    lines.reduce((sum, { kind, text }) => sum + (kind === "prose" ? text.length : 0), 0);
  return at === 0 || claims.some(({ note, words }) => words.join(" ").length > lengthOf(note) / 3);
}

function opposites(claims: Claim[]): Pair[] {
  const [yes, no] = [
    claims.findLast(({ negation }) => !negation),
    claims.findLast(({ negation }) => negation),
  ];
  return yes && no && claims.length <= MAX_CLAIMS ? [{ claims: [yes, no] }] : [];
}

/**
 * The pairs that differ in one word between `from` and `to`. Each group holds claims with the same words, and all
 * agree outside that range. A pair agrees in one half of it too, so halving finds them without comparing all with all.
 */
function oneWordApart(groups: Claim[][], from: number, to: number): Pair[] {
  if (groups.length < 2) return [];
  if (to - from === 1) {
    if (groups.length > MAX_VALUES || groups.flat().length > MAX_CLAIMS) return [];
    return groups.flatMap((group, nth) =>
      groups
        .slice(nth + 1)
        .flat()
        .flatMap((other) => group.map((one): Pair => ({ claims: [one, other], at: from }))),
    );
  }
  const middle = (from + to) >> 1;
  const agreeingIn = (start: number, end: number) => [
    ...groupBy(groups, ([claim]) => claim?.words.slice(start, end).join(" ")).values(),
  ];
  return [
    ...agreeingIn(from, middle).flatMap((some) => oneWordApart(some, middle, to)),
    ...agreeingIn(middle, to).flatMap((some) => oneWordApart(some, from, middle)),
  ];
}

function differencesOf({ claims, at }: Pair): [string, string] {
  const differing = ({ words, negation, emphasis }: Claim) =>
    (at === undefined ? (negation ?? emphasis) : words[at]) ?? "";
  return [differing(claims[0]), differing(claims[1])];
}

function findingOf(pair: Pair): Finding {
  const [one, other] = pair.claims;
  return {
    kind: "contradiction",
    places: [placeOf(one.line), placeOf(other.line)],
    differences: differencesOf(pair),
  };
}

function mayContradict(pair: Pair): boolean {
  const { claims, at } = pair;
  const [one, other] = claims;
  const { words } = one;
  const isRule = claims.some(({ emphasis }) => emphasis);
  if (one.line === other.line || isRecord(one) || isRecord(other)) return false;
  // Within a note, a heading or the line above says what each is about.
  const isOneNote = one.note === other.note;
  const areUnderOneHead =
    one.line.heading === other.line.heading && !claims.some(({ line }) => /^\s/.test(line.text));
  if (isOneNote && !areUnderOneHead) return false;
  if (at === undefined) return true;

  const [first, second] = differencesOf(pair);
  const isValue = isNumber(first) && isNumber(second);
  const before = words[at - 1] ?? "";
  // "Never use npm" agrees with "use pnpm", and with "never use yarn".
  const negations = claims.filter(({ negation }) => negation).length;
  if (negations === 1 || (negations === 2 && !isValue)) return false;
  const isReference = isValue && (REFERENCE.test(before) || one.line.text.includes(`#${first}`));
  if (isReference || areFormsOfOneWord(first, second)) return false;
  if (!isValue && SCOPE.test(before)) return false;
  if (DATE.test(first) && isPast(words)) return false;
  // "The code is in a.ts" means the code that its note is about.
  if (PATH.test(first) && words.length <= 4) return false;
  if (isOneNote) return at > 0 && (isRule || (isValue && PRESENT.test(before)));
  if (at > 0) return words.length > 2 || isRule || (isValue && before === "use");
  // Another first word is another subject or another task, unless both are said to be the one thing of its kind.
  const areKin = !isValue && (first.endsWith(second) || second.endsWith(first));
  return (isRule && areKin) || (words[1] === "is" && /\bis (?:the|our) /.test(one.line.text));
}

function areFormsOfOneWord(one: string, other: string): boolean {
  const bare = (word: string) => word.replace(/[-_'’]|(?<=\p{L}{3})(?:e?s|e?d|e|ing)$/gu, "");
  return !isNumber(one) && bare(one) === bare(other);
}

/** Whether it tells what happened once, and so stays true whatever happens later. */
function isRecord({ note, line, words }: Claim): boolean {
  if (DATE.test(note.filePath) || DATE.test(line.heading)) return true;
  // "Failed jobs wait" only starts like "Fixed the build".
  const startsInPast = PAST.test(words[0] ?? "") && !words[1]?.endsWith("s");
  return isPast(words) && (startsInPast || words.includes("was") || words.includes("were"));
}

const isPast = (words: string[]) =>
  words.some((word) => PAST.test(word)) && !words.some((word) => PRESENT.test(word));

/** Whether two notes are about two things of a kind, such as staging and production. */
function areSiblings(one: ReadNote, other: ReadNote, pairs: Pair[]): boolean {
  const [first, second] = [nameWords(one), nameWords(other)];
  const own = [
    first.filter((word) => !second.includes(word)),
    second.filter((word) => !first.includes(word)),
  ];
  // The same sentence about each one's own subject: "The staging database is …" in staging-db.md.
  const namesSubject = pairs.some(
    (pair) =>
      pair.at === 0 && !mayContradict(pair) && differencesOf(pair).every((word) => own.flat().includes(word)),
  );
  if (namesSubject) return true;
  if (own.some(({ length }) => length !== 1) || first.length < 2) return false;
  // The names differ in one word. If that is not what the sentences differ in, it says where each holds.
  const differing = new Set(pairs.flatMap(differencesOf));
  return [one, other].every((note, nth) => {
    const word = own[nth]?.[0] ?? "";
    const isSaid = note.lines.some(({ kind, text }) => kind !== "heading" && wordsOf(text).includes(word));
    return isSaid && !differing.has(word);
  });
}

/** The words of a note's name, without the type that Claude Code puts before it. */
function nameWords({ filePath }: ReadNote): string[] {
  const name = posix.basename(filePath, ".md").replace(/^(?:user|feedback|project|reference)[-_]/, "");
  return wordsOf(name.replace(/[-_]/g, " "));
}
