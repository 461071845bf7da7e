import { isMarker, markClash, repairMarkers } from "./clash.js";
import { dropDuplicates } from "./duplicates.js";
import {
  isOnBothSides,
  joinLines,
  type Line,
  type MergeInput,
  type MergeResult,
  readLines,
  type Versions,
} from "./lines.js";
import { type Budgets, containsInOrder, type Edit, match, type Region, regions } from "./match.js";
import { type Entry, trace } from "./trace.js";
import { containsEdit, mergeWords } from "./words.js";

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
  dropDuplicates(stored, incoming, input.base !== undefined);
  mergeKeptLines(stored, incoming, context);

  const merged: string[] = [];
  let [at, wrote] = [0, false];
  const keepUntil = (end: number) => {
    for (; at < end; at++) merged.push(base[at]?.text ?? "");
  };
  for (const region of regions(editsOf(stored, base), editsOf(incoming, base))) {
    const texts = mergeRegion(region, context);
    // Two edits in a row may each bring a blank line to go between them. One is enough.
    if (region.start === at && wrote && texts[0] === "" && merged.at(-1) === "") texts.shift();
    keepUntil(region.start);
    for (const text of texts) merged.push(text);
    [at, wrote] = [region.end, texts.length > 0];
  }
  keepUntil(base.length);

  const storedMoved = stored.some(({ moved }) => moved);
  if (isAlreadyMerged(merged, lines, storedMoved)) return { content: input.stored, clashes: 0 };
  const content = repairMarkers(joinLines(merged), [input.stored, input.incoming]);
  return { content, clashes: context.clashes };
}

/** Gives each base line that both sides kept one text and place. One that was both moved and deleted is dropped. */
function mergeKeptLines(stored: Entry[], incoming: Entry[], context: Context): void {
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

  const canClash = bothRewroteALine(region, context.base);
  // Lines that both sides wrote here cut the region into pieces, so that what each put around them stays in order.
  const common = match<unknown>(
    stored.map((entry) => (entry.dropped ? entry : entry.line)),
    incoming.map((entry) => (entry.dropped ? entry.line : entry)),
    context.budgets.lines,
  );
  const merged: string[][] = [];
  let [x, y] = [0, 0];
  for (const [xEnd, yEnd] of [...(common ?? []), [stored.length, incoming.length] as const]) {
    const [first, second] = [stored.slice(x, xEnd), incoming.slice(y, yEnd)];
    const [firstTexts, secondTexts] = [textsOf(first), textsOf(second)];
    if (containsInOrder(firstTexts, secondTexts)) merged.push(firstTexts);
    else if (containsInOrder(secondTexts, firstTexts)) merged.push(secondTexts);
    else if (canClash && first.some(isOwnWording) && second.some(isOwnWording)) {
      if (alreadyContain(firstTexts, second, context)) merged.push(firstTexts);
      else if (alreadyContain(secondTexts, first, context)) merged.push(secondTexts);
      else merged.push(clashWithin(firstTexts, secondTexts, context));
    } else {
      const above = x + y === 0 ? context.base[region.start - 1]?.text : stored[x - 1]?.text;
      merged.push(concatenate(firstTexts, secondTexts, above));
    }
    merged.push(textsOf(stored.slice(xEnd, xEnd + 1)));
    [x, y] = [xEnd + 1, yEnd + 1];
  }
  return merged.flat();
}

/** True for words that this side alone wrote here. Only those can clash. */
function isOwnWording({ line, origin, moved, dropped }: Entry): boolean {
  if (!line.hasWords || moved || dropped || (line.base === 0 && isOnBothSides(line))) return false;
  // One side may rewrite "- [A](a.md)" while the other adds "- [B](b.md)" in its place.
  // They link to different notes, so both stay and this is no clash.
  return origin !== undefined || line.target === undefined;
}

/** True if the entries are all edits of base lines, and the texts hold those edits along with more. */
function alreadyContain(texts: string[], entries: Entry[], { base, budgets }: Context): boolean {
  return entries.every(({ text, origin, dropped }) => {
    const was = base[origin ?? -1];
    if (dropped) return true;
    return (
      was &&
      budgets.words.afford(texts.length) &&
      texts.some((later) => containsEdit(was.text, text, later, budgets.words))
    );
  });
}

