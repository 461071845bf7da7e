import { mergeBody } from "./body.js";
import { findClashes, markClash, resolveClashes, withoutMarkers } from "./clash.js";
import { bodyOnly, type Parts, splitNote } from "./fields.js";
import { mergeFrontmatter } from "./frontmatter.js";
import { normalizeEndings, restoreEndings } from "./line-endings.js";
import { hasMoreLines, type MergeInput, type MergeResult, type Side, splitLines } from "./lines.js";
import { Budget, type Budgets, containsInOrder } from "./match.js";

/** The most lines that a version may have, not counting those that open or close all three. */
const MAX_LINES = 10_000;

/** A push with no base may have been merged already. Past this many lines, the note is not searched for it. */
const MAX_SEARCHED_LINES = 100_000;

/** Larger frontmatter is merged as text. Two blocks of this size together are still read as frontmatter. */
const MAX_YAML = { lines: 500, chars: 24_000 };

/** For each of the three budgets. A merge that uses them all up takes some tens of milliseconds. */
const MAX_STEPS = 1_000_000;

/**
 * Merges two versions of a note, keeping what either added. Deterministic, and never throws.
 * Work is bounded whatever the input: past the bound, both sides are kept as a clash.
 */
export function merge(input: MergeInput): MergeResult {
  return mergeTrivially(input) ?? mergeParts(input);
}

/** The result where only one side changed anything, or both made the same change. */
function mergeTrivially({ base, stored, incoming }: MergeInput): MergeResult | undefined {
  if (incoming === stored || incoming === base) return { content: stored, clashes: 0 };
  return stored === base ? { content: incoming, clashes: 0 } : undefined;
}

function mergeParts(input: MergeInput): MergeResult {
  const [stored, incoming, base] = partsOf(input);
  const budget = () => new Budget(MAX_STEPS);
  const budgets = { lines: budget(), similarity: budget(), words: budget() };

  const yaml = mergeFrontmatter({ base: base?.yaml, stored: stored.yaml, incoming: incoming.yaml }, budgets);
  const bodies = { base: base?.body, stored: stored.body, incoming: incoming.body };
  const body = mergeTrivially(bodies) ?? mergeBounded(bodies, budgets);
  const { open, close } = stored.open ? stored : incoming;
  const frontmatter = yaml.content && open + yaml.content + close;
  return { content: restoreEndings(frontmatter + body.content, input), clashes: yaml.clashes + body.clashes };
}

function partsOf({ stored, incoming, base }: MergeInput): [Parts, Parts, Parts | undefined] {
  const [first = "", second = "", was = ""] = normalizeEndings([stored, incoming, base ?? ""]);
  const isLarge = ({ yaml }: Parts) => yaml.length > MAX_YAML.chars || hasMoreLines(yaml, MAX_YAML.lines);
  const split = [first, second, was].map(splitNote).some(isLarge) ? bodyOnly : splitNote;
  return [split(first), split(second), base === undefined ? undefined : split(was)];
}

function mergeBounded(input: MergeInput, budgets: Budgets): MergeResult {
  const { base, stored, incoming } = input;
  const texts = [stored, incoming, base ?? stored];
  const isLong = (text: string) => hasMoreLines(text, MAX_LINES);
  const { head, tail } = texts.some(isLong) ? commonEnds(texts) : { head: 0, tail: 0 };
  const middle = (text: string) => text.slice(head, text.length - tail);
  if (texts.map(middle).some(isLong)) return clashWhole(input);

  const sides = { stored: middle(stored), incoming: middle(incoming) };
  const merged = mergeBody({ ...sides, base: base && blankOutDisputedClashes(middle(base), sides) }, budgets);
  if (!merged) return clashWhole(input);
  const content = stored.slice(0, head) + merged.content + stored.slice(stored.length - tail);
  return { ...merged, content };
}

/**
 * If one side keeps a clash's first text and the other its second, each has deleted what the other kept, and a plain
 * merge would drop both. With a placeholder for that clash in the base, both have rewritten it, and so clash again.
 */
function blankOutDisputedClashes(base: string, sides: Omit<MergeInput, "base">): string {
  const count = findClashes(base).length;
  const texts = [sides.stored, sides.incoming];
  if (count === 0 || texts.some((text) => findClashes(text).length >= count)) return base;
  const [first, second] = texts.map((text) => new Set(splitLines(text)));
  const keeps = (side: Set<string> | undefined, text: string) =>
    splitLines(text).every((line) => side?.has(line));
  return resolveClashes(base, ({ stored, incoming }) => {
    const neitherIsInBoth = [stored, incoming].every((text) => !(keeps(first, text) && keeps(second, text)));
    const eachIsInOne = [stored, incoming].every((text) => keeps(first, text) || keeps(second, text));
    return neitherIsInBoth && eachIsInOne ? "recall-clash" : undefined;
  });
}

/** How many characters of whole lines open all the texts, and how many close them. Never cuts into a clash. */
export function commonEnds(texts: string[]): { head: number; tail: number } {
  const [first = "", ...others] = texts;
  const shortest = Math.min(...texts.map(({ length }) => length));
  const opening = longest(shortest, (size) =>
    others.every((text) => text.slice(0, size) === first.slice(0, size)),
  );
  let head = first.slice(0, opening).lastIndexOf("\n") + 1;
  const closing = longest(shortest - head, (size) =>
    others.every((text) => text.slice(-size) === first.slice(-size)),
  );
  const startsLine = (size: number) => texts.every((text) => (text.at(-size - 1) ?? "\n") === "\n");
  let tail = startsLine(closing) ? closing : first.length - first.indexOf("\n", first.length - closing) - 1;

  for (const text of head + tail > 0 ? texts : []) {
    for (const { start, end } of findClashes(text)) {
      if (start < head && head < end) head = start;
      if (start < text.length - tail && text.length - tail < end) tail = text.length - end;
    }
  }
  return { head, tail };
}

/** The largest size up to `limit` that fits. It bisects, since V8 compares strings far faster than a loop would. */
function longest(limit: number, fits: (size: number) => boolean): number {
  let [low, high] = [0, limit];
  while (low < high) {
    const size = Math.ceil((low + high) / 2);
    if (fits(size)) low = size;
    else high = size - 1;
  }
  return low;
}

/** The merge of last resort: all that lies between the sides' common ends becomes one clash. */
export function clashWhole({ base, stored, incoming }: MergeInput): MergeResult {
  const { head, tail } = commonEnds([stored, incoming]);
  const middle = (text: string) => text.slice(head, text.length - tail);
  const [first, second] = [middle(stored), middle(incoming)];
  const [firstText, secondText] = [withoutMarkers(first), withoutMarkers(second)];
  // If the stored clash already offers the incoming text, this push has been merged before.
  const offers = (side: Side) => resolveClashes(first, (clash) => clash[side]) === secondText;
  if (offers("incoming") || offers("stored")) return { content: stored, clashes: 0 };
  const searchable =
    base === undefined && ![first, second].some((text) => hasMoreLines(text, MAX_SEARCHED_LINES));
  if (searchable && containsInOrder(splitLines(first), splitLines(second)))
    return { content: stored, clashes: 0 };
  const marked = markClash(firstText, secondText);
  return { content: stored.slice(0, head) + marked + stored.slice(stored.length - tail), clashes: 1 };
}
