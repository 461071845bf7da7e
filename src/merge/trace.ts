import { type Line, type Side, standsAlone } from "./line.js";
import { type Budget, match, type Pair } from "./match.js";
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

/** Separate, so that a costly search for likeness cannot starve the diff. */
export interface Budgets {
  lines: Budget;
  likeness: Budget;
  words: Budget;
}

/** Far from its place, a line needs this many words in common with a base line to pass for an edit of it. */
const MIN_WORDS_TO_MOVE = 8;

/** Works out which base line each line of a side continues. Undefined if the diff overruns its budget. */
export function trace(base: Line[], lines: Line[], side: Side, budgets: Budgets): Entry[] | undefined {
  const entries = lines.map(
    (line): Entry => ({ line, text: line.text, origin: undefined, moved: false, dropped: false }),
  );
  // A line that both sides added is nobody's edit: merging it by word would destroy the other's copy.
  const isFresh = (line: Line) => line.wordy && line.base === 0 && line.stored * line.incoming === 0;
  const isGone = (line: Line) => line.wordy && line[side] === 0;

  /** The side's lines, with each edited line replaced by the base line that it continues. */
  const traced = [...lines];
  const claimed = new Set<Line>();
  const claim = (from: Line, at: number) => {
    claimed.add(from);
    traced[at] = from;
  };
  function claimAlike([x, y]: Pair, [xEnd, yEnd]: Pair, minWords: number) {
    const gone = base.slice(x, xEnd).filter((line) => isGone(line) && !claimed.has(line));
    if (gone.length === 0) return;
    const fresh = new Map<number, Line>();
    for (const [at, line] of traced.slice(y, yEnd).entries()) if (isFresh(line)) fresh.set(y + at, line);
    for (const { from, at } of alike(gone, fresh, minWords, budgets.likeness)) {
      if (!claimed.has(from) && fresh.delete(at)) claim(from, at);
    }
  }

  const goneLinks = soleLinks(base, isGone);
  for (const [target, at] of soleLinks(lines, isFresh)) {
    const from = base[goneLinks.get(target) ?? -1];
    if (from) claim(from, at);
  }

  const isSole = (line: Line) => line.wordy && line.base === 1 && (line[side] === 1 || claimed.has(line));
  const ends: Pair = [base.length, lines.length];
  const firstAnchors = matchSole(base, traced, isSole, budgets.lines);
  if (!firstAnchors) return undefined;
  for (const [from, to] of gaps(firstAnchors, ends)) claimAlike(from, to, 1);
  claimAlike([0, 0], ends, MIN_WORDS_TO_MOVE);

  // Sole lines first: a plain diff would give up a paragraph to match the blank lines around it.
  const anchors = matchSole(base, traced, isSole, budgets.lines);
  if (!anchors) return undefined;
  const placed = [...anchors];
  for (const [[x, y], [xEnd, yEnd]] of gaps(anchors, ends)) {
    const pairs = match(base.slice(x, xEnd), traced.slice(y, yEnd), budgets.lines);
    if (!pairs) return undefined;
    for (const [dx, dy] of pairs) placed.push([x + dx, y + dy]);
  }

  const origins = new Map(placed.map(([x, y]) => [y, x]));
  const kept = new Set(origins.values());
  const left = new Map<Line, number>();
  for (const [x, line] of base.entries()) {
    if (!kept.has(x) && isSole(line) && standsAlone(line)) left.set(line, x);
  }
  for (const [y, entry] of entries.entries()) {
    entry.origin = origins.get(y) ?? left.get(traced[y] ?? entry.line);
    entry.moved = entry.origin !== undefined && !origins.has(y);
  }
  return entries;
}

/** By target, the index of each wanted index line, unless two of them list that note. */
function soleLinks(lines: Line[], wanted: (line: Line) => boolean): Map<string, number> {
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

function matchSole(a: Line[], b: Line[], isSole: (line: Line) => boolean, budget: Budget) {
  const indices = (lines: Line[]) => [...lines.keys()].filter((at) => isSole(lines[at] as Line));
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

/** Fresh lines that could be edits of gone lines, the most alike first. None if the budget cannot cover it. */
function alike(gone: Line[], fresh: Map<number, Line>, minWords: number, budget: Budget) {
  const chars = (lines: Line[]) => lines.reduce((sum, { text }) => sum + text.length + 16, 0);
  const cost = chars(gone) * (1 + fresh.size / 16) + chars([...fresh.values()]);
  if (fresh.size === 0 || !budget.afford(cost)) return [];

  const words = (line: Line) => (line.words ??= wordsOf(line.text.slice(0, MAX_LINE_CHARS)));
  const olds = gone.map((from) => ({ from, size: words(from).size, shared: 0 }));
  const holders = new Map<string, typeof olds>();
  for (const old of olds) {
    for (const word of words(old.from)) holders.get(word)?.push(old) ?? holders.set(word, [old]);
  }

  const found: { from: Line; at: number; score: number }[] = [];
  for (const [at, line] of fresh) {
    const now = words(line);
    for (const old of olds) old.shared = 0;
    for (const word of now) for (const old of holders.get(word) ?? []) old.shared++;
    for (const { from, size, shared } of olds) {
      // Lines that list different notes are different lines, unless little but the link has changed.
      const relinked = from.target !== undefined && line.target !== undefined && from.target !== line.target;
      const extended = line.text[from.text.length] === " " && line.text.startsWith(from.text);
      if (!extended && shared < (relinked ? MIN_WORDS_TO_MOVE : minWords)) continue;
      const score = (2 * shared) / (size + now.size);
      if (extended || score >= 0.5 || (minWords === 1 && shared > size / 2)) found.push({ from, at, score });
    }
  }
  return found.sort((a, b) => b.score - a.score);
}
