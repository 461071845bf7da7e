import { findClashes } from "../merge/clash.js";
import { splitLines } from "../merge/lines.js";
import { isCarried, isHeading, keyOf, type Line, originOf } from "./model.js";
import type { Step } from "./step.js";

// Someone who deletes a line because another stays has chosen between the two. Taking back the one that stayed must not
// leave the note with neither.

/** The lines of each clash in a text, and those of its two sides. `lines` has one item for each line of the text. */
export function* clashesOf<T>(content: string, lines: T[]): Generator<{ passage: T[]; sides: [T[], T[]] }> {
  let [offset, at] = [0, 0];
  for (const clash of findClashes(content)) {
    at += splitLines(content.slice(offset, clash.start)).length;
    offset = clash.start;
    const passage = lines.slice(at, at + splitLines(content.slice(clash.start, clash.end)).length);
    // A clash in frontmatter has a label in place of markers.
    const marks = Number(content.startsWith("[recall-clash", clash.start));
    const middle = marks + splitLines(clash.stored).length;
    yield {
      passage,
      sides: [passage.slice(marks, middle), passage.slice(middle + marks, passage.length - marks)],
    };
  }
}

/** Where a step has settled a clash for one side, gives that side's lines the other's as their rivals. */
export function noteRivals(step: Step, lines: Line[]): void {
  if (!step.removed.some(({ text }) => text.includes("recall-clash"))) return;
  const keysOf = (some: Line[]) => new Set(["", ...some.map(({ text }) => keyOf(text))]);
  const [left, made] = [keysOf(lines), new Set(step.made)];
  const rivalsOf = new Map<Line | undefined, Line[]>();
  for (const { sides } of clashesOf(step.from.content, step.from.lines)) {
    for (const [side, other] of [sides, sides.toReversed()] as [Line[], Line[]][]) {
      const [own, shared] = [keysOf(side), keysOf(other)];
      const rivals = other.filter(({ text }) => !own.has(keyOf(text)));
      if (rivals.length === 0 || rivals.some(({ text }) => left.has(keyOf(text)))) continue;
      for (const line of side) if (!shared.has(keyOf(line.text))) rivalsOf.set(line, rivals);
    }
  }
  for (const [at, line] of lines.entries()) {
    const rivals = rivalsOf.get(made.has(line) && isCarried(line) ? line.sources[0] : line);
    if (rivals) lines[at] = Object.assign(step.carry(line, "copied"), { writers: [], rivals });
  }
}

/** Where a step has deleted a line and left a later copy of it, the copy stands for both. */
export function noteDuplicates(step: Step, lines: Line[], copyOf: (line: Line) => Line | undefined): void {
  const rewritten = new Set(step.added.flatMap(({ hunk, line }) => (line?.how === "written" ? hunk : [])));
  for (const { line, hunk, at } of step.dropped) {
    const copy = rewritten.has(hunk) ? undefined : copyOf(line);
    const index = copy ? lines.indexOf(copy) : -1;
    if (!copy || index < 0) continue;
    // Under another heading the same words may say something else. Like a rewording, that takes a person to judge.
    const isSame = headingOver(step.from.lines, at) === headingOver(lines, index);
    const both = step.make(
      copy.text,
      isSame ? "merged" : "written",
      isSame ? [copy, line] : [copy],
      copy.place,
    );
    lines[index] = Object.assign(both, { writers: [], origin: originOf(isSame ? line : copy) });
  }
}

function headingOver(lines: Line[], at: number): string | undefined {
  while (--at >= 0 && !isHeading(lines[at]?.text ?? ""));
  return lines[at]?.text;
}
