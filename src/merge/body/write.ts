import { MARKER } from "../clash.js";
import { SIDES, type Side } from "../lines.js";
import { type Block, sourceOf } from "../markdown/outline.js";
import { clashOf } from "./plain.js";
import type { Draft, Node } from "./tree.js";

export interface Written {
  content: string;
  clashes: number;
  /** The line on which each node starts. One that is in a clash has none. */
  lines: Map<Node, number | undefined>;
}

export function write(note: Draft): Written {
  const written: Written = { content: "", clashes: 0, lines: new Map() };
  let line = 0;
  function put(text: string): void {
    written.content += text;
    for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) line++;
  }

  function putClash(texts: Record<Side, () => void>): void {
    written.clashes++;
    put(`${MARKER.open}\n`);
    texts.stored();
    put(`${MARKER.or}\n`);
    texts.incoming();
    put(`${MARKER.end}\n`);
  }

  /** Clashes that wait for the end of the one that is being written. */
  const waiting: Record<Side, () => void>[] = [];

  /** Beside one text of a clash, a third would be chosen with it. So it gets a clash of its own. */
  function putThird(texts: Record<Side, () => void>, flagged: Side): void {
    texts[flagged]();
    waiting.push({ ...texts, [flagged]: () => {} });
  }

  function putBlock(draft: Draft, isFlagged: boolean): void {
    const { node, text, rival } = draft;
    written.lines.set(node, isFlagged || rival !== undefined ? undefined : line);
    const flagged = sideInClash(node);
    if (node.isWhole) {
      const [first = "", second = first] = SIDES.flatMap((side) => (node[side] ? sourceOf(node[side]) : []));
      if (flagged && first !== second) {
        putThird({ stored: () => put(first), incoming: () => put(second) }, flagged);
        return;
      }
      const { content, clashes } = clashOf(first, second);
      written.clashes += clashes;
      put(content);
      return;
    }
    const own = (words: string) => () => put(`${draft.indent}${draft.bullet}${reindented(words, draft)}\n`);
    if (rival !== undefined) {
      const texts = { stored: own(text), incoming: own(rival) };
      if (flagged && draft.children.length === 0) putThird(texts, flagged);
      else putClash(texts);
    } else if (draft.source.kind !== "note") own(text)();
    putSiblings(draft.children, isFlagged || rival !== undefined);
    put(draft.closer && reindented(`\n${draft.closer}`, draft).slice(1));
  }

  function putSiblings(drafts: Draft[], isFlagged: boolean): void {
    for (let at = 0; at < drafts.length; ) {
      const first = drafts[at] as Draft;
      put(first.gap);
      const start = at++;
      if (!first.node.doubt) {
        putBlock(first, isFlagged);
        if (first.text === MARKER.end) for (const texts of waiting.splice(0)) putClash(texts);
        continue;
      }
      while (drafts[at]?.node.doubt) at++;
      const textOf = (side: Side) => () => {
        for (const [nth, draft] of drafts
          .slice(start, at)
          .filter(({ node }) => node.doubt === side)
          .entries()) {
          if (nth > 0) put(draft.gap);
          putBlock(draft, true);
        }
      };
      putClash({ stored: textOf("stored"), incoming: textOf("incoming") });
    }
  }

  putBlock(note, false);
  for (const texts of waiting) putClash(texts);
  return written;
}

/** The side that has made this block a text of a clash, if only one has. */
function sideInClash(node: Node): Side | undefined {
  const sides = SIDES.filter((side) => node[side]?.clash && node[side].clash.parent === node[side].parent);
  return sides.length === 1 && !node.base?.clash ? sides[0] : undefined;
}

/** Moves a block's later lines as far as its first was moved. */
function reindented(text: string, { indent, source }: { indent: string; source: Block }): string {
  if (indent === source.indent || source.kind === "table") return text;
  return text.replace(/\n([ \t>]*)(?=\S)/g, (line, had: string) =>
    had.startsWith(source.indent) ? `\n${indent}${had.slice(source.indent.length)}` : line,
  );
}
