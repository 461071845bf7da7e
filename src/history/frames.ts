import { joinLines, splitLines, TooComplex } from "../merge/lines.js";
import { type Block, descendantsOf, readStructure, sourceOf } from "../merge/markdown/outline.js";
import { type Draft, frontmatterLines, isShown, type Slot } from "./draft.js";
import { keyOf } from "./model.js";

// Others may have written under a heading, in a code block or in frontmatter that is being taken back. Without that
// frame their lines would fall under another heading, or stop being code, and so change their meaning.

/** Keeps the frames that others have written in, and returns the slots of the headings among them. */
export function keepFrames({ slots, text }: Draft): Slot[] {
  const bodyStart = frontmatterLines(text.content);
  keepParentFields(slots.slice(0, bodyStart));

  const body = slots.slice(bodyStart);
  const headings: Slot[] = [];
  for (const block of blocksOf(body).toReversed()) {
    const slot = body[block.line];
    if (!slot || isShown(slot) || block.children.length === 0) continue;
    const inside = [...descendantsOf(block)].flatMap(({ line }) => body[line] ?? []).filter(hasWords);
    // Older lines go back to where they were before the frame was put around them.
    if (inside.length === 0 || inside.some(({ line }) => line.madeIn < slot.line.madeIn)) continue;
    // Without its title, a note's lines stand under no other.
    if (block.level === 1 && block.parent?.children.find(({ kind }) => kind === "heading") === block)
      continue;

    // An item or a label says something by itself, and so must not stay unflagged.
    const isStatement = block.kind === "item" || block.kind === "label";
    for (const own of body.slice(block.line, block.line + block.text.split("\n").length)) {
      if (isStatement) own.isClash = true;
      else keep(own);
    }
    if (block.closer) keep(body[block.line + splitLines(sourceOf(block)).length - 1]);
    if (block.kind === "heading") headings.unshift(slot);
  }
  return headings;
}

const hasWords = (slot: Slot) => isShown(slot) && keyOf(slot.line.text) !== "";

function keep(slot: Slot | undefined): void {
  if (slot && !isShown(slot)) slot.texts = [slot.line.text];
}

function blocksOf(body: Slot[]): Block[] {
  try {
    return readStructure(joinLines(body.map(({ line }) => line.text))).blocks;
  } catch (error) {
    // Such a note is merged as plain lines too.
    if (error instanceof TooComplex) return [];
    throw error;
  }
}

/** A field that stays needs the keys that it is nested in, and the two fences. */
function keepParentFields(frontmatter: Slot[]): void {
  const fields = frontmatter.slice(1, -1);
  let depth = 0;
  for (const slot of fields.toReversed()) {
    const indent = slot.line.text.search(/\S/);
    if (indent >= 0 && indent < depth) keep(slot);
    if (hasWords(slot)) depth = indent;
  }
  if (fields.some(hasWords)) for (const fence of [frontmatter[0], frontmatter.at(-1)]) keep(fence);
}
