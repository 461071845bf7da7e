import { otherSide, SIDES, type Side } from "../lines.js";
import { isRemark, pointsBack, subjectOf } from "../markdown/leads.js";
import { type Block, descendantsOf, hasWords, isStatement, isStep, siblingOf } from "../markdown/outline.js";
import { containsInOrder, groupBy, pairEqual } from "../match.js";
import { wordingOf } from "../words/versions.js";
import { findRivals, namesOneSection } from "./rivals.js";
import { isWrittenBy, type Node, onlySide, type Tree } from "./tree.js";

type Sides<T> = Record<Side, T>;

/** Undefined for a block that is not to be joined this way. */
type NameOf = (block: Block) => string | undefined;

/**
 * Joins the blocks that both sides wrote under one parent, though the base does not link them. Equal ones are then
 * written once, and versions of each other become a clash. Equal lines under different parents stay two lines.
 */
export function joinTwins(tree: Tree): void {
  const parents = new Set([tree.root]);
  for (const parent of parents) {
    const own = (side: Side) =>
      parent.members[side].filter((block) => isLone(block, tree) && tree.homeOf(block) === parent);
    const direct = { stored: own("stored"), incoming: own("incoming") };
    if (direct.stored.length > 0 && direct.incoming.length > 0) {
      joinMarkers(direct, parent, tree);
      joinEqual(direct, slotsUnder(parent, tree), tree);
      for (const side of SIDES) joinFiled(direct, side, tree);
      joinRivals(direct, tree);
    }
    for (const node of [...parent.members.stored, ...parent.members.incoming].map(tree.nodeOf)) {
      if (!node.isWhole && node.members.stored.length + node.members.incoming.length > 0) parents.add(node);
    }
  }
}

/** True for a block that its side wrote, and that has no counterpart on the other side so far. */
function isLone(block: Block, tree: Tree): boolean {
  const node = tree.nodeOf(block);
  const side = onlySide(node);
  return side !== undefined && isWrittenBy(node, side);
}

const canJoin = (a: Block, b: Block, tree: Tree) =>
  isLone(a, tree) && isLone(b, tree) && !(tree.nodeOf(a).base && tree.nodeOf(b).base);

/** Joins lone blocks that have the same name: the first with the first, and so on. */
function joinByName(
  direct: Sides<Block[]>,
  tree: Tree,
  nameOf: NameOf,
  accepts = (_a: Block, _b: Block) => true,
): void {
  const [firsts = [], seconds = []] = SIDES.map((side) =>
    direct[side].filter((block) => isLone(block, tree)),
  );
  const names = (blocks: Block[]) => blocks.map((block) => nameOf(block) ?? block);
  for (const [x, y] of pairEqual(names(firsts), names(seconds))) {
    const [a, b] = [firsts[x], seconds[y]];
    if (a && b && canJoin(a, b, tree) && !haveOtherLeads(a, b, tree) && accepts(a, b)) tree.join(a, b);
  }
}

/** All markers are alike, so a clash is known by its first or last line. */
function joinMarkers(direct: Sides<Block[]>, { members }: Node, tree: Tree): void {
  const flagged = [...members.stored, ...members.incoming].filter(
    ({ clash, kind }) => clash && kind !== "marker",
  );
  const clashes = groupBy(flagged, ({ clash }) => clash);
  for (const end of flagged.length > 0 ? [0, -1] : []) {
    joinByName(direct, tree, ({ kind, clash, text }) =>
      kind === "marker" ? `${clashes.get(clash)?.at(end)?.shape} ${text}` : undefined,
    );
  }
}

/** A block's slot is the line, in the base, of the last sibling above it that all three versions have. */
function slotsUnder({ members }: Node, tree: Tree): Map<Block, number> {
  const slots = new Map<Block, number>();
  for (const side of SIDES) {
    let slot = -1;
    for (const block of members[side]) {
      const { base, stored, incoming } = tree.nodeOf(block);
      if (base && stored && incoming) slot = base.line;
      slots.set(block, slot);
    }
  }
  return slots;
}

