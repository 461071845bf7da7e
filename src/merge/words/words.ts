import { changed, type Side } from "../lines.js";
import { applyEdits, containsInOrder, type Edit, editsBetween, match, type Pair, regions } from "../match.js";
import { isNegation, isNumber, isWord, tokensOf, wordsOf } from "./language.js";
import { areVersions } from "./versions.js";

/** Marks that end a sentence, or part a line as strongly. */
const STOP = /^[.!?;。！？；—·|]$/;

/** Marks that end a phrase. Words on either side of one do not make a single name or value. */
const PAUSE = /^[.!?;。！？；—·|,:，、：()[\]]$/;

/** What may stand between the parts of one number or range, as in "5 to 10". */
const IN_NUMBER = /^(?:to|and|or|of|[-–/~×x]|到|至|点|點)$/;

/** What says that a task is done or dropped: its box, or a tick or cross at either end. */
const STATUS = /^\s{0,8}(?:\[[ xX]\](?=\s)|[✅✔✓☑❌])|[✅✔✓☑❌]\uFE0F?$/gu;

const STRUCK = /~~([^~]+)~~|<(?:s|del)>([^<]+)</g;

/** Each struck passage costs a search of the line, so only this many are looked for. */
const MAX_STRUCK = 16;

const CODE_SPAN = /``.{1,2000}?``|`[^`]+`/gs;

/** A line cut into tokens. They compare without their spaces, so that wrapping a paragraph anew edits no word. */
interface Tokens {
  words: string[];
  written: string[];
}

/** An edit that goes into the merged line, and the side that made it unless both did. */
interface Change extends Edit<string> {
  by: Side | undefined;
}

/** Merges two edits of one line. Undefined if they change the same words, or together say what neither side did. */
export function mergeWords(base: string, stored: string, incoming: string): string | undefined {
  if (incoming === base || incoming === stored) return stored;
  if (stored === base) return incoming;
  if (judgesAnEdit(base, stored, incoming) || judgesAnEdit(base, incoming, stored))
    return withBothEdits(base, stored, incoming);
  const [was, first, second] = [tokenize(base), tokenize(stored), tokenize(incoming)];
  const merged = mergeTokens(was, first, second);
  // Merging in again what was added before would make the line longer than both.
  if (!merged || merged.length > Math.max(first.words.length, second.words.length)) {
    if (holdsEdit(was.words, second.words, first.words)) return stored;
    if (holdsEdit(was.words, first.words, second.words)) return incoming;
  }
  return merged?.join("").replace(/^ /, "");
}

/** The side that already has the other's edit, for a line whose edits cannot be put together. */
export function withBothEdits(base: string, stored: string, incoming: string): string | undefined {
  const side = sideWithBothEdits(tokenize(base).words, tokenize(stored).words, tokenize(incoming).words);
  return side && { stored, incoming }[side];
}

/** True if one side ticked a line or struck words out, and so passed a verdict on what the other has changed. */
function judgesAnEdit(base: string, judged: string, edited: string): boolean {
  const statusOf = (line: string) => (line.match(STATUS) ?? []).join("").trim().toLowerCase();
  const wording = (line: string) => ` ${wordsOf(line.replace(STATUS, "")).join(" ")} `;
  if (![base, edited].map(statusOf).includes(statusOf(judged))) return wording(edited) !== wording(base);
  return [...judged.matchAll(STRUCK)].slice(0, MAX_STRUCK).some(([marked, first, second]) => {
    const passage = first ?? second ?? "";
    if (base.includes(marked) || edited.includes(marked) || !base.includes(passage)) return false;
    const isWholeLine = wording(passage) === wording(base);
    return isWholeLine ? wording(edited) !== wording(base) : !wording(edited).includes(wording(passage));
  });
}

/**
 * True if `later` has every word that `edited` added to `base`, in place, and no passage that it removed. An edit that
 * was merged before is recognised this way, even once `later` is too unlike the base for their diff to be trusted.
 */
export function containsEdit(base: string, edited: string, later: string): boolean {
  return holdsEdit(tokenize(base).words, tokenize(edited).words, tokenize(later).words);
}

function holdsEdit(base: string[], edited: string[], later: string[]): boolean {
  const editsTo = (words: string[]) => editsBetween(match(edited, words), edited.length, words);
  const [undone, since] = [editsTo(base), editsTo(later)];
  const keepsAdded = regions(undone, since).every(
    ({ stored: undoing, incoming: changing }) =>
      changing.length === 0 || undoing.every(({ start, end }) => start === end),
  );
  const restoresRemoved = regions(undone, since, true).some(({ stored: undoing, incoming: changing }) => {
    const written = changing.flatMap(({ items }) => items);
    return undoing.some(({ items }) => items.length > 0 && containsInOrder(written, items));
  });
  return keepsAdded && !restoresRemoved;
}

function tokenize(line: string): Tokens {
  // The first token gets a space too, so that it can follow another.
  const written = tokensOf(` ${line}`);
  return { written, words: written.map(bare) };
}

const bare = (token: string) => token.trimStart().normalize();

const spaceOf = (token: string) => token.slice(0, token.length - token.trimStart().length);

function mergeTokens(base: Tokens, stored: Tokens, incoming: Tokens): string[] | undefined {
  const [inStored, inIncoming] = [match(base.words, stored.words), match(base.words, incoming.words)];
  const editsOf = (pairs: Pair[], side: Tokens) => editsBetween(pairs, base.words.length, side.written);
  const [storedEdits, incomingEdits] = [editsOf(inStored, stored), editsOf(inIncoming, incoming)];
  if (storedEdits.length > 0 && incomingEdits.length > 0) {
    const whole = sideWithBothEdits(base.words, stored.words, incoming.words);
    if (whole) return { stored, incoming }[whole].written;
  }

  const changes: Change[] = [];
  for (const { start, end, ...edits } of regions(storedEdits, incomingEdits)) {
    const sides = {
      stored: applyEdits(edits.stored, base.written, start, end),
      incoming: applyEdits(edits.incoming, base.written, start, end),
    };
    const [first, second] = [sides.stored.map(bare), sides.incoming.map(bare)];
    const by = sideWithBothEdits(base.words.slice(start, end), first, second);
    if (by) changes.push({ start, end, items: sides[by], by: `${first}` === `${second}` ? undefined : by });
    else if (start === end && canFollow(sides.stored, sides.incoming, base.words[start - 1]))
      changes.push({ start, end, items: [...sides.stored, ...sides.incoming], by: undefined });
    else return undefined;
  }
  if (changes.some((change, at) => splices(changes[at - 1], change, base.words))) return undefined;
  if (negatesAnEdit(changes, base.words) || shareCodeSpan(changes, base.written)) return undefined;

  const [firstAt, secondAt] = [new Map(inStored), new Map(inIncoming)];
  const spaced = base.written.map((token, at) =>
    changed(
      token,
      stored.written[firstAt.get(at) ?? -1] ?? token,
      incoming.written[secondAt.get(at) ?? -1] ?? token,
    ),
  );
  // A word that replaces another also takes the line break that the other side may have put before it, or taken away.
  for (const { start, end, items, by } of changes) {
    const { written } = by === "stored" ? incoming : stored;
    const theirs = written[(by === "stored" ? secondAt : firstAt).get(start) ?? -1];
    if (end > start && items[0] && theirs && spaceOf(items[0]) === spaceOf(base.written[start] ?? ""))
      items[0] = spaceOf(theirs) + items[0].trimStart();
  }
  return applyEdits(changes, spaced);
}

/**
 * The side that has made all of the other's changes and more, if one has. It is then further from the base by exactly
 * the distance between the sides.
 */
function sideWithBothEdits(base: string[], stored: string[], incoming: string[]): Side | undefined {
  const distance = (a: string[], b: string[]) => a.length + b.length - 2 * match(a, b).length;
  const lead = distance(base, stored) - distance(base, incoming);
  if (Math.abs(lead) !== distance(stored, incoming)) return undefined;
  return lead >= 0 ? "stored" : "incoming";
}

/** Whether two insertions at one place can stand one after the other. Clauses can; "hard" and "soft" cannot. */
function canFollow(first: string[], second: string[], before = ""): boolean {
  const isPause = (token = "") => PAUSE.test(bare(token)) || token.includes("\n");
  const areApart = STOP.test(before) || isPause(first.at(-1)) || isPause(second[0]);
  return areApart && !areVersions(first.join(""), second.join(""));
}

/** True if neighbouring changes of the two sides would make one name, number or value out of a half from each. */
function splices(left: Change | undefined, right: Change, base: string[]): boolean {
  if (!left?.by || !right.by || left.by === right.by) return false;
  const between = base.slice(left.end, right.start);
  const before = bare(left.items.at(-1) ?? base[left.end - 1] ?? "");
  const after = bare(right.items[0] ?? base[right.start] ?? "");
  if ([before, ...between, after].some((word) => word === "" || PAUSE.test(word))) return false;
  if (right.items[0]?.includes("\n") && right.start === right.end) return false;
  if (between.length === 0) {
    const areBothWritten = left.items.length > 0 && right.items.length > 0;
    const isInNumber = [base[left.end - 1], base[right.start]].every((word = "") => isNumber(word));
    return (
      isInNumber || (areBothWritten && ([before, after].every(isWord) || [before, after].some(isNumber)))
    );
  }
  return (
    isNumber(before) && isNumber(after) && between.every((word) => isNumber(word) || IN_NUMBER.test(word))
  );
}

/** True if each side changed a part of one command or name between backticks. */
function shareCodeSpan(changes: Change[], base: string[]): boolean {
  let length = 0;
  const offsets = [0, ...base.map((token) => (length += token.length))];
  const offsetOf = (token = base.length) => offsets[token] ?? length;
  let next = 0;
  for (const { 0: span, index } of base.join("").matchAll(CODE_SPAN)) {
    while (next < changes.length && offsetOf(changes[next]?.end) <= index) next++;
    const sides = new Set<Side | undefined>();
    for (let at = next; offsetOf(changes[at]?.start) < index + span.length; at++) sides.add(changes[at]?.by);
    if (sides.has("stored") && sides.has("incoming")) return true;
  }
  return false;
}

/** True if one side turned a sentence into its opposite, while the other changed what that sentence is about. */
function negatesAnEdit(changes: Change[], base: string[]): boolean {
  let stops = 0;
  const sentenceAt = [0, ...base.map((word) => (STOP.test(word) ? ++stops : stops))];
  const [negated, edited] = [new Set<string>(), new Set<string>()];
  for (const { start, end, items, by } of changes) {
    const [removed, added] = [base.slice(start, end), items.map(bare)];
    const startsSentence =
      STOP.test(added[0] ?? "") || (STOP.test(base[start - 1] ?? ".") && STOP.test(added.at(-1) ?? ""));
    if (!by || (start === end && startsSentence) || ![...removed, ...added].some(isWord)) continue;
    edited.add(`${sentenceAt[start]} ${by}`);
    if (removed.filter(isNegation).length !== added.filter(isNegation).length)
      negated.add(`${sentenceAt[start]} ${by === "stored" ? "incoming" : "stored"}`);
  }
  return [...negated].some((edit) => edited.has(edit));
}
