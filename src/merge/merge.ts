import { mergeBody } from "./body/body.js";
import { bodyOnly, type Parts, splitNote } from "./fields.js";
import { mergeFrontmatter } from "./frontmatter.js";
import { normalizeEndings, restoreEndings } from "./line-endings.js";
import { hasMoreLines, type MergeInput, type MergeResult, mergeTrivially } from "./lines.js";

/** Larger frontmatter is merged as text. Two blocks of this size together are still read as frontmatter. */
const MAX_YAML = { lines: 500, chars: 24_000 };

/**
 * Merges two versions of a note. What either added is kept, under the heading and in the block where its author put it;
 * where that cannot be, the result has a clash. Deterministic, about linear in time, and never throws.
 */
export function merge(input: MergeInput): MergeResult {
  return mergeTrivially(input) ?? mergeParts(input);
}

function mergeParts(input: MergeInput): MergeResult {
  const [stored, incoming, base] = partsOf(input);
  const yaml = mergeFrontmatter({ base: base?.yaml, stored: stored.yaml, incoming: incoming.yaml });
  const body = mergeBody({ base: base?.body, stored: stored.body, incoming: incoming.body });
  const { open, close } = stored.open ? stored : incoming;
  const frontmatter = yaml.content && open + yaml.content + close;
  return { content: restoreEndings(frontmatter + body.content, input), clashes: yaml.clashes + body.clashes };
}

function partsOf({ stored, incoming, base }: MergeInput): [Parts, Parts, Parts | undefined] {
  const [first = "", second = "", was = ""] = [stored, incoming, base ?? ""].map(normalizeEndings);
  const isLarge = ({ yaml }: Parts) => yaml.length > MAX_YAML.chars || hasMoreLines(yaml, MAX_YAML.lines);
  const split = [first, second, was].map(splitNote).some(isLarge) ? bodyOnly : splitNote;
  return [split(first), split(second), base === undefined ? undefined : split(was)];
}