/** The closest likeness goes first, so that among several equal blocks each finds its own twin. */
function joinEqual(direct: Sides<Block[]>, slots: Map<Block, number>, tree: Tree): void {
  const joinBy = (nameOf: NameOf) => joinByName(direct, tree, nameOf);
  const inSlot = (block: Block, name: unknown) => `${slots.get(block)} ${block.kind} ${name}`;
  const code = joinableCode(direct, slots);
  joinBy((block) => subjectOf(block) && inSlot(block, [block.shape, subjectOf(block)?.key]));
  joinBy((block) => leadOf(block, tree) && inSlot(block, [block.shape, leadOf(block, tree)?.key]));
  joinBy((block) => (block.children.length > 0 ? inSlot(block, block.shape) : undefined));
  // Each new passage keeps the rule that sets it off.
  joinBy((block) => (block.kind === "rule" ? inSlot(block, siblingOf(block, 1)?.key) : undefined));
  joinBy((block) =>
    ["marker", "fence"].includes(block.kind) ||
    (block.kind === "rule" && tree.hasBase) ||
    (block.kind === "code" && !code.has(block))
      ? undefined
      : inSlot(block, block.key),
  );
  // A step or a line of code means something else in another position. A heading or a fact in one list does not.
  const origins = new Map<Block[], Block[] | undefined>();
  function originOf({ group }: Block) {
    if (!origins.has(group)) origins.set(group, group.map(tree.nodeOf).find(({ base }) => base)?.base?.group);
    return origins.get(group);
  }
  joinByName(
    direct,
    tree,
    (block) => {
      const floats =
        block.kind === "heading" || (isStatement(block) && block.kind !== "code" && !isStep(block));
      return floats ? `${block.kind} ${block.key}` : undefined;
    },
    (a, b) => a.target !== undefined || !originOf(a) || !originOf(b) || originOf(a) === originOf(b),
  );
  joinBy(({ target }) => target);

  // Of two new code blocks, one may be the other with more lines.
  const fences = (side: Side) =>
    direct[side].filter((block) => block.kind === "fence" && isLone(block, tree));
  for (const [a, b] of findRivals(fences("stored"), fences("incoming"))) {
    if (
      slots.get(a) === slots.get(b) &&
      !haveOtherLeads(a, b, tree) &&
      canJoin(a, b, tree) &&
      nests(a.children, b.children)
    )
      tree.join(a, b);
  }
}

/** The first line of a new paragraph that says what a block is about, as "To build, run" does for the code below it. */
function leadOf(block: Block, tree: Tree): Block | undefined {
  // With no base, a reworded introduction is likelier than two lists that share lines.
  if (block.kind === "heading" || (!tree.hasBase && block.kind !== "fence")) return undefined;
  const [first = block] = block.group;
  const lead = block.kind === "text" ? first : siblingOf(first, -1)?.group[0];
  if (lead?.kind !== "text" || lead === block || lead.indent !== block.indent) return undefined;
  // One that is in doubt comes from a clash of the base, and so is no more new than the base's other lines.
  if (tree.nodeOf(lead).base || tree.nodeOf(lead).doubt) return undefined;
  // A line that was put in at the top of an old paragraph does not lead what else is added to it.
  const opensParagraph = (lead.at === 0 || lead.gap !== "") && tree.isAllNew(first.group);
  return lead !== first || opensParagraph ? lead : undefined;
}

/** True if two blocks are about different things, going by the lines above them. */
function haveOtherLeads(a: Block, b: Block, tree: Tree): boolean {
  const [first, second] = [a, b].map((block) => subjectOf(block) ?? leadOf(block, tree));
  if (!first || !second || first.key === second.key || tree.nodeOf(first) === tree.nodeOf(second))
    return false;
  if (!subjectOf(a) && ![first, second].every((lead) => isLone(lead, tree))) return false;
  return a.kind === "fence" || findRivals([first], [second]).length === 0;
}

