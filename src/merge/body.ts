import { joinLines, type Line, readLines } from "./line.js";
import { isMarker, markClash, mendMarkers } from "./marking.js";
import { type Edit, holds, match, type Region, regions } from "./match.js";
import type { MergeInput, MergeResult } from "./merge.js";
import { isRepeat } from "./repeat.js";
import { type Budgets, type Entry, trace } from "./trace.js";
import { dropTwins } from "./twins.js";
import { holdsEdit, mergeWords } from "./words.js";

type LineEdit = Edit<Entry>;

interface Context {
  base: Line[];
  budgets: Budgets;
  clashes: number;
}

/** Merges texts that are empty or end in a line feed. Undefined if the diff overruns its budget. */
export function mergeBody(input: MergeInput, budgets: Budgets): MergeResult | undefined {
  const lines = readLines({ ...input, base: input.base ?? "" });
  const { base } = lines;
  const stored = trace(base, lines.stored, "stored", budgets);
  const incoming = stored && trace(base, lines.incoming, "incoming", budgets);
  if (!stored || !incoming) return undefined;

  const context = { base, budgets, clashes: 0 };
  dropTwins(stored, incoming, input.base !== undefined);
  followLines(stored, incoming, context);

  const merged: string[] = [];
  let [at, wrote] = [0, false];
  const keepUntil = (end: number) => {
    for (; at < end; at++) merged.push(base[at]?.text ?? "");
  };
  for (const region of regions(editsOf(stored, base), editsOf(incoming, base))) {
    const texts = mergeRegion(region, context);
    // Edits that touch may each bring the blank line that parts them.
    if (region.start === at && wrote && texts[0] === "" && merged.at(-1) === "") texts.shift();
    keepUntil(region.start);
    for (const text of texts) merged.push(text);
    [at, wrote] = [region.end, texts.length > 0];
  }
  keepUntil(base.length);

  const written = (side: Line[]) => side.map(({ text }) => text);
  const isChanged = (line: Line) => line.wordy && line.incoming !== line.base;
  const storedLeads =
    stored.some(({ moved }) => moved) || base.some(isChanged) || lines.incoming.some(isChanged);
  if (isRepeat({ merged, stored: written(lines.stored), incoming: written(lines.incoming), storedLeads })) {
    return { content: input.stored, clashes: 0 };
  }
  return {
    content: mendMarkers(joinLines(merged), [input.stored, input.incoming]),
    clashes: context.clashes,
  };
}

/** Gives each base line that both sides still hold one text and one place, and lets a deletion follow a move. */
function followLines(stored: Entry[], incoming: Entry[], context: Context): void {
  const byOrigin = (entries: Entry[]) => {
    const found = new Array<Entry | undefined>(context.base.length);
    for (const entry of entries) if (entry.origin !== undefined) found[entry.origin] = entry;
    return found;
  };
  const [firsts, seconds] = [byOrigin(stored), byOrigin(incoming)];
  for (const [origin, line] of context.base.entries()) {
    const [first, second] = [firsts[origin], seconds[origin]];
    if (first && second) {
      if (first.line === line && second.line === line && !first.moved && !second.moved) continue;
      const [kept, other] = second.moved && !first.moved ? [second, first] : [first, second];
      kept.text =
        mergeWords(line.text, first.text, second.text, context.budgets.words) ??
        clash([first.text], [second.text], context);
      if (other.moved) other.dropped = true;
      else other.text = line.text;
    } else {
      const survivor = first ?? second;
      if (survivor?.moved && survivor.line === line) survivor.dropped = true;
    }
  }
}

function editsOf(entries: Entry[], base: Line[]): LineEdit[] {
  const edits: LineEdit[] = [];
  let start = 0;
  let items: Entry[] = [];
  const flush = (end: number) => {
    if (end === start && items.length === 0) return;
    edits.push({ start, end, items });
    items = [];
  };
  for (const entry of entries) {
    if (entry.origin === undefined || entry.moved) {
      items.push(entry);
      continue;
    }
    flush(entry.origin);
    start = entry.origin + 1;
    if (entry.text !== base[entry.origin]?.text)
      edits.push({ start: entry.origin, end: start, items: [entry] });
  }
  flush(base.length);
  return edits;
}

