import { mergeBody } from "./body.js";
import { findClashes, resolveClashes } from "./clash.js";
import { bodyOnly, type Parts, splitNote } from "./fields.js";
import { mergeFrontmatter } from "./frontmatter.js";
import { clean, restore } from "./layout.js";
import { hasMoreLines, splitLines } from "./line.js";
import { Budget } from "./match.js";
import { commonEnds, keepBoth } from "./oversize.js";
import type { Budgets } from "./trace.js";

/** The most lines that a version may have, not counting those that open or close all three. */
const MAX_LINES = 10_000;

/** Larger frontmatter is merged as text. Two blocks of this size together are still read as frontmatter. */
const MAX_YAML = { lines: 500, chars: 24_000 };

/** For each of the three searches. One that uses them all takes some tens of milliseconds. */
const MAX_STEPS = 1_000_000;

export interface MergeInput {
  /** The version that the incoming side started from, if it is known. */
  base: string | undefined;
  stored: string;
  incoming: string;
}

export interface MergeResult {
  content: string;
  /** How many clashes this merge made. Those that the sides already held are not counted. */
  clashes: number;
}

/**
 * Merges two versions of a note, keeping what either added. Deterministic, and never throws.
 * Work is bounded whatever the input: past the bound, both sides are kept as a clash.
 */
export function merge(input: MergeInput): MergeResult {
  if (input.incoming === input.stored || input.incoming === input.base)
    return { content: input.stored, clashes: 0 };
  if (input.stored === input.base) return { content: input.incoming, clashes: 0 };

  const [stored, incoming, base] = partsOf(input);
  const budgets = {
    lines: new Budget(MAX_STEPS),
    likeness: new Budget(MAX_STEPS),
    words: new Budget(MAX_STEPS),
  };

  const yaml = mergeFrontmatter({ base: base?.yaml, stored: stored.yaml, incoming: incoming.yaml }, budgets);
  const body = mergeBounded({ base: base?.body, stored: stored.body, incoming: incoming.body }, budgets);
  const { open, close } = stored.open ? stored : incoming;
  const frontmatter = yaml.content && open + yaml.content + close;
  return { content: restore(frontmatter + body.content, input), clashes: yaml.clashes + body.clashes };
}

function partsOf({ stored, incoming, base }: MergeInput): [Parts, Parts, Parts | undefined] {
  const [first = "", second = "", was = ""] = clean([stored, incoming, base ?? ""]);
  const isLarge = ({ yaml }: Parts) => yaml.length > MAX_YAML.chars || hasMoreLines(yaml, MAX_YAML.lines);
  const split = [first, second, was].map(splitNote).some(isLarge) ? bodyOnly : splitNote;
  return [split(first), split(second), base === undefined ? undefined : split(was)];
}

function mergeBounded(input: MergeInput, budgets: Budgets): MergeResult {
  const { base, stored, incoming } = input;
  if (incoming === stored || incoming === base) return { content: stored, clashes: 0 };
  if (stored === base) return { content: incoming, clashes: 0 };

  const texts = [stored, incoming, base ?? stored];
  const isLong = (text: string) => hasMoreLines(text, MAX_LINES);
  const { head, tail } = texts.some(isLong) ? commonEnds(texts) : { head: 0, tail: 0 };
  const middle = (text: string) => text.slice(head, text.length - tail);
  if (texts.map(middle).some(isLong)) return keepBoth(input);

  const sides = { stored: middle(stored), incoming: middle(incoming) };
  const merged = mergeBody({ ...sides, base: base && withoutDisputes(middle(base), sides) }, budgets);
  if (!merged) return keepBoth(input);
  const content = stored.slice(0, head) + merged.content + stored.slice(stored.length - tail);
  return { ...merged, content };
}

/**
 * Two sides that resolve one clash in opposite ways have, between them, deleted both its texts.
 * With the passage blanked out in the base, their choices count as rewrites of it, and clash again.
 */
function withoutDisputes(base: string, sides: Omit<MergeInput, "base">): string {
  const count = findClashes(base).length;
  const texts = [sides.stored, sides.incoming];
  if (count === 0 || texts.some((text) => findClashes(text).length >= count)) return base;
  const [first, second] = texts.map((text) => new Set(splitLines(text)));
  const keeps = (side: Set<string> | undefined, text: string) =>
    splitLines(text).every((line) => side?.has(line));
  return resolveClashes(base, ({ stored, incoming }) => {
    const lost = [stored, incoming].every((text) => !(keeps(first, text) && keeps(second, text)));
    const chosen = [stored, incoming].every((text) => keeps(first, text) || keeps(second, text));
    return lost && chosen ? "recall-clash" : undefined;
  });
}
