import { countShared, overlap } from "../merge/body/similar.js";
import { parseKey } from "../merge/fields.js";
import { linkTarget } from "../merge/index-line.js";
import { groupBy, match } from "../merge/match.js";
import { wordsOf } from "../merge/words/language.js";
import { isHeading, keyOf } from "./model.js";

// A diff shows a line going and another coming. Whether the second took over the first's words decides between a clean
// undo and a clash. A link that is missed lets bad words live on in someone else's line, and a false one costs only
// a clash. So within one hunk, little likeness is enough.

/** A word that more lines than this have does not lead to any of them. */
const MAX_COMPARED = 24;
/** A longer line is known by how it starts. */
const MAX_CHARS = 16_000;
/** This many words in a row show that a passage went on into another line, as when a paragraph is wrapped anew. */
const RUN_WORDS = 3;
/** Fewer letters than this turn up inside other words by chance. */
const MIN_LETTERS = 4;

/** A line of a diff. Those of one hunk share its number. */
export interface Changed {
  text: string;
  hunk: number;
}

interface Read<T> {
  line: T;
  words: string[];
  /** Its words, each between spaces. */
  wording: string;
  distinct: Set<string>;
  runs: Set<string>;
  /** Its letters and digits alone, which spacing and marks do not change, and each two of them in a row. */
  letters: string;
  letterPairs?: Set<string>;
  /** The note that it lists, or the field that it sets. */
  link: string | undefined;
  field: string | undefined;
}

/**
 * For each added line that has any: the removed lines whose words it carries on. The one that it replaces is first, and
 * without `findsPieces` is the only one.
 */
export function findRewordings<R extends Changed, A extends Changed>(
  removed: R[],
  added: A[],
  findsPieces = true,
): Map<A, R[]> {
  const sources = new Map<A, R[]>();
  if (removed.length === 0 || added.length === 0) return sources;
  const [olds, news] = [removed.flatMap(read), added.flatMap(read)];
  const candidatesFor = indexOf(olds);
  const pairs = news
    .flatMap((now) => candidatesFor(now).map((old) => ({ old, now, score: likeness(old, now) })))
    .sort((a, b) => b.score - a.score);

  const heirs = new Map<Read<R>, Read<A>>();
  const firsts = new Map<Read<A>, Read<R>>();
  for (const { old, now, score } of pairs) {
    if (score === 0 || heirs.has(old) || firsts.has(now)) continue;
    heirs.set(old, now);
    firsts.set(now, old);
    sources.set(now.line, [old.line]);
  }
  if (!findsPieces) return sources;
  // Lines that were joined or split. Words that the pairs above account for are no evidence.
  for (const { old, now } of pairs) {
    const [heir, first] = [heirs.get(old), firsts.get(now)];
    if (heir === now) continue;
    const isNear = old.line.hunk === now.line.hunk;
    const isNews = (holds: (line: Read<unknown>) => boolean) =>
      holds(now) && !(first && holds(first)) && !(heir && holds(heir));
    const isJoined =
      (isNear || (!heir && old.distinct.size > 1)) && isNews(({ wording }) => wording.includes(old.wording));
    const isSplitOff =
      (isNear || now.distinct.size > 1) &&
      old.wording.includes(now.wording) &&
      isNews(({ wording }) => wording.includes(now.wording));
    const goesOn = () =>
      [...old.runs].some((run) => isNews(({ runs }) => runs.has(run))) || sharesRest(old, now, heir, first);
    if (isJoined || isSplitOff || (isNear && goesOn()))
      sources.set(now.line, [...(sources.get(now.line) ?? []), old.line]);
  }
  for (const [old, now] of rewrapped(olds, news)) {
    const found = sources.get(now.line) ?? [];
    if (!found.includes(old.line)) found.push(old.line);
    sources.set(now.line, found);
  }
  return sources;
}

/** The lines that share words of a passage which is broken into lines at other places than it was. */
function* rewrapped<R extends Changed, A extends Changed>(
  olds: Read<R>[],
  news: Read<A>[],
): Generator<[Read<R>, Read<A>]> {
  const wordsIn = <T>(lines: Read<T>[]) => lines.flatMap((of) => of.words.map((word) => ({ word, of })));
  const newsIn = groupBy(news, ({ line }) => line.hunk);
  for (const [hunk, removed] of groupBy(olds, ({ line }) => line.hunk)) {
    const added = newsIn.get(hunk) ?? [];
    if (added.length === 0 || added.length + removed.length < 3) continue;
    const [was, now] = [wordsIn(removed), wordsIn(added)];
    const pairs = match(
      was.map(({ word }) => word),
      now.map(({ word }) => word),
    );
    const lines = pairs.map(([old, at]) => [was[old]?.of, now[at]?.of] as [Read<R>, Read<A>]);
    const isBrokenAnew = pairs.some(([old, to], at) => {
      const [last, next] = [lines[at - 1], lines[at]];
      const follows = pairs[at - 1]?.[0] === old - 1 && pairs[at - 1]?.[1] === to - 1;
      return follows && (last?.[0] === next?.[0]) !== (last?.[1] === next?.[1]);
    });
    // Lines that merely have some words in common are not one passage.
    if (!isBrokenAnew || pairs.length <= Math.min(was.length, now.length) / 2) continue;
    yield* lines.filter(([old, now], at) => old !== lines[at - 1]?.[0] || now !== lines[at - 1]?.[1]);
  }
}

