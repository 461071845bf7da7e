import type { Folder } from "../../client/home/state-file.js";
import { findClashes } from "../../merge/clash.js";
import { splitNote } from "../../merge/fields.js";
import { normalizeEndings } from "../../merge/line-endings.js";
import type { Place } from "./findings.js";

/** A line that says something. Blank lines, comments and the frontmatter's other fields do not. */
export interface Line extends Place {
  kind: "description" | "heading" | "prose" | "code" | "clash";
  /** The nearest heading above it. */
  heading: string;
}

export interface ReadNote {
  folder: Folder;
  /** In its folder. */
  filePath: string;
  /** In the project's directory. */
  path: string;
  content: string;
  lines: Line[];
}

/** A longer line is pasted data, and is searched for nothing. */
const MAX_LINE_CHARACTERS = 20_000;

const FENCE = /^\s*(?:[-*+] +)?(`{3,}(?=[^`]*$)|~{3,})/;
const HEADING = /^ {0,3}#{1,6}\s/;

export function linesOf(path: string, content: string): Line[] {
  const text = normalizeEndings(content);
  const bodyStart = text.length - splitNote(text).body.length;
  const clashes = findClashes(text);
  const lines: Line[] = [];
  let [offset, heading, fence, isComment, nextClash] = [0, "", "", false, 0];

  function kindOf(line: string): Line["kind"] | undefined {
    if (offset < bodyStart) return /^description: *[^\s>|]/.test(line) ? "description" : undefined;
    const mark = FENCE.exec(line)?.[1];
    if (fence) {
      if (mark?.startsWith(fence)) fence = "";
      return fence ? "code" : undefined;
    }
    if (isComment || line.trimStart().startsWith("<!--")) {
      isComment = !line.includes("-->");
      return undefined;
    }
    fence = mark ?? "";
    if (fence) return undefined;
    while (offset >= (clashes[nextClash]?.end ?? Infinity)) nextClash++;
    if (offset >= (clashes[nextClash]?.start ?? Infinity)) return "clash";
    return HEADING.test(line) ? "heading" : "prose";
  }

  for (const [at, line] of text.split("\n").entries()) {
    const kind = line.trim() && line.length <= MAX_LINE_CHARACTERS && kindOf(line);
    if (kind === "heading") heading = line;
    if (kind) lines.push({ path, line: at + 1, text: line, kind, heading });
    offset += line.length + 1;
  }
  return lines;
}

/** A finding is handed to others, and holds no more of a line than its place. */
export const placeOf = ({ path, line, text }: Place): Place => ({ path, line, text });

/** The place that stands for a whole note: its first line of prose, if it has any. */
export function openingOf({ path, lines }: ReadNote): Place {
  return placeOf(lines.find(({ kind }) => kind === "prose") ?? lines[0] ?? { path, line: 1, text: "" });
}
