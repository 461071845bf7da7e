import { diffArrays } from "diff";

/** A count of steps that may still be taken. Unlike a deadline, it gives the same result on every machine. */
export class Budget {
  constructor(public steps: number) {}

  /** Takes the steps if that many are left. */
  afford(steps: number): boolean {
    if (steps > this.steps) return false;
    this.steps -= steps;
    return true;
  }
}

/** One for each kind of search, so that a costly search for similar lines leaves the diff its steps. */
export interface Budgets {
  lines: Budget;
  similarity: Budget;
  words: Budget;
}

/** An index into each of two sequences. */
export type Pair = [number, number];

/** Replaces the items of a base from `start` up to `end`. An insertion has `start === end`. */
export interface Edit<T> {
  start: number;
  end: number;
  items: T[];
}

/** A longest common subsequence of `a` and `b`, or undefined if finding one would overrun the budget. */
export function match<T>(a: readonly T[], b: readonly T[], budget: Budget): Pair[] | undefined {
  const shorter = Math.min(a.length, b.length);
  let head = 0;
  while (head < shorter && a[head] === b[head]) head++;
  let tail = 0;
  while (head + tail < shorter && a[a.length - 1 - tail] === b[b.length - 1 - tail]) tail++;

  const pairs: Pair[] = [];
  for (let at = 0; at < head; at++) pairs.push([at, at]);
  if (head + tail < shorter) {
    const middle = matchMiddle(a.slice(head, a.length - tail), b.slice(head, b.length - tail), budget);
    if (!middle) return undefined;
    for (const [x, y] of middle) pairs.push([head + x, head + y]);
  }
  for (let back = tail; back > 0; back--) pairs.push([a.length - back, b.length - back]);
  return slideDown(pairs, a, b);
}

function matchMiddle<T>(a: T[], b: T[], budget: Budget): Pair[] | undefined {
  // Items on one side only cannot match, and leaving them out makes most real diffs trivial.
  const xs = indicesIn(a, new Set(b));
  const ys = indicesIn(b, new Set(a));
  if (xs.length === 0) return [];
  const changes = diffArrays(xs, ys, {
    comparator: (x, y) => budget.afford(1) && a[x] === b[y],
    maxEditLength: Math.floor(Math.sqrt(budget.steps)),
  });
  if (!changes || budget.steps === 0) return undefined;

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

/** Groups edits that overlap or insert at one place. Edits that only touch stay apart. */
export function regions<E extends Edit<unknown>>(stored: E[], incoming: E[]): Region<E>[] {
  const edits = [
    ...stored.map((edit) => ({ edit, side: "stored" as const })),
    ...incoming.map((edit) => ({ edit, side: "incoming" as const })),
  ].sort((a, b) => a.edit.start - b.edit.start || a.edit.end - b.edit.end);

  const found: Region<E>[] = [];
  for (const { edit, side } of edits) {
    let region = found.at(-1);
    if (!region || (edit.start >= region.end && edit.end !== region.start)) {
      region = { start: edit.start, end: edit.end, stored: [], incoming: [] };
      found.push(region);
    }
    region.end = Math.max(region.end, edit.end);
    region[side].push(edit);
  }
  return found;
}
