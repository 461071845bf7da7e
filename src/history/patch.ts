import { normalizeEndings } from "../merge/line-endings.js";
import { splitLines } from "../merge/lines.js";
import type { Edit } from "../merge/match.js";
import { hunksBetween } from "./hunks.js";

const CONTEXT_LINES = 3;

export interface Patch {
  /** The hunks of a unified diff. */
  patch: string;
  linesAdded: number;
  linesRemoved: number;
}

/** Compares two texts as blame does: in about linear time, and whatever their line endings. */
export function patchBetween(before: string, after: string): Patch {
  const content = normalizeEndings(before);
  const lines = splitLines(content);
  const edits = hunksBetween(
    content,
    lines.map((text) => ({ text })),
    normalizeEndings(after),
  );
  const marked = (mark: string, texts: string[]) => texts.map((text) => `${mark}${text}\n`).join("");
  const result = { patch: "", linesAdded: 0, linesRemoved: 0 };

  for (const group of nearEachOther(edits)) {
    const from = Math.max(0, (group[0]?.start ?? 0) - CONTEXT_LINES);
    const to = Math.min(lines.length, (group.at(-1)?.end ?? 0) + CONTEXT_LINES);
    const newFrom = from + result.linesAdded - result.linesRemoved;
    let [body, at] = ["", from];
    for (const { start, end, items } of group) {
      body += marked(" ", lines.slice(at, start)) + marked("-", lines.slice(start, end)) + marked("+", items);
      result.linesAdded += items.length;
      result.linesRemoved += end - start;
      at = end;
    }
    const newTo = to + result.linesAdded - result.linesRemoved;
    result.patch += `@@ -${range(from, to)} +${range(newFrom, newTo)} @@\n${body}${marked(" ", lines.slice(at, to))}`;
  }
  return result;
}

/** An empty range is named by the line before it. */
const range = (from: number, to: number) => `${to > from ? from + 1 : from},${to - from}`;

function nearEachOther(edits: Edit<string>[]): Edit<string>[][] {
  const groups: Edit<string>[][] = [];
  for (const [at, edit] of edits.entries()) {
    const isNear = edit.start - (edits[at - 1]?.end ?? Number.NEGATIVE_INFINITY) <= 2 * CONTEXT_LINES;
    if (isNear) groups.at(-1)?.push(edit);
    else groups.push([edit]);
  }
  return groups;
}