/** True if what it says depends on its lead. With no base, the leads of "It lasts 7 days" may be one, reworded. */
const needsLead = (block: Block, tree: Tree) =>
  block.kind === "fence" ||
  isRemark(block) ||
  (tree.hasBase && block.kind === "text" && (pointsBack(block) || !!wordingOf(block.text).setting));

/** True if one has all the lines of the other, in order. */
function nests(a: Block[], b: Block[]): boolean {
  const [first = [], second = []] = [a, b].map((blocks) => blocks.map(({ key }) => key));
  return containsInOrder(first, second) || containsInOrder(second, first);
}

/** Two new functions both end in `}`, and need one each. Code that nests is joined only where one run holds the other. */
function joinableCode(direct: Sides<Block[]>, slots: Map<Block, number>): Set<Block> {
  const runs = (side: Side) =>
    groupBy(
      direct[side].filter(({ kind }) => kind === "code"),
      (block) => slots.get(block),
    );
  const incoming = runs("incoming");
  return new Set(
    [...runs("stored")].flatMap(([slot, first]) => {
      const both = [...first, ...(incoming.get(slot) ?? [])];
      return nests(first, both.slice(first.length)) || both.every(isFlatCode) ? both : [];
    }),
  );
}

const isFlatCode = (block: Block) => hasWords(block) && !/^\s|[{([:\\]$/.test(block.text);

/**
 * One copy of a note may have filed its lines under headings that the other lacks. With no base to show that, several
 * lines in common do, and they are kept once, under those headings. So is any index line.
 */
function joinFiled(direct: Sides<Block[]>, filer: Side, tree: Tree): void {
  const isFact = (block: Block) =>
    ["text", "item"].includes(block.kind) &&
    hasWords(block) &&
    isLone(block, tree) &&
    !tree.nodeOf(block).base;
  const filedUnder = (block: Block): Block[] =>
    ["heading", "label"].includes(block.kind) && isLone(block, tree)
      ? block.children.flatMap((child) => [child, ...filedUnder(child)])
      : [];
  const loose = direct[otherSide(filer)].filter(isFact);
  const filed = loose.length > 0 ? direct[filer].flatMap(filedUnder).filter(isFact) : [];
  const names = (blocks: Block[]) => blocks.map(({ target, key }) => target ?? key);
  const equal = pairEqual(names(loose), names(filed)).map(([x, y]) => [loose[x], filed[y]] as [Block, Block]);
  const isRefiled = !tree.hasBase && equal.length >= 2;

  function join([block, twin]: [Block, Block]): void {
    tree.rehome([block], otherSide(filer), tree.homeOf(twin) as Node);
    if (filer === "stored") tree.join(twin, block);
    else tree.join(block, twin);
  }
  for (const pair of equal) if (isRefiled || pair[0].target !== undefined) join(pair);
  if (isRefiled) for (const pair of findRivals(loose.filter(isFact), filed.filter(isFact))) join(pair);
}

function joinRivals(direct: Sides<Block[]>, tree: Tree): void {
  const [firsts = [], seconds = []] = SIDES.map((side) => {
    const lone = direct[side].filter((block) => isLone(block, tree));
    const code = lone.filter(({ kind }) => kind === "code");
    return code.length > 1 && !code.every(isFlatCode) ? lone.filter(({ kind }) => kind !== "code") : lone;
  });
  const isAllNew = (block: Block) =>
    [block, ...descendantsOf(block)].every((each) => !tree.nodeOf(each).base);
  for (const [a, b] of findRivals(firsts, seconds)) {
    if (!canJoin(a, b, tree) || (needsLead(a, tree) && haveOtherLeads(a, b, tree))) continue;
    // Under two different headings, or in two scripts, lines cannot be pooled: nobody could tell whose each was.
    const isWhole = a.kind === "fence" || (a.kind === "heading" && !namesOneSection(a, b));
    if (!isWhole || (isAllNew(a) && isAllNew(b))) tree.join(a, b).isWhole = isWhole;
  }
}
