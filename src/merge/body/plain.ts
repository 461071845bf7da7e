import { findClashes, markClash, withoutMarkers } from "../clash.js";
import { createIds, joinLines, type MergeInput, type MergeResult, splitLines } from "../lines.js";
import { applyEdits, containsInOrder, editsBetween, match, type Pair, regions } from "../match.js";

/** This many lines that both texts share are worth ending a clash for, and starting another after them. */
const MIN_SHARED_RUN = 20;

/** Merging insertions by their structure has a cost each time, so only this many are. */
const MAX_MERGED_INSERTIONS = 1000;

/** Two texts as a clash, or as several around the long passages that they share, so that little is written twice. */
export function clashOf(stored: string, incoming: string): MergeResult {
  if (stored === incoming) return { content: stored, clashes: 0 };
  const idOf = createIds();
  const [first = [], second = []] = [stored, incoming].map((text) => splitLines(withoutMarkers(text)));
  const runs: Pair[][] = [];
  for (const [x, y] of match(first.map(idOf), second.map(idOf))) {
    const [lastX, lastY] = runs.at(-1)?.at(-1) ?? [];
    if (lastX === x - 1 && lastY === y - 1) runs.at(-1)?.push([x, y]);
    else runs.push([[x, y]]);
  }
  // The markers of an earlier clash are gone, so its texts must stay inside this one.
  const shared =
    findClashes(stored + incoming).length > 0
      ? []
      : runs.filter(({ length }) => length >= MIN_SHARED_RUN).flat();
  const edits = editsBetween(shared, first.length, second).map(({ start, end, items }) => ({
    start,
    end,
    items: splitLines(markClash(joinLines(first.slice(start, end)), joinLines(items))),
  }));
  return { content: joinLines(applyEdits(edits, first)), clashes: edits.length };
}

/**
 * Merges a note that is too large to read as Markdown, line by line. Nothing tells what a line stands under, so any two
 * edits that touch are a clash. Insertions at one place go to `mergeInsertions`, which may give up.
 */
export function mergePlain(
  input: MergeInput,
  mergeInsertions: (stored: string, incoming: string) => MergeResult | undefined,
): MergeResult {
  const idOf = createIds();
  const [stored, incoming] = [splitLines(input.stored), splitLines(input.incoming)];
  const [first, second] = [stored.map(idOf), incoming.map(idOf)];
  const base = input.base ? splitLines(input.base) : match(first, second).map(([x]) => stored[x] ?? "");
  const was = base.map(idOf);
  const editsOf = (side: string[], ids: number[]) => editsBetween(match(was, ids), base.length, side);

  let [clashes, insertions] = [0, 0];
  const edits = regions(editsOf(stored, first), editsOf(incoming, second), true).map(
    ({ start, end, ...sides }) => {
      const [ours, theirs] = [
        applyEdits(sides.stored, base, start, end),
        applyEdits(sides.incoming, base, start, end),
      ];
      if (sides.incoming.length === 0) return { start, end, items: ours };
      if (sides.stored.length === 0) return { start, end, items: theirs };
      const texts = [joinLines(ours), joinLines(theirs)] as const;
      if (texts[0] === texts[1] || (start === end && containsInOrder(ours, theirs)))
        return { start, end, items: ours };
      const canMerge = start === end && insertions++ < MAX_MERGED_INSERTIONS;
      const merged = (canMerge ? mergeInsertions(...texts) : undefined) ?? clashOf(...texts);
      clashes += merged.clashes;
      return { start, end, items: splitLines(merged.content) };
    },
  );
  return { content: joinLines(applyEdits(edits, base)), clashes };
}
