import { otherSide, SIDES, type Side } from "../lines.js";
import { type Block, hasWords } from "../markdown/outline.js";
import { groupBy } from "../match.js";
import { isWrittenBy, type Node, type Tree } from "./tree.js";

/**
 * Both sides may have settled a clash of the base, and not in the same way. Each has then deleted what the other chose,
 * and a plain merge would drop both, or let a rewording win unseen. Such a clash is raised again.
 */
export function reopenDisputedClashes(tree: Tree): void {
  for (const [opener, blocks] of groupBy(tree.outlines.base.blocks, ({ clash }) => clash)) {
    if (!opener || SIDES.some((side) => tree.nodeOf(opener)[side])) continue;
    const lines = blocks.filter((block) => hasWords(block) || block.kind === "fence").map(tree.nodeOf);
    if (isDisputed(lines)) reopen(opener, lines, tree);
  }
}

const keeps = (node: Node, side: Side) => node[side] !== undefined && !isWrittenBy(node, side);

/** A side that kept every line has chosen nothing, and yields to the other. */
function isDisputed(lines: Node[]): boolean {
  if (SIDES.some((side) => lines.every((node) => keeps(node, side)))) return false;
  const keepsMore = (side: Side) => lines.some((node) => keeps(node, side) && !keeps(node, otherSide(side)));
  const keepsNone = (side: Side) => !lines.some((node) => keeps(node, side));
  const rewordsDropped = (side: Side) =>
    lines.some((node) => isWrittenBy(node, side) && !node[otherSide(side)]);
  return (
    SIDES.every(keepsMore) || SIDES.some(rewordsDropped) || keepsNone("stored") !== keepsNone("incoming")
  );
}

/** Cuts each side's choice loose from the base, so that neither counts as deleted, and makes the two a clash. */
function reopen(opener: Block, lines: Node[], tree: Tree): void {
  const disputed = lines.filter(
    (node) => node.base?.parent?.clash !== opener && node.stored?.shape !== node.incoming?.shape,
  );
  const chosenBy = (side: Side) => disputed.flatMap((node) => node[side] ?? []);
  const chosen = { stored: chosenBy("stored"), incoming: chosenBy("incoming") };
  for (const node of disputed) [node.stored, node.incoming] = [undefined, undefined];

  // The clash may have been of a heading alone, or of its whole section.
  const wasWhole = ({ children }: Block) =>
    children.some((child) => tree.nodeOf(child).base?.clash === opener);
  if (SIDES.every((side) => chosen[side].length === 1)) {
    const node = tree.add({ stored: chosen.stored[0], incoming: chosen.incoming[0] });
    node.isWhole = SIDES.some((side) => chosen[side].some(wasWhole));
    return;
  }
  for (const side of SIDES) {
    for (const block of chosen[side])
      Object.assign(tree.add({ [side]: block }), { doubt: side, isWhole: wasWhole(block) });
  }
}
