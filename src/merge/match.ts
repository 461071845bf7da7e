import { diffArrays } from "diff";

/** What an exact diff may spend on each item. Unlike a deadline, a count gives the same result on every machine. */
const STEPS_PER_ITEM = 32;

/** An index into each of two sequences. */
export type Pair = [number, number];

/** Replaces the items of a base from `start` up to `end`. An insertion has `start === end`. */
export interface Edit<T> {
  start: number;
  end: number;
  items: T[];
}

/** A common subsequence of `a` and `b`, in about linear time. It is the longest unless they differ in very many places. */
export function match<T>(a: readonly T[], b: readonly T[]): Pair[] {
  const shorter = Math.min(a.length, b.length);
  let head = 0;
  while (head < shorter && a[head] === b[head]) head++;
  let tail = 0;
  while (head + tail < shorter && a[a.length - 1 - tail] === b[b.length - 1 - tail]) tail++;

  const pairs: Pair[] = [];
  for (let at = 0; at < head; at++) pairs.push([at, at]);
  if (head + tail < shorter) {
    const middle = matchMiddle(a.slice(head, a.length - tail), b.slice(head, b.length - tail));
    for (const [x, y] of middle) pairs.push([head + x, head + y]);
  }
  for (let back = tail; back > 0; back--) pairs.push([a.length - back, b.length - back]);
  return slideDown(pairs, a, b);
}

function matchMiddle<T>(a: T[], b: T[]): Pair[] {
  // Items on one side only cannot match, and leaving them out makes most real diffs trivial.
  const xs = indicesIn(a, new Set(b));
  const ys = indicesIn(b, new Set(a));
  if (xs.length === 0) return [];
  let steps = STEPS_PER_ITEM * (xs.length + ys.length + 100);
  const changes = diffArrays(xs, ys, {
    comparator: (x, y) => steps-- > 0 && a[x] === b[y],
    maxEditLength: Math.floor(Math.sqrt(steps)),
  });
  if (!changes || steps < 0) return longestRising(pairEqual(a, b));

  const pairs: Pair[] = [];
  let [x, y] = [0, 0];
  for (const { added, removed, count } of changes) {
    if (!added && !removed) for (let n = 0; n < count; n++) pairs.push([xs[x + n] ?? 0, ys[y + n] ?? 0]);
    if (!added) x += count;
    if (!removed) y += count;
  }
  return pairs;
}

function indicesIn<T>(items: T[], wanted: Set<T>): number[] {
  return [...items.keys()].filter((at) => wanted.has(items[at] as T));
}

/** Pairs the nth copy of an item in `a` with its nth copy in `b`, wherever that is. In the order of `b`. */
export function pairEqual<T>(a: readonly T[], b: readonly T[]): Pair[] {
  const copies = groupBy([...a.keys()].reverse(), (x) => a[x]);
  return b.flatMap((item, y): Pair[] => {
    const x = copies.get(item)?.pop();
    return x === undefined ? [] : [[x, y]];
  });
}

/** Of pairs in the order of their second index, the most that are in the order of their first index too. */
export function longestRising(pairs: Pair[]): Pair[] {
  type Chain = { pair: Pair; before: Chain | undefined };
  /** For each length, the chain of that length that ends lowest. */
  const chains: Chain[] = [];
  for (const pair of pairs) {
    let [low, high] = [0, chains.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((chains[middle]?.pair[0] ?? 0) < pair[0]) low = middle + 1;
      else high = middle;
    }
    chains[low] = { pair, before: chains[low - 1] };
  }
  const rising: Pair[] = [];
  for (let chain = chains.at(-1); chain; chain = chain.before) rising.push(chain.pair);
  return rising.reverse();
}

export function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** What turns a base of `length` items into `side`, given the pairs of items that stay. */
export function editsBetween<T>(pairs: Pair[], length: number, side: T[]): Edit<T>[] {
  const edits: Edit<T>[] = [];
  let [start, from] = [0, 0];
  for (const [end, to] of [...pairs, [length, side.length] as const]) {
    if (end > start || to > from) edits.push({ start, end, items: side.slice(from, to) });
    [start, from] = [end + 1, to + 1];
  }
  return edits;
}

/** The base's items from `start` up to `end`, with the edits made. */
export function applyEdits<T>(edits: Edit<T>[], base: T[], start = 0, end = base.length): T[] {
  const kept = (next: number) => base.slice(edits[next - 1]?.end ?? start, edits[next]?.start ?? end);
  return [...edits.flatMap((edit, at) => [...kept(at), ...edit.items]), ...kept(edits.length)];
}

/** Among equal lines, an edit could be at any of them. It is put at the last, so that both sides place it alike. */
function slideDown<T>(pairs: Pair[], a: readonly T[], b: readonly T[]): Pair[] {
  let [x, y] = [0, 0];
  for (const pair of pairs) {
    if ((pair[0] === x || pair[1] === y) && a[x] === b[y]) [pair[0], pair[1]] = [x, y];
    [x, y] = [pair[0] + 1, pair[1] + 1];
  }
  return pairs;
}

/** True if `part` is a subsequence of `whole`. */
export function containsInOrder<T>(whole: readonly T[], part: readonly T[]): boolean {
  let found = 0;
  for (const item of whole) if (found < part.length && item === part[found]) found++;
  return found === part.length;
}

/** A stretch of the base, and each side's edits to it. */
export interface Region<E> {
  start: number;
  end: number;
  stored: E[];
  incoming: E[];
}

/** Groups edits that overlap or insert at one place. Edits that only touch stay apart, unless `joinsTouching`. */
export function regions<E extends Edit<unknown>>(
  stored: E[],
  incoming: E[],
  joinsTouching = false,
): Region<E>[] {
  const edits = [
    ...stored.map((edit) => ({ edit, side: "stored" as const })),
    ...incoming.map((edit) => ({ edit, side: "incoming" as const })),
  ].sort((a, b) => a.edit.start - b.edit.start || a.edit.end - b.edit.end);

  const found: Region<E>[] = [];
  for (const { edit, side } of edits) {
    let region = found.at(-1);
    const isApart = (from: number, to: number) =>
      joinsTouching ? edit.start > to : edit.start >= to && edit.end !== from;
    if (!region || isApart(region.start, region.end)) {
      region = { start: edit.start, end: edit.end, stored: [], incoming: [] };
      found.push(region);
    }
    region.end = Math.max(region.end, edit.end);
    region[side].push(edit);
  }
  return found;
}
