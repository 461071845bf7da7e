import { fieldEnd, parseKey, splitNote } from "./fields.js";

/** The three lines that mark a clash in a body. Plain text, since Claude Code drops HTML comments on load. */
export const MARKER = {
  open: "[recall-clash: two versions; keep what is true, delete the markers]",
  or: "[recall-clash: or]",
  end: "[recall-clash: end]",
};

export const MARKERS = [MARKER.open, MARKER.or, MARKER.end];

const MARKER_LINE =
  /(?<=^\uFEFF?|[\r\n])\[recall-clash: (two versions[^\]\r\n]{0,80}|or|end)\][ \t]{0,8}(?:\r\n?|\n|$)/g;

const LAST_ENDING = /(?:\r\n?|\n)$/;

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
    const ending = LAST_ENDING.exec(content.slice(clash.end - 2, clash.end))?.[0] ?? "";
    resolved += content.slice(at, clash.start) + (text && text.replace(LAST_ENDING, "") + ending);
    at = clash.end;
  }
  return resolved + content.slice(at);
}

/**
 * The text that settles a clash of `content` by keeping both sides, for `resolveClashes` to put in its place. YAML
 * allows a key once, so in frontmatter the second value goes under an `also` key.
 */
export function keepBoth(content: string, { start, end, stored, incoming }: Clash): string {
  const passage = content.slice(start, end);
  if (!passage.startsWith("[recall-clash")) {
    const taken = new Set(splitNote(content).yaml.match(/also(?:-\d+)? [^:]*/g));
    return passage.replace(/^( *)recall-clash(?:-\d+)? ([^:]*)/gm, (_, indent, name) => {
      let key = `also ${name}`;
      for (let n = 2; taken.has(key); n++) key = `also-${n} ${name}`;
      taken.add(key);
      return indent + key;
    });
  }
  // Without a blank line, a second table would become rows of the first, and an underlined heading would take a line.
  const isUnderlined = /^[^\r\n]*(?:\r\n?|\n)[ |:]*[-=][-=|: ]*$/my.test(incoming);
  return stored + (isUnderlined ? (LAST_ENDING.exec(stored.slice(-2))?.[0] ?? "") : "") + incoming;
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
      const incoming = content.slice(after(or), marker.index);
      yield { start: open.index, end: after(marker), stored, incoming };
    }
    open = marker[1] === "end" ? undefined : marker;
    or = undefined;
  }
}

/** A clash in frontmatter is a field followed by one or more labelled fields of the same name. */
function* fieldClashes(yaml: string, offset: number): Generator<Clash, void> {
  if (!yaml.includes("recall-clash")) return;
  const lines = yaml.split(/(?<=\n|\r(?!\n))/);
  const keys = lines.map(parseKey);
  const text = (from: number, to: number) => lines.slice(from, to).join("");
  for (let at = 0, start = offset; at < lines.length; ) {
    const key = keys[at];
    let end = at + 1;
    if (key) {
      const isSecondValue = (line: number) =>
        keys[line]?.label === "recall-clash" &&
        keys[line].name === key.name &&
        keys[line].indent === key.indent;
      // A tool that rewrites YAML can move a labelled key away from its field. Choosing it then makes it an `also`
      // key, since the plain key may still be somewhere else, and YAML allows it once.
      const isDetached = isSecondValue(at);
      const secondStart = isDetached ? at : fieldEnd(lines, at);
      if (isSecondValue(secondStart)) {
        for (end = secondStart; isSecondValue(end); ) end = fieldEnd(lines, end);
        const incoming = text(secondStart, end).replace(/recall-clash(?:-\d+)? /, isDetached ? "also " : "");
        yield { start, end: start + text(at, end).length, stored: text(at, secondStart), incoming };
      }
    }
    start += text(at, end).length;
    at = end;
  }
}

/** Both texts between markers. They and the result are whole lines. */
export function markClash(stored: string, incoming: string): string {
  return `${MARKER.open}\n${stored}${MARKER.or}\n${incoming}${MARKER.end}\n`;
}

export function isMarker(line: string): boolean {
  return MARKERS.includes(line);
}
