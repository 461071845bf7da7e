import { findClashes, resolveClashes, withoutMarkers } from "./clash.js";
import { hasMoreLines, splitLines } from "./line.js";
import { markClash } from "./marking.js";
import { holds } from "./match.js";
import type { MergeInput, MergeResult } from "./merge.js";

/** The most lines that are searched, in one pass, for a side that was merged before with no base. */
const MAX_SEARCHED_LINES = 100_000;

/** How many characters of whole lines open all the texts, and how many close them. Never cuts into a clash. */
export function commonEnds(texts: string[]): { head: number; tail: number } {
  const [first = "", ...others] = texts;
  const shortest = Math.min(...texts.map(({ length }) => length));
  const opening = longest(shortest, (size) =>
    others.every((text) => text.slice(0, size) === first.slice(0, size)),
  );
  let head = first.slice(0, opening).lastIndexOf("\n") + 1;
  const closing = longest(shortest - head, (size) =>
    others.every((text) => text.slice(-size) === first.slice(-size)),
  );
  const startsLine = (size: number) => texts.every((text) => (text.at(-size - 1) ?? "\n") === "\n");
  let tail = startsLine(closing) ? closing : first.length - first.indexOf("\n", first.length - closing) - 1;

  for (const text of head + tail > 0 ? texts : []) {
    for (const { start, end } of findClashes(text)) {
      if (start < head && head < end) head = start;
      if (start < text.length - tail && text.length - tail < end) tail = text.length - end;
    }
  }
  return { head, tail };
}

/** The largest size up to `limit` that fits. Bisecting leaves the comparing to the engine, which is far quicker. */
function longest(limit: number, fits: (size: number) => boolean): number {
  let [low, high] = [0, limit];
  while (low < high) {
    const size = Math.ceil((low + high) / 2);
    if (fits(size)) low = size;
    else high = size - 1;
  }
  return low;
}

/** The merge of last resort: all that lies between the sides' common ends becomes one clash. */
export function keepBoth({ base, stored, incoming }: MergeInput): MergeResult {
  const { head, tail } = commonEnds([stored, incoming]);
  const [first, second] = [
    stored.slice(head, stored.length - tail),
    incoming.slice(head, incoming.length - tail),
  ];
  const [firstText, secondText] = [withoutMarkers(first), withoutMarkers(second)];
  const isKept = (side: "stored" | "incoming") =>
    resolveClashes(first, (clash) => clash[side]) === secondText;
  if (isKept("incoming") || isKept("stored")) return { content: stored, clashes: 0 };
  const searchable =
    base === undefined && ![first, second].some((text) => hasMoreLines(text, MAX_SEARCHED_LINES));
  if (searchable && holds(splitLines(first), splitLines(second))) return { content: stored, clashes: 0 };
  const marked = markClash(firstText, secondText);
  return { content: stored.slice(0, head) + marked + stored.slice(stored.length - tail), clashes: 1 };
}
