import { match } from "../match.js";
import { isNegation, isNumber, POINTS_BACK, wordsOf } from "./language.js";

// With no line in the base to compare them with, only their wording tells whether two lines are versions of one
// statement ("lasts 7 days", "lasts 30 days") or two statements of one form ("Staging needs…", "Production needs…").

/** Longer lines are compared by how they start. */
const MAX_COMPARED_CHARS = 8192;

const TASK_BOX = /^\s*\[[ xX]\]\s/;
const DATE =
  /^[\s*_[(]{0,8}(\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]*Z?)?|\d\d?[/.]\d\d?[/.]\d{2,4}|\d\d?:\d\d[\d:]*|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]* \d\d?\b)/i;

/** `Port: 8080`, `**Owner:** Ana` or `TIMEOUT=5`. */
const SETTING = /^([^:：=\n]{1,48})(?::[*_]{0,2}\s|：|=)(.*)/s;

const setOf = (words: string) => new Set(words.split(" "));

/** Words before a colon that name a kind of remark, of which a note may have many. */
const REMARKS = setOf(
  "note todo fixme tip warning important see example why how gotcha idea fix bug q a remember update",
);

/** Words that name where something holds. Lines that differ in one are about different places. */
const PLACES = setOf(
  "staging production prod dev development test testing qa ci local preview sandbox linux macos mac windows ios android laptop desktop cloud frontend backend client server",
);

/** Words after which a place is the value that a line states, as in "The default is staging". */
const BEFORE_VALUE = setOf("is are use uses");

/** Words after which a number or letter tells things apart, as in "ticket 12" or "machine B", and measures nothing. */
const BEFORE_NAME = setOf(
  "line item entry note fact edit change step number no issue pr ticket bug task case row round session machine device writer client worker agent host",
);

/** Verbs whose object is one choice among several. */
const CHOOSES = setOf("prefer prefers uses");

/** Jobs of which a project has one each. */
const JOBS = setOf("build test lint format typecheck install deploy clean");

/** Words before a colon that name a kind of entry, which may still be revised. */
const ENTRIES = setOf("decision rule lesson learned convention preference");

/** Longer lines are compared only as a whole. Long reports share stock sentences without contradicting each other. */
const MAX_CHARS_BY_SENTENCE = 400;

const WEEKDAY = /^(?:mon|tues|wednes|thurs|fri|satur|sun)days?$/;
const ARTICLES = setOf("the a an");
const BEFORE_SUBJECT = setOf("the a an on in for");
const EMPHASIS = setOf("always do must please");

/** A line, read for comparing. */
export interface Wording {
  text: string;
  date: string | undefined;
  /** Without the date. */
  words: string[];
  isSentence: boolean;
  /** What it gives a value for, if it has the form of a setting. */
  setting: { name: string; valueWords: number } | undefined;
}

export function wordingOf(text: string): Wording {
  const line = text.slice(0, MAX_COMPARED_CHARS).replace(TASK_BOX, "");
  const [dated = "", date] = DATE.exec(line) ?? [];
  const rest = line.slice(dated.length);
  const [, key = "", value = ""] = SETTING.exec(rest) ?? [];
  const name = wordsOf(key);
  const isSetting = name.length > 0 && name.length <= 4 && !date && !REMARKS.has(name[0] ?? "");
  return {
    text: rest,
    date,
    words: wordsOf(rest),
    isSentence: /[.。]$/.test(rest.trimEnd()),
    setting: isSetting ? { name: name.join(" "), valueWords: wordsOf(value).length } : undefined,
  };
}

export const areVersions = (first: string, second: string) =>
  closeness(wordingOf(first), wordingOf(second)) > 0;

/** Above 0 for versions of one statement, and higher the closer they are. `inList` if they are items of a list. */
export function closeness(a: Wording, b: Wording, inList = false): number {
  if ((a.date && b.date && a.date !== b.date) || a.words.length === 0 || b.words.length === 0) return 0;
  // Comparing two long lines word by word is slow, and most have too little in common to need it.
  const known = new Set(a.words);
  if (4 * b.words.filter((word) => known.has(word)).length < Math.min(a.words.length, b.words.length) - 4)
    return 0;
  const shared = match(a.words, b.words).length;
  const share = (2 * shared) / (a.words.length + b.words.length);
  if (a.setting && b.setting) {
    const valueWords = Math.min(a.setting.valueWords, b.setting.valueWords);
    if (ENTRIES.has(a.setting.name) && shared === 1 && valueWords > 1) return 0;
    if (a.setting.name !== b.setting.name && Math.max(a.setting.valueWords, b.setting.valueWords) <= 4)
      return 0;
    if (a.setting.name === b.setting.name && valueWords <= 4) return share;
  }

  const [first, second] = [claimOf(a), claimOf(b)];
  const at = firstDifference(first, second);
  const [x, y] = [first[at], second[at]];
  if (x === undefined && y === undefined) return share;
  // One goes on where the other ends.
  if (x === undefined || y === undefined) return at >= 3 || (at === 2 && share >= 0.5) ? share : 0;

  if (PLACES.has(x) && PLACES.has(y) && !BEFORE_VALUE.has(first[at - 1] ?? "")) return 0;
  if (canBothHold(a, b)) return 0;
  const isName = (word: string) => isNumber(word) || word.length === 1;
  if (BEFORE_NAME.has(first[at - 1] ?? "") && isName(x) && isName(y)) return 0;
  // "30s" and "v2" are values, but "dev-17" is a name.
  const areValues = [x, y].every(
    (word) => WEEKDAY.test(word) || (isNumber(word) && !/^[a-z]{2,}[\d-]/.test(word)),
  );
  const isSubject = first.slice(0, at).every((word) => BEFORE_SUBJECT.has(word));
  const isInserted = shared === Math.min(a.words.length, b.words.length);
  if (isSubject && !areValues && !isInserted) {
    // Only one thing "is the package manager".
    const [role, otherRole] = [first, second].map((words) => words.slice(at + 1).join(" "));
    const isOneRole = role === otherRole && /^(?:is|are) (?:the|our) /.test(role ?? "");
    return isOneRole || (!inList && shared >= 4 && share >= 0.75) ? share : 0;
  }
  // "Install with npm." says enough to be contradicted. "Run the linter." and "from machine one" do not.
  const saysEnough =
    areValues ||
    CHOOSES.has(first[at - 1] ?? "") ||
    (a.isSentence && b.isSentence && !a.words.some((word) => ARTICLES.has(word)));
  return share >= 0.6 && shared >= (saysEnough ? 2 : 3) ? share : 0;
}

