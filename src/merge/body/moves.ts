import { otherSide, SIDES, type Side, VERSIONS, type Versions } from "../lines.js";
import { type Block, isStep, siblingOf } from "../markdown/outline.js";
import { longestRising, pairEqual } from "../match.js";
import { blockOf, type Node, onlySide, type Tree } from "./tree.js";

/** For each side, the siblings that it has in a place where the base does not: those that it added or moved. */
export type Moves = Record<Side, Set<Node>>;

/** Undefined if the sides give steps or code two different orders. Moves that will not be made are undone in `lists`. */
export function findMoves(lists: Versions<Node[]>): Moves | undefined {
  const [inBase, inStored, inIncoming] = [
    new Set(lists.base),
    new Set(lists.stored),
    new Set(lists.incoming),
  ];
  const isShared = (node: Node) =>
    inStored.has(node) && inIncoming.has(node) && (inBase.has(node) || inBase.size === 0);
  const isOrdered = (node: Node) => isStep(blockOf(node)) || blockOf(node).kind === "code";
  if (compareOrders(lists, (node) => isShared(node) && isOrdered(node)) === "opposed") return undefined;

  // When two lines swap, either can be said to have moved, and making both moves would undo the swap. So where both
  // sides reordered one passage, the stored order stands.
  if (inBase.size > 0 && compareOrders(lists, isShared) !== "apart")
    lists.incoming = inBaseOrder(lists.incoming, lists.base);

  const movesOf = (side: Node[]) => {
    const staying = new Set(longestRising(pairEqual(lists.base, side)).map(([, y]) => y));
    return new Set(side.filter((_, y) => !staying.has(y)));
  };
  return { stored: movesOf(lists.stored), incoming: movesOf(lists.incoming) };
}

/** A side's list with its moves undone. What it added stays after the same sibling. */
function inBaseOrder(list: Node[], base: Node[]): Node[] {
  const positions = new Map(base.map((node, at) => [node, at]));
  let position = -1;
  const ranked = list.map((node) => {
    position = positions.get(node) ?? position;
    return { node, position };
  });
  return ranked.sort((a, b) => a.position - b.position).map(({ node }) => node);
}

/** Of the positions that the incoming side changed, the stored side changed some differently, all alike, or neither. */
function compareOrders(
  lists: Versions<Node[]>,
  counts: (node: Node) => boolean,
): "opposed" | "included" | "apart" {
  const [base = [], stored = [], incoming = []] = VERSIONS.map((version) => lists[version].filter(counts));
  const differing = [...incoming.keys()].filter(
    (at) => incoming[at] !== base[at] && incoming[at] !== stored[at],
  );
  if (differing.length === 0) return "included";
  return differing.some((at) => stored[at] !== base[at]) ? "opposed" : "apart";
}

/** Takes from the lists what a side added to a passage that the other moved. Each run goes after its line there. */
export function takeFollowers(lists: Versions<Node[]>, moved: Moves, tree: Tree): Map<Node, Node[]> {
  const followers = new Map<Node, Node[]>();
  for (const side of SIDES) {
    const other = otherSide(side);
    const isCarried = (node: Node | undefined) =>
      !!node?.base &&
      !!node.parent &&
      node.parent === tree.homeOf(node.base) &&
      !onlySide(node) &&
      moved[other].has(node) &&
      !moved[side].has(node);
    const carriedGroups = new Map<Block[], boolean>();
    function isAllCarried({ group }: Block): boolean {
      if (!carriedGroups.has(group))
        carriedGroups.set(
          group,
          group.map(tree.nodeOf).every((node) => !node.base || !node[other] || isCarried(node)),
        );
      return carriedGroups.get(group) ?? false;
    }
    const list = lists[side];
    const taken = new Set<Node>();
    for (const [at, above] of list.entries()) {
      if (!isCarried(above)) continue;
      let end = at + 1;
      while (list[end] && !list[end]?.base && !list[end]?.[other]) end++;
      const [run, below] = [list.slice(at + 1, end), list[end]];
      const [first, theirs] = [run[0]?.[side], above[other]];
      if (!first || !theirs) continue;
      const isBetween = isCarried(below) && siblingOf(theirs, 1) === below?.[other];
      const following = isBetween
        ? run
        : isAllCarried(first)
          ? run.filter((node) => node[side]?.group === above[side]?.group)
          : [];
      followers.set(above, following);
      for (const node of following) taken.add(node);
    }
    lists[side] = list.filter((node) => !taken.has(node));
  }
  return followers;
}
