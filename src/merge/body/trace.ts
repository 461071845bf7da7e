import { type Block, hasWords, isStatement, type Outline } from "../markdown/outline.js";
import { firstCell } from "../markdown/table-rows.js";
import { editsBetween, groupBy, longestRising, match, type Pair, pairEqual } from "../match.js";
import { bestPairs, countShared, overlap, wordsOn, wordsUnder } from "./similar.js";

/** A new line far from a removed one counts as an edit of it only if they share this many words. */
const MIN_WORDS_TO_MOVE = 8;

/**
 * Works out which block of the base each block of a side continues, edited or not, and returns those origins. The surest
 * evidence goes first. Where it is weak, a block counts as new: that can cost a clash, while a wrong guess would put
 * the other side's lines under the wrong heading.
 */
export function trace(base: Outline, side: Outline, other: Outline): Map<Block, Block> {
  const origins = new Map([[side.root, base.root]]);
  const heirs = new Map([[base.root, side.root]]);
  const isFree = (block: Block) => !origins.has(block) && !heirs.has(block);
  function pair(from: Block | undefined, to: Block | undefined): void {
    if (!from || !to || !isFree(from) || !isFree(to)) return;
    origins.set(to, from);
    heirs.set(from, to);
  }

  const byKey = ({ blocks }: Outline) => groupBy(blocks, ({ key }) => key);
  const [inBase, inSide, inOther] = [byKey(base), byKey(side), byKey(other)];
  const copies = (version: Map<number, Block[]>, { key }: Block) => version.get(key)?.length ?? 0;
  for (const block of side.blocks) {
    if (copies(inBase, block) === 1 && copies(inSide, block) === 1 && isStatement(block))
      pair(inBase.get(block.key)?.[0], block);
  }
  const kinship = kinshipOf(origins);

  // A line that both sides added is never taken for an edit. Merging it by word would change the other side's copy.
  const isAdded = (block: Block) =>
    isFree(block) && (copies(inBase, block) > 0 || copies(inOther, block) === 0 || block.children.length > 0);

  function pairByContent(from: Block[], to: Block[], accepts: (from: Block, kin: Kin) => boolean): void {
    const wanted = new Set(to);
    for (const block of from) {
      const kin = kinship
        .get(block)
        ?.find((kin) => wanted.has(kin.block) && isFree(kin.block) && accepts(block, kin));
      pair(block, kin?.block);
    }
  }

  /** Pairs blocks that have the same name, where only one on each side has it. */
  function pairByName(from: Block[], to: Block[], nameOf: (block: Block) => string | undefined): void {
    const named = groupBy(from.filter(isFree), nameOf);
    for (const [name, blocks] of groupBy(to.filter(isAdded), nameOf)) {
      if (name && blocks.length === 1 && named.get(name)?.length === 1) pair(named.get(name)?.[0], blocks[0]);
    }
  }

  function pairSimilar(from: Block[], to: Block[], minWords: number): void {
    const score = (a: Block, b: Block) => likeness(a, b, minWords);
    for (const [a, b] of bestPairs(from.filter(isFree), to.filter(isAdded), score)) pair(a, b);
  }

  function pairChildren(from: Block[], to: Block[]): void {
    /** Calls `visit` with the unpaired blocks of each stretch between two paired ones. */
    function inGaps(visit: (from: Block[], to: Block[]) => void): void {
      if (!from.some(isFree) || !to.some(isFree)) return;
      const anchors = longestRising(
        pairEqual<Block | undefined>(
          from,
          to.map((block) => origins.get(block)),
        ),
      );
      for (const { start, end, items } of editsBetween(anchors, from.length, to))
        visit(from.slice(start, end).filter(isFree), items.filter(isFree));
    }
    const pairAlike =
      (trait: (block: Block) => unknown, matcher: (a: unknown[], b: unknown[]) => Pair[]) =>
      (a: Block[], b: Block[]) => {
        for (const [x, y] of matcher(a.map(trait), b.map(trait))) pair(a[x], b[y]);
      };
    const movable = (blocks: Block[]) =>
      blocks.filter(
        (block) => isFree(block) && (block.kind === "fence" || (hasWords(block) && block.kind !== "code")),
      );
    const shapeOf = ({ shape }: Block) => shape;
    // All fences of one language open alike, so only their code tells which is which.
    const keyOf = (block: Block) => (block.kind === "fence" ? block : block.key);

    // Where only a heading or an item's own line clashes, what was under it follows the second of its two texts.
    pairByContent(
      from,
      to,
      (block, kin) => !block.clash && !!kin.block.clash && !kin.block.children.at(-1)?.clash,
    );
    pairByContent(from, to, (block, kin) => kin.block.shape === block.shape);
    pairByContent(from, to, (block, kin) => kin.block.key === keyOf(block));
    inGaps(pairAlike(shapeOf, match));
    pairAlike(shapeOf, pairEqual)(movable(from), movable(to));
    inGaps(pairAlike(keyOf, match));
    pairAlike(keyOf, pairEqual)(movable(from), movable(to));
    pairByContent(
      from,
      to,
      (block, kin) => kin.share >= 0.5 || overlap(wordsOn(block), wordsOn(kin.block)) > 0.5,
    );
    pairByName(from, to, ({ kind, text, target }) => (kind === "row" ? firstCell(text) : target));
    inGaps((a, b) => {
      const isRewrittenInPlace =
        a.length === 1 && b.length === 1 && a[0]?.kind === "fence" && a[0].key === b[0]?.key;
      if (isRewrittenInPlace) pair(a[0], b[0]);
      else pairSimilar(a, b, 1);
    });
  }

  const visited = new Set<Block>();
  function pairDownwards(): void {
    for (const block of [base.root, ...base.blocks]) {
      const heir = heirs.get(block);
      if (!heir || block.children.length === 0 || visited.has(block)) continue;
      visited.add(block);

      if (block.shape === heir.shape)
        for (const [at, child] of block.children.entries()) pair(child, heir.children[at]);
      if (block.children.some(isFree)) pairChildren(block.children, heir.children);
    }
  }

  pairDownwards();
  // What is left may have moved to another part of the note.
  pairByContent(base.blocks, side.blocks.filter(isFree), (_, kin) => kin.share >= 0.5);
  pairDownwards();
  pairByName(base.blocks, side.blocks, ({ target }) => target);
  const isLong = (block: Block) =>
    isFree(block) && isStatement(block) && block.text.length >= MIN_WORDS_TO_MOVE;
  pairSimilar(base.blocks.filter(isLong), side.blocks.filter(isLong), MIN_WORDS_TO_MOVE);
  pairDownwards();
  return origins;
}

