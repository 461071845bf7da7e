import { joinIndexLines } from "./index-line.js";
import { type Line, type Side, standsAlone } from "./line.js";
import type { Entry } from "./trace.js";

/** Neighbouring lines that one side added. */
type Run = Entry[];

/**
 * Finds what both sides added, wherever they put it, and drops the incoming copy.
 * Two index lines for one note become one that says all that both did.
 */
export function dropTwins(stored: Entry[], incoming: Entry[], hasBase: boolean): void {
  const storedRuns = addedRuns(stored);
  const incomingRuns = addedRuns(incoming);
  const spare = new Map<Line, number>();
  for (const { line } of storedRuns.flat()) spare.set(line, (spare.get(line) ?? 0) + 1);
  const take = (line: Line) => {
    const count = spare.get(line) ?? 0;
    if (count > 0) spare.set(line, count - 1);
    return count > 0;
  };

  const storedBound = new Set(storedRuns.flatMap((run) => bound(run, "incoming")).map(({ line }) => line));
  for (const run of incomingRuns) {
    const said = run.filter(({ line }) => line.wordy);
    const repeated = said.every(({ line }) => spare.get(line));
    const incomingBound = new Set(hasBase && !repeated ? bound(run, "stored") : []);
    for (const entry of said) {
      if (hasBase && !repeated && !standsAlone(entry.line)) continue;
      if (incomingBound.has(entry) && storedBound.has(entry.line)) continue;
      entry.dropped = take(entry.line);
    }
  }
  dropDoubledLinks(stored, incoming);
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

/** The lines that belong to a new code block, or to a section that the other side lacks: `Status: done`. */
function bound(run: Run, other: Side): Entry[] {
  let [fenced, inOwnSection] = [false, false];
  return run.filter(({ line }) => {
    if (/^\s{0,16}(?:```|~~~)/.test(line.text)) fenced = !fenced;
    else if (!fenced && /^#{1,6} /.test(line.text)) inOwnSection = line[other] === 0;
    return (fenced || inOwnSection) && line.target === undefined;
  });
}

function dropDoubledLinks(stored: Entry[], incoming: Entry[]): void {
  const links = new Map<string, Entry>();
  for (const entry of stored) {
    const { target, base, incoming: copies } = entry.line;
    if (target !== undefined && entry.origin === undefined && base + copies === 0) links.set(target, entry);
  }
  const joined = new Set<Entry>();
  for (const entry of incoming) {
    const twin = links.get(entry.line.target ?? "");
    if (!twin || joined.has(twin) || entry.origin !== undefined || entry.dropped) continue;
    twin.text = joinIndexLines(twin.text, entry.text);
    entry.dropped = true;
    joined.add(twin);
  }
}
