import { otherSide, SIDES, type Side } from "../lines.js";
import { leadInOf } from "../markdown/leads.js";
import { type Block, hasWords, isStep, MAX_DEPTH, siblingOf } from "../markdown/outline.js";
import { blockOf, isWrittenBy, type Node, onlySide, type Tree } from "./tree.js";

/** How far from a new line its nearest old neighbour is looked for. */
const MAX_RUN = 64;

/**
 * A label that one side put over a whole list or paragraph, or turned into plain text, does not move those lines. So
 * what the other side added among them stays among them.
 */
export function followLabels(tree: Tree): void {
  for (const side of SIDES) {
    const other = otherSide(side);
    for (const block of tree.outlines[side].blocks) {
      if (block.group[0] !== block) continue;
      const kept = block.group.map(tree.nodeOf).filter((node) => node.base && node[other]);
      const [from, to] = [tree.homeOf(block), tree.homeOf(kept[0]?.[other])];
      if (!from || !to || from === to) continue;
      const isWrapped = to[other]?.kind === "label" && !to[side] && tree.homeOf(to[other]) === from;
      const isUnwrapped = from.base?.kind === "label" && tree.homeOf(from[other]) === to;
      const isLabelledAgain =
        to[other]?.kind === "label" && to.base?.kind === "text" && tree.homeOf(to[other]) === from;
      if (!(isWrapped || isUnwrapped || isLabelledAgain)) continue;
      if (!kept.every((node) => tree.homeOf(node.base) === from && tree.homeOf(node[other]) === to)) continue;
      tree.rehome(block.group, side, to);
      tree.rehome(kept[0]?.base?.group ?? [], "base", to);
    }
  }
}

/** Gives a parent to each node that goes into the merged note. */
export function place(tree: Tree): void {
  const nodes = tree.nodes();
  const homes = new Map(nodes.map((node) => [node, tree.homeOf(blockOf(node))]));
  const contested = makeIncomingMoves(homes, tree);

  // A block that one side removed comes back, empty, if the other side wrote under it. So a line keeps its heading.
  function keep(start: Node): void {
    for (let node: Node | undefined = start; node && !node.parent; node = node.parent)
      node.parent = homes.get(node);
  }
  const editedClashes = new Set<Block | undefined>();
  for (const node of nodes) {
    const side = onlySide(node);
    if (side && (isRescued(node, side, tree) || isStranded(node, side, tree))) node.doubt = side;
    if (side && !isWrittenBy(node, side) && !node.doubt) continue;
    keep(node);
    if (side) editedClashes.add(blockOf(node).clash);
  }
  for (const lead of removedLeadIns(nodes, tree)) keep(lead);
  // If one side settled a clash while the other rewrote a text in it, it is not settled.
  for (const node of nodes) {
    const { kind, clash } = blockOf(node);
    if (kind === "marker" && clash && editedClashes.has(clash)) keep(node);
  }

  for (const node of contested) {
    const home = tree.homeOf(node.incoming);
    const copy = Object.assign(tree.add({ incoming: node.incoming }), { doubt: "incoming", isWhole: true });
    node.doubt = "stored";
    homes.set(copy, home);
    keep(copy);
  }
}

/** The paragraphs that one side removed along with the list, table or code below them, in which the other wrote. */
function removedLeadIns(nodes: Node[], tree: Tree): Node[] {
  const kept = nodes.filter((node) => node.parent && onlySide(node));
  return [...new Set(kept.map((node) => blockOf(node).group))].flatMap((group) => {
    const lead = group[0] && leadInOf(group[0]);
    if (!lead) return [];
    const was = tree.nodeOf(lead).base;
    const wasRemoved =
      was && siblingOf(was, 1)?.kind === group[0]?.kind && group.map(tree.nodeOf).every(onlySide);
    const paragraph = wasRemoved ? lead.group.map(tree.nodeOf) : [];
    return paragraph.every(onlySide) ? paragraph : [];
  });
}

/** Changes `homes`, which are the stored side's. Returns the nodes that the sides want under different parents. */
function makeIncomingMoves(homes: Map<Node, Node | undefined>, tree: Tree): Node[] {
  const contested: Node[] = [];
  for (const block of tree.outlines.incoming.blocks) {
    const node = tree.nodeOf(block);
    const [was, wanted] = [tree.homeOf(node.base), tree.homeOf(block)];
    if (wanted === homes.get(node) || wanted === was) continue;
    // Each side may have put one block under the other.
    let above = wanted;
    for (let depth = 0; above && above !== node && depth < MAX_DEPTH; depth++) above = homes.get(above);
    if (homes.get(node) === was && !above) homes.set(node, wanted);
    else if (above || !isCaughtTwice(node, tree)) contested.push(node);
    else if (!wanted?.stored && (block.parent?.level ?? 0) <= (node.stored?.parent?.level ?? 0))
      homes.set(node, wanted);
  }
  return contested;
}

/**
 * Both sides may put a new section into the middle of an old one, whose remaining lines then follow each. Neither heading
 * was written for those lines, so they simply follow the later of the two.
 */
function isCaughtTwice(node: Node, tree: Tree): boolean {
  return SIDES.every((side) => {
    const heading = node[side]?.parent;
    const [first] = heading?.children ?? [];
    return (
      heading?.kind === "heading" && !!first && [heading, first].every((block) => !tree.nodeOf(block).base)
    );
  });
}

/** True if a side took it out of a section that the other removed whole. It may have meant to save it. */
function isRescued(node: Node, side: Side, tree: Tree): boolean {
  const from = tree.homeOf(node.base);
  return (
    !!from &&
    !from[otherSide(side)] &&
    tree.homeOf(node[side]) !== from &&
    !isWrittenBy(node, side) &&
    hasWords(blockOf(node))
  );
}

/** True for a step or a line of code that was put between two others, which the other side took elsewhere. */
function isStranded(node: Node, side: Side, tree: Tree): boolean {
  const block = blockOf(node);
  if (node.base || !(isStep(block) || block.kind === "code")) return false;
  const hasLeft = (step: -1 | 1) => {
    let neighbour = siblingOf(block, step);
    for (let n = 0; neighbour && !tree.nodeOf(neighbour).base && n < MAX_RUN; n++)
      neighbour = siblingOf(neighbour, step);
    const theirs = neighbour?.group === block.group ? tree.nodeOf(neighbour)[otherSide(side)] : undefined;
    return theirs !== undefined && tree.homeOf(theirs) !== tree.homeOf(block);
  };
  return hasLeft(-1) && hasLeft(1);
}
