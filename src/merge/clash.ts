import { fieldEnd, parseKey, splitNote } from "./fields.js";

/** The three lines that mark a clash in a body. Plain text, since Claude Code drops HTML comments on load. */
export const MARKER = {
  open: "[recall-clash: two versions; keep what is true, delete the markers]",
  or: "[recall-clash: or]",
  end: "[recall-clash: end]",
};

const MARKER_LINE =
  /(?<=^\uFEFF?|\n)\[recall-clash: (two versions[^\]\n]{0,80}|or|end)\][ \t]{0,8}(?:\r?\n|$)/g;

/** A marked passage. The passage and both texts are whole lines, with their line endings. */
export interface Clash {
  /** Offset of the passage in the content, markers included. */
  start: number;
  /** Offset just past the passage. */
  end: number;
  /** What the passage becomes if the stored side is chosen. */
  stored: string;
  /** What the passage becomes if the incoming side is chosen. */
  incoming: string;
}

/** True until an edit removes the marker. Prose that mentions it, and git's conflict markers, do not count. */
export function hasClash(content: string): boolean {
  return content.includes("recall-clash") && !clashesIn(content).next().done;
}

/** Every clash, in order. They never overlap. */
export function findClashes(content: string): Clash[] {
  return [...clashesIn(content)];
}

/**
 * Replaces each passage by the text that `choose` returns, or leaves it for undefined.
 * The text is made to end as the passage did, with a line ending or without; an empty text leaves no line.
 */
export function resolveClashes(
  content: string,
  choose: (clash: Clash, index: number) => string | undefined,
): string {
  let resolved = "";
  let at = 0;
  for (const [index, clash] of findClashes(content).entries()) {
    const text = choose(clash, index);
    if (text === undefined) continue;
    const ending = /\r?\n$/.exec(content.slice(clash.end - 2, clash.end))?.[0] ?? "";
    resolved += content.slice(at, clash.start) + (text && text.replace(/\r?\n$/, "") + ending);
    at = clash.end;
  }
  return resolved + content.slice(at);
}

/** The text without its marker lines, so that it can go inside another clash. */
export function withoutMarkers(text: string): string {
  return text.includes("[recall-clash") ? text.replace(MARKER_LINE, "") : text;
}

function* clashesIn(content: string): Generator<Clash, void> {
  if (!content.includes("recall-clash")) return;
  const { open, yaml } = splitNote(content);
  // Frontmatter too long to merge by key is marked like a body.
  if (withoutMarkers(yaml) === yaml) yield* fieldClashes(yaml, open.length);
  yield* bodyClashes(content);
}

function* bodyClashes(content: string): Generator<Clash, void> {
  let open: RegExpExecArray | undefined;
  let or: RegExpExecArray | undefined;
  const after = (marker: RegExpExecArray) => marker.index + marker[0].length;
  for (const marker of content.matchAll(MARKER_LINE)) {
    if (marker[1] === "or") {
      or ??= marker;
      continue;
    }
    if (marker[1] === "end" && open && or) {
      const stored = content.slice(after(open), or.index);
      yield {
        start: open.index,
        end: after(marker),
        stored,
        incoming: content.slice(after(or), marker.index),
      };
    }
    open = marker[1] === "end" ? undefined : marker;
    or = undefined;
  }
}

/** A clash in frontmatter is a field followed by one or more labelled fields of the same name. */
function* fieldClashes(yaml: string, offset: number): Generator<Clash, void> {
  if (!yaml.includes("recall-clash")) return;
  const lines = yaml.split(/(?<=\n)/);
  const keys = lines.map(parseKey);
  const text = (from: number, to: number) => lines.slice(from, to).join("");
  for (let at = 0, start = offset; at < lines.length; ) {
    const key = keys[at];
    let end = at + 1;
    if (key) {
      const isRival = (line: number) =>
        keys[line]?.label === "recall-clash" &&
        keys[line].name === key.name &&
        keys[line].indent === key.indent;
      // A tool that rewrites the YAML can part a rival from its field, whose key may then be anywhere.
      const parted = isRival(at);
      const rivals = parted ? at : fieldEnd(lines, at);
      if (isRival(rivals)) {
        for (end = rivals; isRival(end); ) end = fieldEnd(lines, end);
        const incoming = text(rivals, end).replace(/recall-clash(?:-\d+)? /, parted ? "also " : "");
        yield { start, end: start + text(at, end).length, stored: text(at, rivals), incoming };
      }
    }
    start += text(at, end).length;
    at = end;
  }
}