/** A block of the side that holds statements which one of the base held, and their share of all that the two hold. */
interface Kin {
  block: Block;
  share: number;
}

/** For each block of the base, its kin, the closest first. This is how a renamed or repeated heading is known. */
function kinshipOf(origins: Map<Block, Block>): Map<Block, Kin[]> {
  const votes = new Map<Block, Map<Block, number>>();
  for (const [statement, origin] of origins) {
    for (
      let [from, to] = [origin.parent, statement.parent];
      from?.parent && to?.parent;
      [from, to] = [from.parent, to.parent]
    ) {
      if (!canBecome(from, to)) continue;
      const counts = votes.get(from) ?? new Map<Block, number>();
      votes.set(from, counts.set(to, (counts.get(to) ?? 0) + 1));
    }
  }
  const sizes = new Map<Block, number>();
  function sizeOf(block: Block): number {
    const size =
      sizes.get(block) ??
      block.children.reduce(
        (sum, child) => sum + Number(isStatement(child)) + (child.children.length && sizeOf(child)),
        0,
      );
    sizes.set(block, size);
    return size;
  }
  const kinOf = (from: Block, counts: Map<Block, number>) =>
    [...counts]
      .map(([block, count]) => ({ block, share: (2 * count) / (sizeOf(from) + sizeOf(block)) }))
      .sort((a, b) => b.share - a.share);
  return new Map([...votes].map(([from, counts]) => [from, kinOf(from, counts)]));
}

const PROSE = ["text", "label", "item"];

const canBecome = (from: Block, to: Block) =>
  from.kind === to.kind || (PROSE.includes(from.kind) && PROSE.includes(to.kind));

/** Above 0 if `to` could be an edit of `from`, and higher the likelier that is. */
function likeness(from: Block, to: Block, minWords: number): number {
  if (!canBecome(from, to) || from.kind === "marker") return 0;
  const [was, now] = [wordsOn(from), wordsOn(to)];
  const [shared, own] = [countShared(was, now), overlap(was, now)];
  const isExtended = was.size > 0 && to.text[from.text.length] === " " && to.text.startsWith(from.text);

  if (from.kind === "fence" || (from.children.length > 0 && to.children.length > 0 && minWords === 1)) {
    // "Staging setup" and "Production setup" are half alike. What stands under them tells whether they are one section.
    const isEmptyFence = from.key === to.key && from.children.length * to.children.length === 0;
    const inner = isEmptyFence ? 0.5 : overlap(wordsUnder(from), wordsUnder(to));
    const isSame =
      from.kind === "fence" || from.kind === "table"
        ? inner >= 0.5 || (from.kind === "table" && own >= 0.5)
        : isExtended || own >= 0.75 || inner >= 0.7 || (own >= 0.5 && inner >= 0.5);
    return isSame ? own + inner : 0;
  }
  // Short index lines share most of their words. If the links differ, only many shared words show an edit.
  const isRelinked = from.target !== undefined && to.target !== undefined && from.target !== to.target;
  if (!isExtended && shared < (isRelinked ? MIN_WORDS_TO_MOVE : minWords)) return 0;
  return isExtended || own >= 0.5 || (minWords === 1 && shared > was.size / 2) ? own : 0;
}
