import { MARKER } from "../clash.js";
import { SIDES, type Side, type Version, type Versions } from "../lines.js";
import { BODY_LEVEL, hasWords, isStep } from "../markdown/outline.js";
import {
  type Edit,
  editsBetween,
  longestRising,
  match,
  type Pair,
  pairEqual,
  type Region,
  regions,
} from "../match.js";
import { containsEdit } from "../words/words.js";
import { findMoves, type Moves, takeFollowers } from "./moves.js";
import { concatenate } from "./runs.js";
import { blockOf, isOwnWording, type Node, onlySide, type Tree } from "./tree.js";

/** Searching more lines than this for an edit that they already hold would take too long. */
const MAX_SEARCHED = 16;

/**
 * The children of a node in the merged note, in order, or undefined if no order will do. Those that the sides wrote in
 * each other's place are marked as a clash.
 */
export function orderChildren(parent: Node, tree: Tree): Node[] | undefined {
  const listOf = (version: Version) =>
    parent.members[version]
      .filter((block) => tree.homeOf(block) === parent)
      .sort((a, b) => a.line - b.line)
      .map(tree.nodeOf)
      // What the other side removed, or took elsewhere, still marks a place.
      .filter((node) => node.parent === parent || tree.homeOf(node.base) === parent);
  const lists = { base: listOf("base"), stored: listOf("stored"), incoming: listOf("incoming") };
  const isHere = (node: Node) => node.parent === parent;
  if (lists.stored.length === 0 || lists.incoming.length === 0)
    return [...lists.stored, ...lists.incoming].filter(isHere);

  if (isSameList(lists.stored, lists.incoming)) return lists.stored.filter(isHere);

  const moved = findMoves(lists);
  if (!moved) return undefined;
  const followers = takeFollowers(lists, moved, tree);
  const ordered = mergeLists(lists, moved, isHere, tree).flatMap((node) => [
    node,
    ...(followers.get(node) ?? []),
  ]);
  // Whatever follows a heading would be read as under it, so plain lines go first, and then the deepest sections.
  return outsideClashes(ordered).sort((a, b) => levelOf(b) - levelOf(a));
}

const isSameList = (a: Node[], b: Node[]) => a.length === b.length && a.every((node, at) => node === b[at]);

const levelOf = ({ base, stored, incoming }: Node) =>
  (stored && stored.level !== base?.level ? stored : (incoming ?? stored))?.level ?? BODY_LEVEL;

function mergeLists(
  lists: Versions<Node[]>,
  moved: Moves,
  isHere: (node: Node) => boolean,
  tree: Tree,
): Node[] {
  const { base } = lists;
  const staysPut = (node: Node) =>
    isHere(node) && !onlySide(node) && !moved.stored.has(node) && !moved.incoming.has(node);

  function editsOf(side: Side): Edit<Node>[] {
    const list = lists[side];
    // Those that the other side moved mark a place here, but are written where it put them.
    const kept = longestRising(
      pairEqual<Node | undefined>(
        base,
        list.map((node) => (moved[side].has(node) ? undefined : node)),
      ),
    );
    const edits = editsBetween(kept, base.length, list).map((edit) => ({
      ...edit,
      items: edit.items.filter((node) => moved[side].has(node) && isHere(node)),
    }));
    // One that stays only because this side wrote in it is that side's edit of its place.
    const revived = kept.flatMap(([x]) =>
      isHere(base[x] as Node) && onlySide(base[x] as Node)
        ? [{ start: x, end: x + 1, items: base.slice(x, x + 1) }]
        : [],
    );
    return [...edits, ...revived];
  }

  const merged: Node[][] = [];
  let at = 0;
  for (const region of regions(editsOf("stored"), editsOf("incoming"))) {
    merged.push(base.slice(at, region.start).filter(staysPut), mergeRegion(region, base, moved, tree));
    at = region.end;
  }
  return [...merged, base.slice(at).filter(staysPut)].flat();
}

