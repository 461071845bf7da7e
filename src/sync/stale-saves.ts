// An editor that had a note open while a sync changed it saves the text from before, with its own edit. Sent from the
// newer base, that would take the other machine's change back everywhere.
import { resolveClashes } from "../merge/clash.js";
import { sha256 } from "../protocol/sha256.js";
import { resembles } from "./renames.js";
import type { Run } from "./run.js";
import type { Arrivals, FileState, Write } from "./state.js";

/** A smaller change is quite likely to be undone on purpose. */
const MIN_LINES = 3;
/** How many changes back an editor's text is looked for. Each costs a request. */
const MAX_ARRIVALS = 16;
/** The first lines of a change are enough to tell whether it was reworded. */
const MAX_COMPARED = 200;

const linesOf = (text: string) => new Set(text.split(/\r\n?|\n/).flatMap((line) => line.trim() || []));
const without = (lines: Set<string>, others: Set<string>) => [...lines].filter((line) => !others.has(line));
const shortHash = (line: string) => sha256(line).slice(0, 8);

/** A file's arrivals, once its text has gone from `before` to `after`. */
export function withArrival(
  file: FileState | undefined,
  before: string,
  after: string,
): Arrivals | undefined {
  if (file?.wasStale) return undefined;
  const [old, now] = [linesOf(before), linesOf(after)];
  const [added, removed] = [without(now, old), without(old, now)];
  const { count = 0, lines = 0, sample = "" } = file?.arrivals ?? {};
  return {
    count: Math.min(count + 1, MAX_ARRIVALS),
    lines: lines + added.length + removed.length,
    sample: added[0] ? `+${shortHash(added[0])}` : removed[0] ? `-${shortHash(removed[0])}` : sample,
  };
}

/** What a write goes with in place of `base`, if its text was made from an older one. */
export async function findEarlierBase(
  { state, exchange }: Run,
  path: string,
  base: string | undefined,
  content: string,
): Promise<Pick<Write, "baseSha256" | "remark"> | undefined> {
  const file = state.files[path];
  const stale = base && file && (await findStaleBase(file, content, (hash) => exchange.textOf(path, hash)));
  if (stale) return { baseSha256: stale, remark: "staleSave" };

  // A rename took the file away, and an editor has put it back.
  const [renamedTo, former] = [file?.server?.renamedTo, file?.bases[1]];
  const old = !base && renamedTo && former && (await exchange.textOf(renamedTo, former));
  return old && old !== content && resembles(content, old)
    ? { baseSha256: former, remark: "followed" }
    : undefined;
}

/** The earlier base that `content` was made from, if it undoes all that has arrived since, and adds something. */
async function findStaleBase(
  { bases, arrivals }: FileState,
  content: string,
  textOf: (sha256: string) => Promise<string | undefined>,
): Promise<string | undefined> {
  if (!arrivals || arrivals.lines < MIN_LINES) return undefined;
  const saved = linesOf(content);
  const hasSample = [...saved].some((line) => shortHash(line) === arrivals.sample.slice(1));
  if (hasSample === arrivals.sample.startsWith("+")) return undefined;

  const texts = await Promise.all(bases.slice(0, arrivals.count + 1).map(textOf));
  const [now, ...earlier] = texts.map((text) => (text === undefined ? undefined : linesOf(text)));
  if (!now) return undefined;
  // To drop what arrived inside a clash is how a clash is settled.
  const outsideClashes = linesOf(resolveClashes(texts[0] ?? "", () => ""));
  const oldest = earlier.findLastIndex((old) => {
    if (!old) return false;
    const [added, removed] = [without(now, old), without(old, now)];
    const isUndone = !added.some((line) => saved.has(line)) && removed.every((line) => saved.has(line));
    if (removed.length === 0 && isReworded(added, without(saved, old))) return false;
    return isUndone && without(outsideClashes, old).length + removed.length >= MIN_LINES;
  });
  const old = earlier[oldest];
  return old && without(saved, old).length > 0 ? bases[oldest + 1] : undefined;
}

/** Whether most of the lines that arrived each live on in one of the save's new lines, whose writer then saw them. */
function isReworded(arrived: string[], written: string[]): boolean {
  const [sample, left] = [arrived.slice(0, MAX_COMPARED), written.slice(0, MAX_COMPARED)];
  const reworded = sample.filter((line) => {
    const at = left.findIndex((other) => resembles(other, line));
    return at >= 0 && left.splice(at, 1);
  });
  return reworded.length > sample.length / 2;
}
