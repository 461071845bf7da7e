import { hookOf, joinIndexLines } from "../index-line.js";
import { changed, SIDES, TooComplex } from "../lines.js";
import { type Block, MAX_DEPTH, quotesOf, sourceOf } from "../markdown/outline.js";
import { areVersions } from "../words/versions.js";
import { containsEdit, mergeWords, withBothEdits } from "../words/words.js";
import { gapBetween } from "./gaps.js";
import { alignLists } from "./lists.js";
import { orderChildren } from "./order.js";
import { isSpeltAlike } from "./rivals.js";
import { mergeTable } from "./tables.js";
import { blockOf, type Draft, isWrittenBy, type Node, type Tree } from "./tree.js";

/** Searching one line for another is quadratic at worst, so longer index lines clash instead. */
const MAX_JOINED_CHARS = 8192;

export const draftNote = (tree: Tree) => withChildren(draftOf(tree.root, tree), tree, 0);

function withChildren(draft: Draft, tree: Tree, depth: number): Draft {
  const { node } = draft;
  // Each side may have nested blocks under the other's.
  if (depth > MAX_DEPTH) throw new TooComplex();
  node.isWhole ||= isUntouched(draft);
  if (node.isWhole || node.members.stored.length + node.members.incoming.length === 0) return draft;
  const children = orderChildren(node, tree);
  if (!children) node.isWhole = true;
  draft.children = (children ?? []).map((child) => draftOf(child, tree));
  for (const [at, child] of draft.children.entries()) {
    child.gap = gapBetween(draft.children[at - 1]?.node, child.node, tree);
    child.indent = indentUnder(draft, child, tree);
  }
  alignLists(draft.children, tree);
  if (draft.source.kind === "table" && !mergeTable(draft)) node.isWhole = true;
  for (const child of draft.children) withChildren(child, tree, depth + 1);
  return draft;
}

/** A table or section that is the same in all three versions needs no merging. */
function isUntouched({ node: { base, stored, incoming }, source, indent }: Draft): boolean {
  if (!["heading", "table"].includes(source.kind) || indent !== source.indent || !stored || !incoming)
    return false;
  return (
    base?.shape === stored.shape && base.shape === incoming.shape && sourceOf(stored) === sourceOf(incoming)
  );
}

function draftOf(node: Node, tree: Tree): Draft {
  const { base, stored, incoming } = node;
  const isLeftInPlace = stored?.indent === base?.indent && tree.homeOf(stored) === tree.homeOf(base);
  // A line that both sides added is an item if either made it one, so that it breaks no list.
  const gainsBullet = !base && !stored?.bullet && !!incoming?.bullet;
  const source = ((isLeftInPlace || gainsBullet) && incoming) || blockOf(node);
  const { gap, indent, bullet, text, closer } = source;
  const draft: Draft = { node, source, gap, indent, bullet, text, closer, rival: undefined, children: [] };
  if (!stored || !incoming) return draft;

  draft.bullet = gainsBullet ? incoming.bullet : changed(base?.bullet, stored.bullet, incoming.bullet);
  draft.closer = changed(base?.closer, stored.closer, incoming.closer);
  const merged = mergeText(node, stored, incoming);
  draft.text = merged ?? stored.text;
  // A bullet needs the space after it, which a line that was plain text lacks.
  if (draft.bullet && /^\S/.test(draft.text)) draft.text = ` ${draft.text}`;
  if (!draft.bullet && (stored.bullet || incoming.bullet)) draft.text = draft.text.trimStart();
  if (merged !== undefined) return draft;
  // Markers around the first line of a fence or a tag would stand half in it. An item and a plain line share no bullet.
  if (draft.closer || !stored.bullet !== !incoming.bullet) node.isWhole = true;
  else draft.rival = incoming.text;
  return draft;
}

/** One text for a block that both sides have, or undefined for a clash. A table's cells are merged later. */
function mergeText(node: Node, stored: Block, incoming: Block): string | undefined {
  const { base } = node;
  if (stored.key === incoming.key) return changed(base?.text, stored.text, incoming.text);
  if (!base) return joinTexts(stored, incoming);
  // Padding is no edit, and would only get in the way of the other side's.
  if (base.kind === "row" && base.key === incoming.key) return stored.text;
  if (base.kind === "row" && base.key === stored.key) return incoming.text;
  // Worked into one text of a clash, an edit would be lost if the other text were chosen.
  const [flagged, plain] = stored.clash ? [stored, incoming] : [incoming, stored];
  if (flagged.clash && !plain.clash && !base.clash && SIDES.every((side) => isWrittenBy(node, side)))
    return containsEdit(base.text, plain.text, flagged.text) ? flagged.text : undefined;
  // A command made of two authors' halves is one that nobody has run.
  if (base.kind === "code" && SIDES.every((side) => isWrittenBy(node, side)))
    return withBothEdits(base.text, stored.text, incoming.text);
  return mergeWords(base.text, stored.text, incoming.text);
}

/** Of two blocks that the sides each added, only index lines, headings, and one text with and without a bullet can be made one. */
function joinTexts(stored: Block, incoming: Block): string | undefined {
  if (stored.text.trim() === incoming.text.trim()) return stored.text;
  if (stored.kind === "heading") return isSpeltAlike(stored, incoming) ? stored.text : undefined;
  if (!stored.target || !incoming.target || stored.text.length + incoming.text.length > MAX_JOINED_CHARS)
    return undefined;
  const [first, second] = [`-${stored.text}`, `-${incoming.text}`];
  const [hook, otherHook] = [hookOf(first), hookOf(second)];
  const isOneInOther =
    hook.startsWith(otherHook) ||
    otherHook.startsWith(hook) ||
    (hook.includes(" · ") && hook.includes(otherHook));
  return !isOneInOther && areVersions(hook, otherHook) ? undefined : joinIndexLines(first, second).slice(1);
}

/** What stands in a list item or a fence moves with it, as when `9.` becomes `10.` or the other side indented it. */
function indentUnder(parent: Draft, { source, indent }: Draft, tree: Tree): string {
  const was = source.parent;
  if (!was || tree.nodeOf(was) !== parent.node || !indent.startsWith(was.indent)) return indent;
  if (!["item", "fence", "table", "label"].includes(was.kind) || quotesOf(was) !== quotesOf(parent.source))
    return indent;
  const inner = indent.slice(was.indent.length);
  const growth = parent.bullet.length - was.bullet.length;
  return parent.indent + (growth > 0 && !inner.startsWith("\t") ? " ".repeat(growth) : "") + inner;
}
