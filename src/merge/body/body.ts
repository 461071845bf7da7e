import { type Clash, findClashes, resolveClashes } from "../clash.js";
import {
  createIds,
  type MergeInput,
  type MergeResult,
  mergeTrivially,
  otherSide,
  SIDES,
  type Side,
  TooComplex,
} from "../lines.js";
import { type Block, readOutline } from "../markdown/outline.js";
import { reopenDisputedClashes } from "./disputes.js";
import { draftNote } from "./draft.js";
import { withoutUntouched } from "./fold.js";
import { tidyClashes } from "./markers.js";
import { misplaced } from "./misplaced.js";
import { followLabels, place } from "./place.js";
import { clashOf, mergePlain } from "./plain.js";
import { aroundTitle } from "./title.js";
import { onlySide, Tree } from "./tree.js";
import { joinTwins } from "./twins.js";
import { type Written, write } from "./write.js";

/** Merges Markdown. The texts are empty or end in a line feed. */
export function mergeBody(input: MergeInput): MergeResult {
  const merged = mergeOnce(input);
  return isOffered(input, merged) ? { content: input.stored, clashes: 0 } : merged;
}

const identify = ({ stored, incoming }: Clash) => `${stored}\0${incoming}`;

function mergeOnce(input: MergeInput): MergeResult {
  const trivial = mergeTrivially(input);
  if (trivial) return trivial;
  const { content, clashes } =
    withoutUntouched(input, mergeTitled) ??
    mergeTitled(input) ??
    mergePlain(input, (stored, incoming) => mergeOutlines({ base: "", stored, incoming }));
  if (!content.includes("[recall-clash")) return { content, clashes };

  const tidy = tidyClashes(content, [input.stored, input.incoming], clashes);
  const earlier = new Set(SIDES.flatMap((side) => findClashes(input[side])).map(identify));
  return {
    content: tidy,
    clashes: Math.min(clashes, findClashes(tidy).filter((clash) => !earlier.has(identify(clash))).length),
  };
}

/** True if the incoming side has been merged before, and so is one of the choices that the stored clashes offer. */
function isOffered({ base = "", stored, incoming }: MergeInput, merged: MergeResult): boolean {
  const clashes = merged.content === stored ? [] : findClashes(stored);
  const inBase = findClashes(base).map(identify);
  if (clashes.length <= inBase.length) return false;
  // The sender saw the clashes of its base, so to choose in one of those is to settle it.
  const choose = (side: Side) =>
    resolveClashes(stored, (clash) => (inBase.includes(identify(clash)) ? undefined : clash[side]));
  // A clean merge may have removed a line from the text that is not chosen, which takes a base.
  const mayBeRepeat = merged.clashes > 0 || base === "";
  return SIDES.some((side) => {
    const chosen = choose(side);
    // Such a removal can also leave just one of the choices. It is a repeat only if it clashes with the other.
    if (chosen === incoming && clashes.every((clash) => clash[side] !== ""))
      return mayBeRepeat || mergeOnce({ base, stored: choose(otherSide(side)), incoming }).clashes > 0;
    return mayBeRepeat && mergeOnce({ base, stored: chosen, incoming }).content === chosen;
  });
}

const mergeTitled = (input: MergeInput) => aroundTitle(input, mergeOutlines);

/** Undefined if the note is too large to follow its structure. */
function mergeOutlines({ base = "", stored, incoming }: MergeInput): MergeResult | undefined {
  try {
    const idOf = createIds();
    const tree = new Tree({
      base: readOutline(base, idOf),
      stored: readOutline(stored, idOf),
      incoming: readOutline(incoming, idOf),
    });
    reopenDisputedClashes(tree);
    followLabels(tree);
    joinTwins(tree);
    place(tree);
    const note = draftNote(tree);

    // Lines from two authors can read differently together than apart: one's open fence takes in the other's prose.
    // So the result is read again, and what is around such a line becomes a clash of the two sides as they are.
    for (let attempt = 0; attempt < 2; attempt++) {
      const written = write(note);
      if (losesLine(written, tree)) break;
      const wrong = misplaced(written, tree);
      if (wrong.length === 0) return { content: written.content, clashes: written.clashes };
      for (let node of wrong) {
        do node = node.parent ?? tree.root;
        while (onlySide(node));
        node.isWhole = true;
      }
    }
    return clashOf(stored, incoming);
  } catch (error) {
    if (error instanceof TooComplex) return undefined;
    throw error;
  }
}

/** True if a side's line is missing from the result, as when the other side moved it into a block that clashes whole. */
function losesLine({ lines }: Written, tree: Tree): boolean {
  const inWhole = new Set<Block | undefined>(tree.root.isWhole ? SIDES.map((side) => tree.root[side]) : []);
  const blocks = SIDES.flatMap((side) => tree.outlines[side].blocks);
  for (const block of blocks) {
    const node = tree.nodeOf(block);
    if (inWhole.has(block.parent) || (node.isWhole && lines.has(node))) inWhole.add(block);
  }
  return blocks.some((block) => {
    const node = tree.nodeOf(block);
    if (!node.parent || lines.has(node) || inWhole.has(block)) return false;
    return block.key !== node.base?.key || SIDES.every((side) => !node[side] || !inWhole.has(node[side]));
  });
}