/** True if both sides put words of their own in the place of one base line. */
function bothRewroteALine({ stored, incoming }: Region<LineEdit>, base: Line[]): boolean {
  const rewritten = (edits: LineEdit[]) =>
    edits
      .filter(({ items }) => items.some(isOwnWording))
      .flatMap(({ start, end }) => base.slice(start, end))
      .filter((line) => line.hasWords && line.stored + line.incoming < 2 * line.base - 1);
  const byStored = new Set(rewritten(stored));
  return rewritten(incoming).some((line) => byStored.has(line));
}

/** The texts that were not dropped. If all the words were, the blank lines and rules around them go too. */
function textsOf(entries: Entry[]): string[] {
  const left = entries.filter(({ dropped }) => !dropped);
  if (left.length < entries.length && !left.some(({ line }) => line.hasWords)) {
    return left.map(({ text }) => text).filter(isMarker);
  }
  const texts: string[] = [];
  for (const [at, { text, dropped }] of entries.entries()) {
    const isSpare = text === "" && entries[at - 1]?.dropped && !texts.at(-1);
    if (!dropped && !isSpare) texts.push(text);
  }
  return texts;
}

/** The stored lines first, unless they start a new paragraph while the incoming ones continue the one above. */
function concatenate(stored: string[], incoming: string[], above: string | undefined): string[] {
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

/** A line that is not blank, and how many blank lines come before it. The last stands for the end of the text. */
interface Spaced {
  text: string;
  blanks: number;
}

/**
 * When a side is merged a second time it adds no words, but the diff may place its moves and blank lines differently.
 * True if the merge did only that to the stored side, which can then stay as it is.
 */
export function isAlreadyMerged(merged: string[], lines: Versions<Line[]>, storedMoved: boolean): boolean {
  const [stored, incoming] = [lines.stored.map(({ text }) => text), lines.incoming.map(({ text }) => text)];
  const [after, before] = [spaced(merged), spaced(stored)];
  if (after.length !== before.length) return false;
  const [afterTexts, beforeTexts] = [after.map(({ text }) => text), before.map(({ text }) => text)];
  if (containsInOrder(afterTexts, beforeTexts)) return !hasIncomingSpacing(after, before, spaced(incoming));

  if (!containsInOrder(afterTexts.toSorted(), beforeTexts.toSorted())) return false;
  // Only the order differs. The stored order stands, unless the incoming side alone moved lines, and did no more.
  const isChanged = (line: Line) => line.hasWords && line.incoming !== line.base;
  if (storedMoved || lines.base.some(isChanged) || lines.incoming.some(isChanged)) return true;
  const present = new Set(beforeTexts.map(prefixOf));
  const wanted = incoming.filter((text) => text !== "" && present.has(prefixOf(text)));
  return containsInOrder(beforeTexts, wanted);
}

/** Enough of a line to tell it from its neighbours, and cheap to compare. */
const prefixOf = (text = "") => text.slice(0, 200);

/** True if some gap changed to just what the incoming side has between the same two lines. */
function hasIncomingSpacing(after: Spaced[], before: Spaced[], incoming: Spaced[]): boolean {
  const gapAt = (lines: Spaced[], at: number) =>
    `${prefixOf(lines[at - 1]?.text)}\n${lines[at]?.blanks}\n${prefixOf(lines[at]?.text)}`;
  const wanted = new Set(incoming.map((_, at) => gapAt(incoming, at)));
  return after.some(({ blanks }, at) => blanks !== before[at]?.blanks && wanted.has(gapAt(after, at)));
}

function spaced(texts: string[]): Spaced[] {
  const lines: Spaced[] = [];
  let blanks = 0;
  for (const text of texts) {
    if (text !== "") lines.push({ text, blanks });
    blanks = text === "" ? blanks + 1 : 0;
  }
  return [...lines, { text: "", blanks }];
}
