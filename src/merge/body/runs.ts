import type { Side } from "../lines.js";
import { depthOf, scopeOf } from "../markdown/leads.js";
import { type Block, isStep } from "../markdown/outline.js";
import { blockOf, type Node } from "./tree.js";

/**
 * Orders two runs of blocks that the sides put in one place. The stored run goes first, except that lines which
 * continue the list or paragraph above or below stay next to it.
 */
export function concatenate(stored: Node[], incoming: Node[]): Node[] {
  if (stored.length === 0 || incoming.length === 0) return [...stored, ...incoming];
  // A list that grows at its top has the newest item first.
  if (opensList(stored, "stored") && opensList(incoming, "incoming")) return [...incoming, ...stored];
  if ([...stored, ...incoming].every((node) => blockOf(node).kind === "code" && !node.doubt))
    return concatenateCode(stored, incoming);
  const [first, second] = [cut(stored, "stored"), cut(incoming, "incoming")];
  // A label would take the other side's lines for its own.
  const endsInLabel = ({ middle }: typeof first) => middle.at(-1)?.stored?.kind === "label";
  const isSwapped =
    endsInLabel(first) && second.middle[0]?.incoming?.gap === "" && first.middle[0]?.stored?.gap !== "";
  const middles = isSwapped ? [second.middle, first.middle] : [first.middle, second.middle];
  return [first.head, second.head, ...middles, first.tail, second.tail].flat();
}

/** Lines that go on under a key or section above come before the other side's new keys, the deepest first. */
function concatenateCode(...runs: Node[][]): Node[] {
  const parts = runs.map((run) => {
    const blocks = run.map(blockOf);
    const [first] = blocks as [Block];
    const depth = depthOf(first);
    const end = scopeOf(first) ? blocks.findIndex((block) => depthOf(block) < depth) : 0;
    return { depth, head: end < 0 ? run : run.slice(0, end), rest: end < 0 ? [] : run.slice(end) };
  });
  const heads = [...parts].sort((a, b) => b.depth - a.depth).flatMap(({ head }) => head);
  // With no section above, a setting still comes before the other side's first one.
  const opensSection = ({ rest: [node] }: { rest: Node[] }) => Number(!!node && depthOf(blockOf(node)) < 0);
  return [...heads, ...parts.sort((a, b) => opensSection(a) - opensSection(b)).flatMap(({ rest }) => rest)];
}

/** True if the run is the first few bullets of a list that was there before. */
function opensList(run: Node[], side: Side): boolean {
  const group = run[0]?.[side]?.group ?? [];
  const isBullet = (block: Block | undefined) => block?.kind === "item" && !isStep(block);
  return isBullet(group[run.length]) && run.every((node, at) => node[side] === group[at]);
}

/** Cuts a run into what continues the group above, what leads into the group below, and what is between. */
function cut(run: Node[], side: Side): Record<"head" | "middle" | "tail", Node[]> {
  const blocks = run.map((node) => node[side] ?? blockOf(node));
  const [first, last] = [blocks[0] as Block, blocks.at(-1) as Block];
  if (run.some(({ doubt }) => doubt) || blocks.some(({ kind }) => kind === "marker"))
    return { head: run, middle: [], tail: [] };
  const isOpening = first.at === 0 && ["item", "row", "code"].includes(first.kind);
  let headEnd =
    first.group[0] !== first || isOpening
      ? blocks.findLastIndex(({ group }) => group === first.group) + 1
      : 0;
  // Code or a table belongs to the line before it, and so does whatever follows without a blank line.
  const next = blocks[headEnd];
  if (
    headEnd > 0 &&
    next &&
    next.kind !== "heading" &&
    (next.gap === "" || ["fence", "code", "table"].includes(next.kind))
  )
    headEnd = run.length;
  const tailStart =
    last.group.at(-1) === last
      ? run.length
      : Math.max(
          headEnd,
          blocks.findIndex(({ group }) => group === last.group),
        );
  return { head: run.slice(0, headEnd), middle: run.slice(headEnd, tailStart), tail: run.slice(tailStart) };
}