/** True for two headings such as "Staging setup" and "Production setup". */
export function nameOtherPlaces(first: string, second: string): boolean {
  const [a, b] = [first, second].map((text) => wordsOf(text).find((word) => PLACES.has(word)));
  return !!a && !!b && !a.startsWith(b) && !b.startsWith(a);
}

/** True for two instructions of one form, where following one does not stand in the way of the other. */
function canBothHold(a: Wording, b: Wording): boolean {
  const at = firstDifference(a.words, b.words);
  const both = (test: (word: string, line: Wording) => boolean) =>
    [a, b].every((line) => test(line.words[at] ?? "", line));
  const after = ({ words }: Wording) => words.slice(at + 1);
  const isPath = (word: string, { text }: Wording) =>
    /^\D+[./]\D+$/.test(word) || text.toLowerCase().includes(`${word}/`);
  const [verb = "", before = ""] = [a.words[0], a.words[at - 1]];

  // "Do not edit dist/" and "Do not edit vendor/".
  const isBan = /^\W*(?:do not|don['’]t|never)\b[^,;:—]*$/i.test(a.text);
  if (isBan && both(isPath) && !after(a).length && !after(b).length) return at > 1;
  // "Set DATABASE_URL" and "Set REDIS_URL".
  if (before === "set" || before === "export")
    return both((word, { text }) => word.includes("_") && text.includes(word.toUpperCase()));
  // "See api.md for the API" and "See db.md for the schema".
  if (verb === "see" && both((word, line) => isPath(word, line) && after(line)[0] === "for"))
    return !after(a).some((word) => !BEFORE_SUBJECT.has(word) && after(b).includes(word));
  // "Run the lint before committing", or "Use make test to test", and the same for another job.
  return (
    (verb === "run" || verb === "use") &&
    both(
      (word, line) => JOBS.has(word) && after(line).some((next) => [word, "before", "after"].includes(next)),
    )
  );
}

const sentences = new WeakMap<Wording, Wording[]>();

/** The sentences of a line that say enough to be contradicted, without the others. */
function sentencesOf(line: Wording): Wording[] {
  const found =
    sentences.get(line) ??
    line.text
      .split(/(?<=[.!?;])\s+|(?<=[。！？])/)
      .filter((text, at) => at === 0 || !POINTS_BACK.test(text))
      .map(wordingOf)
      .filter(({ words }) => words.length >= 3);
  sentences.set(line, found);
  return found;
}

/** Above 0 if two lines, whatever else they say, each hold a version of one sentence. */
export function sentenceCloseness(a: Wording, b: Wording): number {
  if (Math.max(a.text.length, b.text.length) > MAX_CHARS_BY_SENTENCE) return 0;
  if (a.date !== b.date || (a.setting && b.setting && a.setting.name !== b.setting.name)) return 0;
  const areRivals = (x: Wording, y: Wording) => {
    const value = claimOf(x)[0] === claimOf(y)[0] ? closeness(x, y, true) : 0;
    return value >= 0.65 && value < 1;
  };
  return sentencesOf(a).some((x) => sentencesOf(b).some((y) => areRivals(x, y))) ? 0.1 : 0;
}

/** What a line is about, whether it says to do it always or never. */
const claimOf = ({ words }: Wording) => words.filter((word) => !isNegation(word) && !EMPHASIS.has(word));

function firstDifference(a: string[], b: string[]): number {
  const at = a.findIndex((word, n) => word !== b[n]);
  return at < 0 ? a.length : at;
}

/**
 * True if `neighbour`, which an author keeps beside `line`, differs from it where `rival` does and by no more. The
 * three are then a series, such as "Shard 1 is full", "Shard 2 is full" and "Shard 3 is full".
 */
export function isSeries(line: Wording, rival: Wording, neighbour: Wording): boolean {
  const at = firstDifference(line.words, rival.words);
  const shared = ({ words }: Wording) => match(line.words, words).length;
  return (
    at < Math.min(line.words.length, rival.words.length) &&
    line.date === neighbour.date &&
    firstDifference(line.words, neighbour.words) === at &&
    firstDifference(rival.words, neighbour.words) === at &&
    shared(neighbour) >= shared(rival)
  );
}
