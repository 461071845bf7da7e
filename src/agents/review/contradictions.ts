// Most sentences that differ in one word do not contradict each other: they are about two things, or fill in one
// template. So finding the pairs is the small part of this file, and setting the harmless ones aside is the rest.
import { groupBy } from "../../merge/match.js";
import { isNumber } from "../../merge/words/language.js";
import { CHOICES } from "./alternatives.js";
import { type Claim, claimsOf } from "./claims.js";
import type { Finding } from "./findings.js";
import { placeOf, type ReadNote } from "./note-lines.js";
import { areValues, type Rivalry, rivalryOf } from "./rivals.js";
import { areSiblings, areSiblingTitles } from "./siblings.js";

/** A sentence with more values than this, or in more notes, is a template, unless it is a rule ("always"). */
const MAX_VALUES = 3;
const MAX_CLAIMS = 12;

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
    const rivals = between.flatMap((pair) => {
      const why = whyRivals(pair);
      return why ? { ...pair, why } : [];
    });
    // "The tenant is acme" in acme.md takes no side: it says what the note is about.
    const disputed = new Set(rivals.filter(({ why }) => why !== "identity").flatMap(differencesOf));
    const areTwoThings = one !== other && areSiblings(one, other, disputed);
    if (areTwoThings || rivals.length > 0 || between.some(setsNotesApart)) distinct.add(key);
    if (areTwoThings) continue;
    const inOneSetting = rivals.filter(
      ({ claims: [a, b] }) => !areSiblingTitles(a.line.heading, b.line.heading, disputed),
    );
    findings.push(...withoutEchoes(inOneSetting).map(findingOf));
  }
  return { findings, distinct };
}

/** A note often says the same in its description and its text. The pair that is all text stands for the others. */
function withoutEchoes(pairs: Pair[]): Pair[] {
  const isText = ({ claims }: Pair) => claims.every(({ line }) => line.kind === "prose");
  return [...groupBy(pairs, (pair) => differencesOf(pair).sort().join(" ")).values()].flatMap((same) => {
    const bySentence = new Map(same.filter(isText).map((pair) => [pair.claims[0].words.join(" "), pair]));
    return bySentence.size > 0 ? [...bySentence.values()] : same.slice(-1);
  });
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
  const isTemplate = claims.length > MAX_CLAIMS && !claims.some(({ emphasis }) => emphasis);
  return yes && no && !isTemplate ? [{ claims: [yes, no] }] : [];
}

/**
 * The pairs that differ in one word between `from` and `to`. Each group holds claims with the same words, and all
 * agree outside that range. A pair agrees in one half of it too, so halving finds them without comparing all with all.
 */
function oneWordApart(groups: Claim[][], from: number, to: number): Pair[] {
  if (groups.length < 2) return [];
  if (to - from === 1) {
    const isTemplate = groups.length > MAX_VALUES || groups.flat().length > MAX_CLAIMS;
    const isChosenRule = ({ emphasis, words }: Claim) => emphasis && CHOICES.has(words[from] ?? "");
    const kept = isTemplate
      ? groups.map((group) => group.filter(isChosenRule).slice(-1)).filter(({ length }) => length > 0)
      : groups;
    return kept.flatMap((group, nth) =>
      kept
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

function whyRivals(pair: Pair): Rivalry | "negation" | undefined {
  const { claims, at } = pair;
  const [one, other] = claims;
  const { words } = one;
  if (one.line === other.line || isRecord(one) || isRecord(other)) return undefined;
  // Within a note, a heading or the line above says what each is about.
  const isOneNote = one.note === other.note;
  const areUnderOneHead =
    one.line.heading === other.line.heading && !claims.some(({ line }) => /^\s/.test(line.text));
  if (isOneNote && !areUnderOneHead) return undefined;
  if (at === undefined) return "negation";

  const [first, second] = differencesOf(pair);
  const isValue = areValues(first, second);
  const before = words[at - 1] ?? "";
  // "Never use npm" agrees with "use pnpm", and with "never use yarn".
  const negations = claims.filter(({ negation }) => negation).length;
  if (negations === 1 || (negations === 2 && !isValue)) return undefined;
  const isReference = isValue && (REFERENCE.test(before) || one.line.text.includes(`#${first}`));
  if (isReference || areFormsOfOneWord(first, second)) return undefined;
  if (DATE.test(first) && isPast(words)) return undefined;
  // "The code is in a.ts" means the code that its note is about.
  if (PATH.test(first) && words.length <= 4) return undefined;
  // One author who writes two such lines in a row mostly means a list.
  const isRule = claims.some(({ emphasis }) => emphasis);
  if (isOneNote && !(at > 0 && (isRule || (isValue && PRESENT.test(before))))) return undefined;
  return rivalryOf(claims, at);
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
