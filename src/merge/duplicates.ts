import { isMarker } from "./clash.js";
import { joinIndexLines } from "./index-line.js";
import { isOnBothSides, isStatement, type Line, type Side } from "./lines.js";
import type { Entry } from "./trace.js";

/** Searching one line for another is quadratic at worst, so longer index lines are both kept. */
const MAX_JOINED_CHARS = 8192;

/** Neighbouring lines that one side added. */
type Run = Entry[];

/**
 * Finds what both sides added, wherever they put it, and drops the incoming copy.
 * Two index lines for one note become one that says all that both did.
 */
export function dropDuplicates(stored: Entry[], incoming: Entry[], hasBase: boolean): void {
  if (hasBase) dropAddedTwice(addedRuns(stored), addedRuns(incoming));
  else dropCommon(incoming);
  joinDoubledLinks(stored, incoming);
}

/** With no base, every line counts as added. As many incoming copies of it are dropped as the stored side has. */
function dropCommon(incoming: Entry[]): void {
  const seen = new Map<Line, number>();
  for (const entry of incoming) {
    const copy = (seen.get(entry.line) ?? 0) + 1;
    seen.set(entry.line, copy);
    entry.dropped = (entry.line.hasWords || isMarker(entry.text)) && copy <= entry.line.stored;
  }
}

/** Two new tables may well share a header. A line of that kind is dropped only if its whole run is a duplicate. */
function dropAddedTwice(stored: Run[], incoming: Run[]): void {
  const isUnique = ({ line }: Entry) => line.base === 0 && line.stored === 1 && line.incoming === 1;
  const storedTied = new Set(stored.flatMap((run) => tiedToContext(run, "incoming")).map(({ line }) => line));
  for (const run of incoming) {
    const withWords = run.filter(({ line }) => line.hasWords);
    if (!withWords.some(isUnique)) continue;
    const isWholeCopy = withWords.every(({ line }) => line.stored >= line.incoming);
    if (isWholeCopy) for (const entry of run) entry.dropped = isMarker(entry.text) && entry.line.stored > 0;
    const incomingTied = new Set(tiedToContext(run, "stored"));
    for (const entry of withWords) {
      const isTied = incomingTied.has(entry) && storedTied.has(entry.line);
      entry.dropped = isWholeCopy || (isUnique(entry) && isStatement(entry.line) && !isTied);
    }
  }
}

function addedRuns(entries: Entry[]): Run[] {
  const runs: Run[] = [];
  for (const [at, entry] of entries.entries()) {
    if (entry.origin !== undefined) continue;
    if (at === 0 || entries[at - 1]?.origin !== undefined) runs.push([]);
    runs.at(-1)?.push(entry);
  }
  return runs;
}

/** The lines that head a new table, or belong to a new code block or to a section that the other side lacks. */
function tiedToContext(run: Run, other: Side): Entry[] {
  let [fenced, inOwnSection] = [false, false];
  return run.filter(({ line }, at) => {
    if (/^\s{0,16}(?:```|~~~)/.test(line.text)) fenced = !fenced;
    else if (!fenced && /^#{1,6} /.test(line.text)) inOwnSection = line[other] === 0;
    const headsTable = /^\| ?:?--/.test(run[at + 1]?.text ?? "");
    return (fenced || inOwnSection || headsTable) && line.target === undefined;
  });
}

function joinDoubledLinks(stored: Entry[], incoming: Entry[]): void {
  const isNewLink = ({ line, dropped }: Entry) =>
    line.target !== undefined &&
    line.base === 0 &&
    !isOnBothSides(line) &&
    !dropped &&
    line.text.length <= MAX_JOINED_CHARS;
  const links = new Map<string | undefined, Entry>();
  for (const entry of stored.filter(isNewLink).toReversed()) links.set(entry.line.target, entry);
  for (const second of incoming.filter(isNewLink)) {
    const first = links.get(second.line.target);
    // Two edits of lines that the base had are merged by word instead.
    if (!first || (first.origin !== undefined && second.origin !== undefined)) continue;
    const [kept, other] = second.origin === undefined ? [first, second] : [second, first];
    kept.text = joinIndexLines(first.text, second.text);
    other.dropped = true;
    links.delete(second.line.target);
  }
}