/** Every base line of a region was removed or replaced by some side, so only what the sides wrote remains. */
function mergeRegion(region: Region<LineEdit>, context: Context): string[] {
  const stored = region.stored.flatMap(({ items }) => items);
  const incoming = region.incoming.flatMap(({ items }) => items);
  if (stored.length === 0 || incoming.length === 0) return textsOf([...stored, ...incoming]);

  const contested = isContested(region, context.base);
  // Lines that both wrote here keep what each side put before and after them in order.
  const twins = match<unknown>(
    stored.map((entry) => (entry.dropped ? entry : entry.line)),
    incoming.map((entry) => (entry.dropped ? entry.line : entry)),
    context.budgets.lines,
  );
  const merged: string[][] = [];
  let [x, y] = [0, 0];
  for (const [xEnd, yEnd] of [...(twins ?? []), [stored.length, incoming.length] as const]) {
    const [first, second] = [stored.slice(x, xEnd), incoming.slice(y, yEnd)];
    const [firstTexts, secondTexts] = [textsOf(first), textsOf(second)];
    if (holds(firstTexts, secondTexts)) merged.push(firstTexts);
    else if (holds(secondTexts, firstTexts)) merged.push(secondTexts);
    else if (contested && first.some(isOwn) && second.some(isOwn)) {
      if (absorbs(firstTexts, second, context)) merged.push(firstTexts);
      else if (absorbs(secondTexts, first, context)) merged.push(secondTexts);
      else merged.push(clashWithin(firstTexts, secondTexts, context));
    } else {
      const above = x + y === 0 ? context.base[region.start - 1]?.text : stored[x - 1]?.text;
      merged.push(inOrder(firstTexts, secondTexts, above));
    }
    merged.push(textsOf(stored.slice(xEnd, xEnd + 1)));
    [x, y] = [xEnd + 1, yEnd + 1];
  }
  return merged.flat();
}

/** True for words that this side alone wrote here. A new index line lists another note, and rivals nothing. */
function isOwn({ line, origin, moved, dropped }: Entry): boolean {
  if (!line.wordy || moved || dropped || (line.base === 0 && line.stored * line.incoming > 0)) return false;
  return origin !== undefined || line.target === undefined;
}

/** True if the entries are all edits of base lines, and the texts hold those edits along with more. */
function absorbs(texts: string[], entries: Entry[], { base, budgets }: Context): boolean {
  return entries.every(({ text, origin, dropped }) => {
    const was = base[origin ?? -1];
    if (dropped) return true;
    return (
      was &&
      budgets.words.afford(texts.length) &&
      texts.some((later) => holdsEdit(was.text, text, later, budgets.words))
    );
  });
}

/** True if both sides put words of their own in the place of one base line. */
function isContested({ stored, incoming }: Region<LineEdit>, base: Line[]): boolean {
  const rewritten = (edits: LineEdit[]) =>
    edits
      .filter(({ items }) => items.some(isOwn))
      .flatMap(({ start, end }) => base.slice(start, end))
      .filter((line) => line.wordy && line.stored + line.incoming < 2 * line.base - 1);
  const byStored = new Set(rewritten(stored));
  return rewritten(incoming).some((line) => byStored.has(line));
}

/** What is left to write of neighbouring entries. Blank lines and rules go with the words that they framed. */
function textsOf(entries: Entry[]): string[] {
  const left = entries.filter(({ dropped }) => !dropped);
  if (left.length < entries.length && !left.some(({ line }) => line.wordy)) {
    return left.map(({ text }) => text).filter(isMarker);
  }
  const texts: string[] = [];
  for (const [at, { text, dropped }] of entries.entries()) {
    const isSpare = text === "" && entries[at - 1]?.dropped && !texts.at(-1);
    if (!dropped && !isSpare) texts.push(text);
  }
  return texts;
}

/** The stored lines first, unless that would tear the incoming ones from the passage that they continue. */
function inOrder(stored: string[], incoming: string[], above: string | undefined): string[] {
  const continuesAbove = above && !above.startsWith("#") && stored[0] === "" && incoming[0] !== "";
  return continuesAbove ? [...incoming, ...stored] : [...stored, ...incoming];
}

/** A clash of the lines that differ; those that open or close both texts stay outside it. */
function clashWithin(stored: string[], incoming: string[], context: Context): string[] {
  let head = 0;
  while (head < stored.length && stored[head] === incoming[head]) head++;
  let tail = 0;
  while (head + tail < stored.length && stored.at(-1 - tail) === incoming.at(-1 - tail)) tail++;
  const middle = (texts: string[]) => texts.slice(head, texts.length - tail);
  const marked = clash(middle(stored), middle(incoming), context);
  return [...stored.slice(0, head), marked, ...stored.slice(stored.length - tail)];
}

function clash(stored: string[], incoming: string[], context: Context): string {
  context.clashes++;
  return markClash(joinLines(stored), joinLines(incoming)).slice(0, -1);
}
