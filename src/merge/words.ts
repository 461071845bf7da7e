import { type Budget, containsInOrder, type Edit, match, regions } from "./match.js";

/** Scripts written without spaces: each character counts as a word. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\u3000-\u303f\uff00-\uffef`;
const LETTER = String.raw`[^\s\p{P}\p{S}${UNSPACED}]`;

/** Inner punctuation stays in its word, so `1.2.3` and `dev-17` are never merged from halves. */
const WORD = new RegExp(String.raw`${LETTER}(?:[^\s${UNSPACED}]*${LETTER})?|(?=\p{L})[${UNSPACED}]`, "gu");
const TOKEN = new RegExp(String.raw`\s*(?:${WORD.source}|\S)|\s+`, "gu");

/** Longer lines are never cut into words. */
export const MAX_LINE_CHARS = 65_536;

/** The distinct words of a line. */
export function wordsOf(line: string): Set<string> {
  return new Set(line.match(WORD));
}

/** Merges two edits of one line. Undefined if they change the same words, or the budget runs out. */
export function mergeWords(
  base: string,
  stored: string,
  incoming: string,
  budget: Budget,
): string | undefined {
  if (incoming === base || incoming === stored) return stored;
  if (stored === base) return incoming;
  const tokens = tokenize([base, stored, incoming], budget);
  if (!tokens) return undefined;
  const merged = mergeTokens(...tokens, budget);
  if (merged) return merged.join("").replace(/^ /, "");
  if (containsEdit(base, incoming, stored, budget)) return stored;
  return containsEdit(base, stored, incoming, budget) ? incoming : undefined;
}

/**
 * True if `later` has every word that `edited` added to `base`, in place, and no passage that it removed. An edit that
 * was merged before is recognised this way, even once `later` is too unlike the base for their diff to be trusted.
 */
export function containsEdit(base: string, edited: string, later: string, budget: Budget): boolean {
  const tokens = tokenize([edited, base, later], budget);
  if (!tokens) return false;
  const undone = editsOf(tokens[0], tokens[1], budget);
  const since = editsOf(tokens[0], tokens[2], budget);
  if (!undone || !since) return false;
  return regions(undone, since).every(({ stored: undoing, incoming: changing }) => {
    const written = changing.flatMap(({ items }) => items);
    return (
      changing.length === 0 ||
      undoing.every(({ start, end, items }) => start === end && !containsInOrder(written, items))
    );
  });
}

type Three<T> = [T, T, T];

function tokenize([a, b, c]: Three<string>, budget: Budget): Three<string[]> | undefined {
  const chars = Math.max(a.length, b.length, c.length);
  if (chars > MAX_LINE_CHARS || !budget.afford(64 + 4 * chars)) return undefined;
  // A token carries the space before it; the first gets one too, so that it matches wherever it ends up.
  const tokensOf = (line: string) => ` ${line}`.match(TOKEN) ?? [];
  return [tokensOf(a), tokensOf(b), tokensOf(c)];
}

function editsOf(base: string[], side: string[], budget: Budget): Edit<string>[] | undefined {
  const pairs = match(base, side, budget);
  if (!pairs) return undefined;
  const edits: Edit<string>[] = [];
  let [start, from] = [0, 0];
  for (const [end, to] of [...pairs, [base.length, side.length] as const]) {
    if (end > start || to > from) edits.push({ start, end, items: side.slice(from, to) });
    [start, from] = [end + 1, to + 1];
  }
  return edits;
}

function mergeTokens(base: string[], stored: string[], incoming: string[], budget: Budget) {
  const storedEdits = editsOf(base, stored, budget);
  const incomingEdits = editsOf(base, incoming, budget);
  if (!storedEdits || !incomingEdits) return undefined;
  const whole = sideWithBothEdits(stored, incoming, sizeOf(storedEdits) - sizeOf(incomingEdits), budget);
  if (whole) return whole;

  const merged: Edit<string>[] = [];
  for (const { start, end, ...sides } of regions(storedEdits, incomingEdits)) {
    const first = apply(sides.stored, base, start, end);
    const second = apply(sides.incoming, base, start, end);
    if (!budget.afford(64)) return undefined;
    const was = base.slice(start, end);
    const items =
      sideWithBothEdits(
        first,
        second,
        distance(was, first, budget) - distance(was, second, budget),
        budget,
      ) ?? (start === end ? [...first, ...second] : undefined);
    if (!items) return undefined;
    merged.push({ start, end, items });
  }
  return apply(merged, base, 0, base.length);
}

/** How many tokens the edits remove and add. */
function sizeOf(edits: Edit<string>[]): number {
  return edits.reduce((sum, { start, end, items }) => sum + end - start + items.length, 0);
}

function distance(a: string[], b: string[], budget: Budget): number {
  return a.length + b.length - 2 * (match(a, b, budget)?.length ?? Number.NaN);
}

/**
 * The side that has made all of the other's changes and more, if one has. It is then further from the base by exactly
 * the distance between the sides. `lead` is the stored side's distance from the base, less the incoming side's.
 */
function sideWithBothEdits(stored: string[], incoming: string[], lead: number, budget: Budget) {
  // The sides are at least as far apart as the tokens that only one has. Counting those usually saves a costly diff.
  const lacking = (a: string[], b: Set<string>) => a.filter((token) => !b.has(token)).length;
  if (lacking(stored, new Set(incoming)) + lacking(incoming, new Set(stored)) > Math.abs(lead))
    return undefined;
  if (Math.abs(lead) !== distance(stored, incoming, budget)) return undefined;
  return lead >= 0 ? stored : incoming;
}

function apply(edits: Edit<string>[], base: string[], start: number, end: number): string[] {
  const kept = (next: number) => base.slice(edits[next - 1]?.end ?? start, edits[next]?.start ?? end);
  return [...edits.flatMap((edit, at) => [...kept(at), ...edit.items]), ...kept(edits.length)];
}