/** Every base block of a region was removed or moved by some side, so only what the sides put there remains. */
function mergeRegion(region: Region<Edit<Node>>, base: Node[], moved: Moves, tree: Tree): Node[] {
  const [stored = [], incoming = []] = SIDES.map((side) => region[side].flatMap(({ items }) => items));
  const replaced = replacedByBoth(region, base);
  // What both sides put here cuts the region into pieces, so that what each put around it stays in order.
  const ends: Pair = [stored.length, incoming.length];
  const merged: Node[][] = [];
  let [x, y] = [0, 0];
  for (const [xEnd, yEnd] of [...match(stored, incoming), ends]) {
    const first = stored.slice(x, xEnd);
    // Where the sides put one block in two places, the stored place wins.
    const second = incoming.slice(y, yEnd).filter((node) => !moved.stored.has(node));
    const isLast = xEnd === stored.length && x > 0;
    const canClash = (node: Node) =>
      replaced.has(scaleOf(node)) || isNewProcedure(node, isLast, tree) || node.doubt !== undefined;
    merged.push(mergePiece(first, second, canClash), stored.slice(xEnd, xEnd + 1));
    [x, y] = [xEnd + 1, yEnd + 1];
  }
  return merged.flat();
}

type Scale = "line" | "section";

const scaleOf = (node: Node): Scale => (blockOf(node).level === BODY_LEVEL ? "line" : "section");

/** What both sides put words of their own in the place of. A new section is no rival to a rewritten line above it. */
function replacedByBoth(region: Region<Edit<Node>>, base: Node[]): Set<Scale> {
  const replacedBy = (side: Side) =>
    region[side]
      .filter(({ items }) => items.some(isRewrite))
      .flatMap(({ start, end }) => base.slice(start, end))
      .filter((node) => (!node[side] || isOwnWording(node)) && hasText(node));
  const byStored = new Set(replacedBy("stored"));
  return new Set(
    replacedBy("incoming")
      .filter((node) => byStored.has(node))
      .map(scaleOf),
  );
}

const hasText = (node: Node) => hasWords(blockOf(node)) || blockOf(node).kind === "fence";

/**
 * One side may rewrite "- [A](a.md)" while the other adds "- [B](b.md)" in its place.
 * They link to different notes, so both stay and this is no clash.
 */
function isRewrite(node: Node): boolean {
  const { target, kind } = blockOf(node);
  if (node.base) return isOwnWording(node);
  return kind === "fence" ? onlySide(node) !== undefined : isOwnWording(node) && target === undefined;
}

/** Steps that two authors wrote for one place of a list that the base lacks make no procedure, unless they extend it. */
function isNewProcedure(node: Node, isLast: boolean, tree: Tree): boolean {
  const block = blockOf(node);
  return isStep(block) && !isLast && !tree.nodeOf(tree.lineageOf(block)[0] ?? block).base;
}

function mergePiece(stored: Node[], incoming: Node[], canClash: (node: Node) => boolean): Node[] {
  const [first = [], second = []] = [stored, incoming].map((nodes) =>
    nodes.filter((node) => canClash(node) && isRewrite(node)),
  );
  if (first.length === 0 || second.length === 0) return concatenate(stored, incoming);
  if (alreadyHold(first, second)) return [...stored, ...absorb(incoming, second)];
  if (alreadyHold(second, first)) return [...absorb(stored, first), ...incoming];

  const [before = [], after = []] = [stored, incoming].map((nodes) => {
    for (const node of nodes) if (canClash(node)) node.doubt ??= onlySide(node);
    return nodes.filter(({ doubt }) => !doubt);
  });
  return concatenate([...[...stored, ...incoming].filter(({ doubt }) => doubt), ...before], after);
}

/** True if the edits are all of base lines, and the other side's new lines hold them along with more. */
function alreadyHold(lines: Node[], edits: Node[]): boolean {
  if (lines.length > MAX_SEARCHED) return false;
  return edits.every((edit) => {
    const { text, children } = blockOf(edit);
    return (
      children.length === 0 &&
      lines.some((line) => edit.base && containsEdit(edit.base.text, text, blockOf(line).text))
    );
  });
}

function absorb(nodes: Node[], edits: Node[]): Node[] {
  for (const edit of edits) edit.parent = undefined;
  return nodes.filter(({ parent }) => parent);
}

/** A new line that fell between the other side's markers would go with one of their texts. It waits for their end. */
function outsideClashes(nodes: Node[]): Node[] {
  const ordered: Node[] = [];
  const waiting: Node[] = [];
  let isInside = false;
  for (const node of nodes) {
    const { kind, text, clash } = blockOf(node);
    (isInside && onlySide(node) && !node.base && !clash && !node.doubt ? waiting : ordered).push(node);
    if (kind === "marker") isInside = text !== MARKER.end;
    if (!isInside) for (const late of waiting.splice(0)) ordered.push(late);
  }
  return [...ordered, ...waiting];
}
