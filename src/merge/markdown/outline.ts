import { isMarker, MARKER } from "../clash.js";
import { linkTarget } from "../index-line.js";
import { hasMoreLines, type IdOf, splitLines, TooComplex } from "../lines.js";
import { type Kind, type Start, scan } from "./scan.js";
import { rowKey } from "./table-rows.js";

/** Each line takes about a kilobyte while three versions are being merged. */
const MAX_LINES = 200_000;

/** The merge recurses into each block. */
export const MAX_DEPTH = 100;

/**
 * A line of a note, with all that stands under it: a section under its heading, code in its fence, a nested list under
 * its item. It is written as `gap`, `indent`, `bullet`, `text` and a line feed, then its children, then `closer`.
 */
export interface Block {
  kind: Kind;
  /** The blank lines before it. */
  gap: string;
  /** Its leading spaces and quote marks. */
  indent: string;
  /** A list item's `-` or `1.`. */
  bullet: string;
  /** More than one line for an underlined heading, a table's head or a wrapped paragraph. */
  text: string;
  /** The line that closes a fence or a tag, with the blank lines before it. For the note, its final blank lines. */
  closer: string;
  /** The same for blocks that say the same, whatever their indent, number, padding or wrapping. */
  key: number;
  /** The same for blocks whose children say the same, too. */
  shape: number;
  /** A heading's level. A marker or rule that goes with a heading shares it. Anything else has `BODY_LEVEL`. */
  level: number;
  /** The note that it lists, for an index line. */
  target: string | undefined;
  /** Its line number, from 0. */
  line: number;
  parent: Block | undefined;
  children: Block[];
  /** Its index among its siblings. */
  at: number;
  /** The siblings with which it makes one list, paragraph, table or code block. They share the array. */
  group: Block[];
  /** The marker that opens the clash that it is part of. */
  clash: Block | undefined;
}

export interface Outline {
  root: Block;
  /** In the order of their lines, without the root. */
  blocks: Block[];
}

export const BODY_LEVEL = 7;

const PREFIX = /^[ \t>]*/;
const BULLET = /^(?:[-*+]|\d{1,9}[.)])/;
const CALLOUT = /^\[![a-z]+\]/i;

/** A line that ends in a colon, or is all bold. */
const isLabel = (text: string) => /[:：][*_]{0,2}$/.test(text.slice(-3)) || /^(\*\*|__)[^*_]+\1$/.test(text);

/** A block that may still get children. */
interface Open {
  block: Block;
  end: number;
  isClosed: boolean;
  /** The last of its children that is no marker. */
  last: Block | undefined;
}

/** Reads a text that is empty or ends in a line feed. No byte is lost: `sourceOf(root)` is the text. */
export function readOutline(text: string, idOf: IdOf): Outline {
  const outline = readStructure(text);
  for (const block of [outline.root, ...outline.blocks].reverse()) {
    block.key = idOf(keyOf(block));
    block.shape =
      block.children.length === 0
        ? block.key
        : idOf(`\n${block.key} ${block.children.map(({ shape }) => shape)}`);
  }
  return outline;
}

/** An outline whose blocks have no `key` or `shape` yet. */
export function readStructure(text: string): Outline {
  if (hasMoreLines(text, MAX_LINES)) throw new TooComplex();
  const lines = splitLines(text);
  const starts = scan(lines);
  const root = newBlock("note", -1, "", "");
  const note: Open = { end: lines.length, isClosed: false, block: root, last: undefined };
  const blocks: Block[] = [];
  const stack = [note];
  let gap = "";
  /** Markers wait for the next line, which tells what they stand in. */
  let markers: Block[] = [];
  let clash: { opener: Block; depth: number } | undefined;

  function add(block: Block, { block: parent }: Open): void {
    block.parent = parent;
    block.at = parent.children.length;
    block.clash = clash?.opener;
    parent.children.push(block);
    blocks.push(block);
  }

  /** Adds the waiting markers, and then closes all but the `depth` outermost blocks. */
  function leave(depth: number, level = BODY_LEVEL): void {
    for (const marker of markers) {
      if (marker.text === MARKER.open) clash = { opener: marker, depth };
      // A clash that began in a section ends there, even if the next line is the heading of another.
      const parent = stack[Math.max(depth, clash?.depth ?? 0) - 1] ?? stack.at(-1) ?? note;
      marker.level =
        marker.text === MARKER.open ? level : (parent.block.children.at(-1)?.level ?? BODY_LEVEL);
      add(marker, parent);
      if (marker.text === MARKER.end) clash = undefined;
    }
    markers = [];
    stack.length = depth;
  }

  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? "";
    const closed = stack.findLastIndex(({ isClosed, end }) => isClosed && end === at + 1);
    if (closed < 0 && (starts[at]?.kind === "code" ? /^\s*$/ : /^[\s>]*$/).test(line)) {
      gap += `${line}\n`;
      continue;
    }
    if (closed >= 0) {
      leave(closed + 1);
      (stack.pop() ?? note).block.closer = `${gap}${line}\n`;
    } else if (isMarker(line)) {
      markers.push(newBlock("marker", at, gap, line));
    } else {
      const start = starts[at] ?? { kind: "text", ownEnd: at + 1, end: at + 1 };
      const block = readBlock(
        start,
        start.ownEnd === at + 1 ? line : lines.slice(at, start.ownEnd).join("\n"),
        at,
        gap,
        stack.at(-1) ?? note,
      );
      const isSpaced = gap !== "" || markers.some((marker) => marker.gap !== "");
      leave(stack.findLastIndex((open) => holds(open, block, isSpaced)) + 1, block.level);
      const parent = stack.at(-1) ?? note;
      if (parent.last && continues(parent.last, block, isSpaced)) block.group = parent.last.group;
      block.group.push(block);
      parent.last = block;
      add(block, parent);
      // A label has no end of its own, but cannot outlast the list item that it is in.
      const end = block.kind !== "label" ? start.end : parent.block.kind === "item" ? parent.end : note.end;
      if (end > start.ownEnd || block.kind === "heading")
        stack.push({ end, isClosed: start.isClosed ?? false, block, last: undefined });
      if (stack.length > MAX_DEPTH) throw new TooComplex();
      at = start.ownEnd - 1;
    }
    gap = "";
  }
  leave(stack.findLastIndex(({ block }) => block.kind === "heading" || block === root) + 1);
  root.closer = gap;
  return { root, blocks };
}

