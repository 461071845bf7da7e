import { isOnBothSides, isStatement, type Line, type Side } from "./lines.js";
import { type Budget, type Budgets, match, type Pair } from "./match.js";
import { MAX_LINE_CHARS, wordsOf } from "./words.js";

/** A line of one side, and where it came from. */
export interface Entry {
  line: Line;
  /** What the merge will write for it. */
  text: string;
  /** The index of the base line that it continues, edited or not. Undefined for an added line. */
  origin: number | undefined;
  /** True if it left its place among the other base lines. */
  moved: boolean;
  /** True if the merge has it from the other side, or the other side deleted it. */
  dropped: boolean;
}

/** A new line far from a removed one counts as an edit of it only if they share this many words. */
const MIN_WORDS_TO_MOVE = 8;

/** Works out which base line each line of a side continues. Undefined if the diff overruns its budget. */
export function trace(base: Line[], lines: Line[], side: Side, budgets: Budgets): Entry[] | undefined {
  const entries = lines.map(
    (line): Entry => ({ line, text: line.text, origin: undefined, moved: false, dropped: false }),
  );
  // A line that both sides added is never taken for an edit. Merging it by word would change the other side's copy.
  const isAdded = (line: Line) => line.hasWords && line.base === 0 && !isOnBothSides(line);
  const isRemoved = (line: Line) => line.hasWords && line[side] === 0;

  /** The side's lines, with each edited line replaced by the base line that it continues. */
  const traced = [...lines];
  const edited = new Set<Line>();
  const markEdited = (from: Line, at: number) => {
    edited.add(from);
    traced[at] = from;
  };
  function pairSimilar([x, y]: Pair, [xEnd, yEnd]: Pair, minWords: number) {
    const removed = base.slice(x, xEnd).filter((line) => isRemoved(line) && !edited.has(line));
    if (removed.length === 0) return;
    const added = new Map<number, Line>();
    for (const [at, line] of traced.slice(y, yEnd).entries()) if (isAdded(line)) added.set(y + at, line);
    for (const { from, at } of findSimilar(removed, added, minWords, budgets.similarity)) {
      if (!edited.has(from) && added.delete(at)) markEdited(from, at);
    }
  }

  const removedLinks = uniqueLinks(base, isRemoved);
  for (const [target, at] of uniqueLinks(lines, isAdded)) {
    const from = base[removedLinks.get(target) ?? -1];
    if (from) markEdited(from, at);
  }

  const isUnique = (line: Line) => line.hasWords && line.base === 1 && (line[side] === 1 || edited.has(line));
  const ends: Pair = [base.length, lines.length];
  const firstAnchors = matchUnique(base, traced, isUnique, budgets.lines);
  if (!firstAnchors) return undefined;
  for (const [from, to] of gaps(firstAnchors, ends)) pairSimilar(from, to, 1);
  pairSimilar([0, 0], ends, MIN_WORDS_TO_MOVE);

  // Unique lines are matched first. A plain diff may match two blank lines rather than the paragraph between them.
  const anchors = matchUnique(base, traced, isUnique, budgets.lines);
  if (!anchors) return undefined;
  const placed = [...anchors];
  for (const [[x, y], [xEnd, yEnd]] of gaps(anchors, ends)) {
    const pairs = match(base.slice(x, xEnd), traced.slice(y, yEnd), budgets.lines);
    if (!pairs) return undefined;
    for (const [dx, dy] of pairs) placed.push([x + dx, y + dy]);
  }

  const origins = new Map(placed.map(([x, y]) => [y, x]));
  const kept = new Set(origins.values());
  const movable = new Map<Line, number>();
  for (const [x, line] of base.entries()) {
    if (!kept.has(x) && isUnique(line) && isStatement(line)) movable.set(line, x);
  }
  for (const [y, entry] of entries.entries()) {
    entry.origin = origins.get(y) ?? movable.get(traced[y] ?? entry.line);
    entry.moved = entry.origin !== undefined && !origins.has(y);
  }
  return entries;
}

/** For each note that exactly one of the wanted lines lists, the position of that line. */
function uniqueLinks(lines: Line[], wanted: (line: Line) => boolean): Map<string, number> {
  const links = new Map<string, number>();
  const twice = new Set<string>();
  for (const [at, line] of lines.entries()) {
    if (line.target === undefined || !wanted(line)) continue;
    if (links.has(line.target)) twice.add(line.target);
    links.set(line.target, at);
  }
  for (const target of twice) links.delete(target);
  return links;
}

function matchUnique(a: Line[], b: Line[], isUnique: (line: Line) => boolean, budget: Budget) {
  const indices = (lines: Line[]) => [...lines.keys()].filter((at) => isUnique(lines[at] as Line));
  const [xs, ys] = [indices(a), indices(b)];
  const pairs = match(
    xs.map((x) => a[x]),
    ys.map((y) => b[y]),
    budget,
  );
  return pairs?.map(([x, y]): Pair => [xs[x] ?? 0, ys[y] ?? 0]);
}

/** The stretches between anchors where both sequences have lines. */
function* gaps(anchors: Pair[], ends: Pair): Generator<[Pair, Pair]> {
  let from: Pair = [0, 0];
  for (const to of [...anchors, ends]) {
    if (to[0] > from[0] && to[1] > from[1]) yield [from, to];
    from = [to[0] + 1, to[1] + 1];
  }
}

/** Added lines that could be edits of removed lines, the most similar first. None if the budget cannot cover it. */
function findSimilar(removed: Line[], added: Map<number, Line>, minWords: number, budget: Budget) {
  const chars = (lines: Line[]) => lines.reduce((sum, { text }) => sum + text.length + 16, 0);
  const cost = chars(removed) * (1 + added.size / 16) + chars([...added.values()]);
  if (added.size === 0 || !budget.afford(cost)) return [];

  const words = (line: Line) => (line.words ??= wordsOf(line.text.slice(0, MAX_LINE_CHARS)));
  const candidates = removed.map((from) => ({ from, size: words(from).size, shared: 0 }));
  const byWord = new Map<string, typeof candidates>();
  for (const candidate of candidates) {
    for (const word of words(candidate.from))
      byWord.get(word)?.push(candidate) ?? byWord.set(word, [candidate]);
  }

  const found: { from: Line; at: number; score: number }[] = [];
  for (const [at, line] of added) {
    const now = words(line);
    for (const candidate of candidates) candidate.shared = 0;
    for (const word of now) for (const candidate of byWord.get(word) ?? []) candidate.shared++;
    for (const { from, size, shared } of candidates) {
      // Short index lines share most of their words. If the links differ, only many shared words show an edit.
      const relinked = from.target !== undefined && line.target !== undefined && from.target !== line.target;
      const extended = line.text[from.text.length] === " " && line.text.startsWith(from.text);
      if (!extended && shared < (relinked ? MIN_WORDS_TO_MOVE : minWords)) continue;
      const score = (2 * shared) / (size + now.size);
      if (extended || score >= 0.5 || (minWords === 1 && shared > size / 2)) found.push({ from, at, score });
    }
  }
  return found.sort((a, b) => b.score - a.score);
}
