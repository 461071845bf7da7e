import { splitLines } from "../merge/lines.js";
import { type Edit, editsBetween, match } from "../merge/match.js";

// Blame compares thousands of versions, most of whose lines are equal. Comparing them line by line would take seconds,
// so equal stretches are first cut away as whole strings, and only the rest is split into lines.

/** Below this many characters, a stretch is compared line by line. */
const MIN_CUT_CHARS = 600;
/** How much must be equal, and how near to where it was, for a stretch to be cut in two there. */
const ANCHOR_CHARS = 120;
const MAX_DRIFT_CHARS = 300;

/** Whole lines of the first text, from an offset, and the lines that the second has in their place. */
interface Stretch {
  offset: number;
  before: string;
  after: string;
}

/** What turns one text into another. Both end in a line feed or are empty, and `lines` are those of the first. */
export function hunksBetween(before: string, lines: { text: string }[], after: string): Edit<string>[] {
  const stretches = differing({ offset: 0, before, after });
  // Lines are counted from the nearer end, since many notes only ever grow there.
  let [at, offset] = (stretches[0]?.offset ?? 0) * 2 > before.length ? [lines.length, before.length] : [0, 0];
  return stretches.flatMap((stretch) => {
    while (offset > stretch.offset) offset -= (lines[--at]?.text.length ?? 0) + 1;
    while (offset < stretch.offset) offset += (lines[at++]?.text.length ?? 0) + 1;
    const [was, now] = [splitLines(stretch.before), splitLines(stretch.after)];
    return editsBetween(match(was, now), was.length, now).map(({ start, end, items }) => ({
      start: at + start,
      end: at + end,
      // A slice keeps the whole of its string in memory, and these lines outlive their version. So each is copied.
      items: items.map((text) => ` ${text}`.slice(1)),
    }));
  });
}

function differing(whole: Stretch): Stretch[] {
  if (whole.before === whole.after) return [];
  const stretch = trimmed(whole);
  const { offset, before, after } = stretch;
  if (before.length < MIN_CUT_CHARS || after.length < MIN_CUT_CHARS) return [stretch];

  const middle = before.indexOf("\n", before.length >> 1) + 1;
  const anchor = before.slice(middle - 1, middle + ANCHOR_CHARS);
  // An anchor far from its old offset may be in a passage that moved, and all the rest would then seem to have.
  const growth = after.length - before.length;
  const from = Math.max(0, middle + Math.min(0, growth) - MAX_DRIFT_CHARS);
  const near = after.slice(from, middle + Math.max(0, growth) + MAX_DRIFT_CHARS + ANCHOR_CHARS);
  const found = near.indexOf(anchor);
  if (anchor.length <= ANCHOR_CHARS || found < 0 || near.includes(anchor, found + 1)) return [stretch];

  const cut = from + found + 1;
  return [
    ...differing({ offset, before: before.slice(0, middle), after: after.slice(0, cut) }),
    ...differing({ offset: offset + middle, before: before.slice(middle), after: after.slice(cut) }),
  ];
}

/** Without the lines that both texts start with, and those that both end with. */
function trimmed({ offset, before, after }: Stretch): Stretch {
  const shorter = Math.min(before.length, after.length);
  const same = longest(shorter, (from, to) => before.slice(from, to) === after.slice(from, to));
  const head = same && before.lastIndexOf("\n", same - 1) + 1;

  const end = (text: string, from: number, to: number) => text.slice(text.length - to, text.length - from);
  let tail = longest(shorter - head, (from, to) => end(before, from, to) === end(after, from, to));
  const startsLine = (text: string) => text.length - tail === head || text[text.length - tail - 1] === "\n";
  if (tail > 0 && !(startsLine(before) && startsLine(after)))
    tail = before.length - before.indexOf("\n", before.length - tail) - 1;
  return {
    offset: offset + head,
    before: before.slice(head, before.length - tail),
    after: after.slice(head, after.length - tail),
  };
}

/** The greatest length, up to `max`, over which two texts are equal. */
function longest(max: number, areEqual: (from: number, to: number) => boolean): number {
  let [low, high] = [0, max];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (areEqual(low, middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}
