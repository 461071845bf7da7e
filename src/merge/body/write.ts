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

  function putBlock(draft: Draft, isFlagged: boolean): void {
    const { node, text, rival } = draft;
    written.lines.set(node, isFlagged || rival !== undefined ? undefined : line);
    if (node.isWhole) {
      const [first = "", second] = SIDES.flatMap((side) => (node[side] ? sourceOf(node[side]) : []));
      const { content, clashes } = clashOf(first, second ?? first);
      written.clashes += clashes;
      put(content);
      return;
    }
    const own = (words: string) => () => put(`${draft.indent}${draft.bullet}${reindented(words, draft)}\n`);
    if (rival !== undefined) putClash({ stored: own(text), incoming: own(rival) });
    else if (draft.source.kind !== "note") own(text)();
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
  return written;
}

/** Moves a block's later lines as far as its first was moved. */
function reindented(text: string, { indent, source }: { indent: string; source: Block }): string {
  if (indent === source.indent || source.kind === "table") return text;
  return text.replace(/\n([ \t>]*)(?=\S)/g, (line, had: string) =>
    had.startsWith(source.indent) ? `\n${indent}${had.slice(source.indent.length)}` : line,
  );
}