function newBlock(kind: Kind, line: number, gap: string, text: string): Block {
  return {
    kind,
    gap,
    indent: "",
    bullet: "",
    text,
    closer: "",
    key: -1,
    shape: -1,
    level: BODY_LEVEL,
    target: undefined,
    line,
    parent: undefined,
    children: [],
    at: 0,
    group: [],
    clash: undefined,
  };
}

function readBlock({ kind, level }: Start, source: string, line: number, gap: string, above: Open): Block {
  const block = newBlock(kind, line, gap, source);
  if (kind === "code") {
    // Only the fence's own indent is layout. The rest is part of the code.
    const { kind, indent } = above.block;
    if (kind === "fence" && source.startsWith(indent)) block.indent = indent;
  } else block.indent = PREFIX.exec(source)?.[0] ?? "";
  block.text = source.slice(block.indent.length);
  if (kind === "heading" || kind === "rule") block.level = level ?? BODY_LEVEL;
  if (kind === "text" && (isLabel(block.text.trimEnd()) || CALLOUT.test(block.text))) block.kind = "label";
  if (kind === "item") {
    block.bullet = BULLET.exec(block.text)?.[0] ?? "";
    block.text = block.text.slice(block.bullet.length);
    block.target = linkTarget(source);
  }
  return block;
}

/** Whether `block` stands under one that is still open. */
function holds({ end, block: parent, last }: Open, block: Block, isSpaced: boolean): boolean {
  const { kind } = parent;
  if (kind === "heading") return block.level > parent.level;
  if (block.line >= end) return false;
  // Markdown counts an unindented line of text to the item above it, but its author meant a line of its own.
  if (kind === "item") return block.kind === "code" || block.indent.length > parent.indent.length;
  if (kind !== "label") return true;
  if (CALLOUT.test(parent.text)) return block.indent.includes(">") && !block.gap.startsWith("\n");
  if (last) return continues(last, block, isSpaced);
  if (block.kind === "text") return !isSpaced;
  return !["heading", "label", "rule"].includes(block.kind) && block.indent.length >= parent.indent.length;
}

/** Whether two siblings are in one group. */
function continues(above: Block, block: Block, isSpaced: boolean): boolean {
  if (above.kind !== block.kind || quotesOf(above) !== quotesOf(block)) return false;
  if (block.kind === "item") return above.bullet.at(-1) === block.bullet.at(-1);
  return block.kind === "text" ? !isSpaced : block.kind === "code" || block.kind === "row";
}

export const quotesOf = ({ indent }: Block) => (indent === "" ? "" : indent.replace(/[^>]/g, ""));

function keyOf(block: Block): string {
  const { kind, text } = block;
  if (kind === "code") return text.trimEnd().normalize();
  if (kind === "row" || kind === "table") return rowKey(text).normalize();
  const unwrapped = text.replace(/\n[ \t>]*/g, " ").trim();
  return (quotesOf(block) + (kind === "item" ? "- " : "") + unwrapped).normalize();
}

/** A block and all that stands under it, as it was written, without the blank lines before it. */
export function sourceOf({ kind, indent, bullet, text, children, closer }: Block): string {
  const own = kind === "note" ? "" : `${indent}${bullet}${text}\n`;
  return own + children.map((child) => child.gap + sourceOf(child)).join("") + closer;
}

export function* descendantsOf(block: Block): Generator<Block> {
  for (const child of block.children) {
    yield child;
    if (child.children.length > 0) yield* descendantsOf(child);
  }
}

export const siblingOf = ({ parent, at }: Block, step: -1 | 1) => parent?.children[at + step];

export const hasWords = ({ kind, text }: Block) =>
  kind !== "marker" && /[\p{L}\p{N}\p{Extended_Pictographic}]/u.test(text);

/** True if it says something by itself. A heading, a label or a fence only frames what stands under it. */
export const isStatement = (block: Block) =>
  ["text", "item", "row", "code"].includes(block.kind) && hasWords(block);

/** True for a numbered item. */
export const isStep = ({ bullet }: { bullet: string }) => bullet.length > 1;
