import { type StructuredPatchHunk, structuredPatch } from "diff";
import { SECOND_MS } from "../platform/clock.js";
import { say } from "./terminal.js";

const MAX_DIFF_MS = 5 * SECOND_MS;

/** Undefined if the texts differ too much to compare in good time. */
export function hunksBetween(before: string, after: string): StructuredPatchHunk[] | undefined {
  return structuredPatch("", "", before, after, "", "", { context: 3, timeout: MAX_DIFF_MS })?.hunks;
}

export function printPatch(before: string, after: string, hunks: StructuredPatchHunk[]): void {
  say(`--- ${before}`, "bold");
  say(`+++ ${after}`, "bold");
  for (const { oldStart, oldLines, newStart, newLines, lines } of hunks) {
    say(`@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`, "cyan");
    for (const line of lines)
      say(line.replace(/\r$/, ""), line[0] === "+" ? "green" : line[0] === "-" ? "red" : undefined);
  }
}