/** Whether what one line lost is mostly what the other gained, leaving aside the lines that they are paired with. */
function sharesRest(
  old: Read<unknown>,
  now: Read<unknown>,
  heir?: Read<unknown>,
  first?: Read<unknown>,
): boolean {
  if ((heir && first) || (old.link && now.link)) return false;
  const restOf = ({ distinct }: Read<unknown>, paired?: Read<unknown>) =>
    new Set([...distinct].filter((word) => !paired?.distinct.has(word)));
  const [lost, gained] = [restOf(old, heir), restOf(now, first)];
  return countShared(lost, gained) > Math.min(lost.size, gained.size) / 2;
}

function read<T extends Changed>(line: T): Read<T>[] {
  const text = line.text.slice(0, MAX_CHARS);
  const words = wordsOf(keyOf(text));
  if (words.length === 0) return [];
  const runs = words.slice(RUN_WORDS - 1).map((_, at) => words.slice(at, at + RUN_WORDS).join(" "));
  const field = parseKey(text)?.name;
  return [
    {
      line,
      words,
      wording: ` ${words.join(" ")} `,
      distinct: new Set(words),
      runs: new Set(runs),
      letters: words.join("").replace(/[\p{P}\p{S}]/gu, ""),
      link: linkTarget(text),
      field,
    },
  ];
}

/** Returns a function that finds the lines worth comparing with another, so that the work stays about linear. */
function indexOf<R extends Changed>(olds: Read<R>[]): (now: Read<Changed>) => Read<R>[] {
  if (olds.length <= MAX_COMPARED) return () => olds;
  const termsOf = ({ line, distinct, runs, letters }: Read<Changed>) => [
    line.hunk,
    letters,
    ...distinct,
    ...runs,
  ];
  const index = groupBy(
    olds.flatMap((old) => termsOf(old).map((term) => ({ term, old }))),
    ({ term }) => term,
  );
  return (now) => {
    const hits = termsOf(now)
      .map((term) => index.get(term) ?? [])
      .filter(({ length }) => length <= MAX_COMPARED);
    return [...groupBy(hits.flat(), ({ old }) => old)]
      .sort((a, b) => b[1].length - a[1].length)
      .slice(0, MAX_COMPARED / 4)
      .map(([old]) => old);
  };
}

/** Above 0 if `now` could be an edit of `old`, and higher the likelier that is. */
function likeness(old: Read<Changed>, now: Read<Changed>): number {
  const [shared, score] = [countShared(old.distinct, now.distinct), overlap(old.distinct, now.distinct)];
  // Index lines share most of their words, and are told apart by their links.
  if (old.link && now.link) return old.link === now.link ? 1 + score : score >= 0.75 ? score : 0;
  const isExtended = shared === old.distinct.size;
  if (old.line.hunk !== now.line.hunk) return shared >= 2 && (isExtended || score >= 0.7) ? score : 0;

  const isNamesake =
    (old.field !== undefined && old.field === now.field) ||
    (isHeading(old.line.text) && isHeading(now.line.text));
  const isAlike = score >= 0.5 || shared > old.distinct.size / 2 || shared === now.distinct.size;
  // Its last word may have grown too: "port 80" into "port 8080".
  const goesOn = now.wording.startsWith(old.wording.trimEnd());
  // Of two that are equally alike, the one in the same hunk wins.
  return isNamesake || isAlike || goesOn ? score + 0.1 : likenessOfLetters(old, now);
}

/** Words do not show a line that was spaced anew, put in a link or corrected. Any likeness of words goes before this. */
function likenessOfLetters(old: Read<Changed>, now: Read<Changed>): number {
  if (old.letters.length < MIN_LETTERS) return 0;
  const score = overlap(letterPairsOf(old), letterPairsOf(now));
  return score >= 0.7 || now.letters.includes(old.letters) ? score / 10 : 0;
}

function letterPairsOf(line: Read<Changed>): Set<string> {
  const { letters } = line;
  line.letterPairs ??= new Set(
    Array.from({ length: letters.length - 1 }, (_, at) => letters.slice(at, at + 2)),
  );
  return line.letterPairs;
}
