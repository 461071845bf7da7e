import { isStamp, keyOf, type Line, originOf, type Version } from "./model.js";
import { findRewordings } from "./rewordings.js";
import type { Step, Text } from "./step.js";

// The result of a merge has no author. Each of its lines is looked up in the texts that went into it.

/** A line has at most this many parts: one from each side of a merge, or more if a worker joined several clashes. */
const MAX_PARTS = 4;

/** A text that was sent, and how it differs from its base. */
export interface Sent {
  version: Version;
  text: Text;
  added?: Line[];
  removed?: Line[];
}

/** Finishes a step from the stored text to a result. A worker's result has nothing `sent`. */
export function followMerge(step: Step, sent: Sent | undefined, gone: Map<string, Line>): Text {
  const { added = [], removed = [] } = sent ?? {};
  const removedBySender = new Set(removed);
  const left = step.removed.map(({ line }) => line).filter((line) => !removedBySender.has(line));
  const taken = new Set([...step.takeFrom(added), ...step.takeFrom(left)]);
  // A clash repeats lines on its two sides, and an edit brings back the heading that the other side removed.
  step.takeFrom(sent?.text.lines ?? []);
  step.takeFrom(step.from.lines);
  step.bringBack(({ text }) => gone.get(text));
  for (const open of step.open) open.line = step.make(open.text, "merged", []);

  const text = step.finish();
  const written = added.filter(({ how, madeIn }) => how === "written" && madeIn === sent?.version.id);
  const spare = [...left, ...written].filter(
    (line) => !taken.has(line) && keyOf(line.text) && !isStamp(line.text),
  );
  if (spare.length > 0) absorb(step, text.lines, spare, sent?.version.baseId ?? 0);
  return text;
}

/** A side's line that the result lacks has gone into another: one that has both sides' edits, or already said it all. */
function absorb(step: Step, lines: Line[], spare: Line[], baseId: number): void {
  const heirs = lines.flatMap(({ text, madeIn }, at) => (madeIn > baseId ? [{ text, hunk: 0, at }] : []));
  const parts = new Map<number, Line[]>();
  const waiting = new Set(spare.map((line) => ({ text: line.text, hunk: 0, line })));
  for (let round = 0; round < MAX_PARTS; round++) {
    // A few shared words must not take a part from the line that has nearly all of it.
    const findsPieces = round === MAX_PARTS - 1;
    for (const [{ at }, [part]] of findRewordings([...waiting], heirs, findsPieces))
      if (part && waiting.delete(part)) parts.set(at, [...(parts.get(at) ?? []), part.line]);
  }

  for (const [at, found] of parts) {
    const line = lines[at] as Line;
    const isNew = line.how === "merged" && line.sources.length === 0;
    const leading = isNew ? found.reduce((a, b) => (a.madeIn > b.madeIn ? a : b)) : line;
    const merged = step.make(line.text, "merged", isNew ? found : [line, ...found], leading.place);
    merged.origin = originOf(leading);
    lines[at] = merged;
  }
}
