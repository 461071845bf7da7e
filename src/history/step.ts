import { type Edit, groupBy, longestRising, type Pair } from "../merge/match.js";
import { hunksBetween } from "./hunks.js";
import { isStamp, keyOf, type Line, originOf } from "./model.js";
import { findRewordings } from "./rewordings.js";

/** A version's text, with line feeds for line endings, and where each of its lines came from. */
export interface Text {
  content: string;
  lines: Line[];
  /** The version was forgotten, and these are the lines of the one before it. */
  isGuess?: boolean;
}

interface Removed {
  text: string;
  hunk: number;
  line: Line;
  at: number;
  /** Whether one of the added lines is this one, moved or copied. */
  isKept?: boolean;
}

interface Added {
  text: string;
  hunk: number;
  /** Its index in the next text. */
  at: number;
  /** Missing until it is known where the line came from. */
  line?: Line;
}

const nameInHunk = ({ text, hunk }: Added) => `${hunk} ${keyOf(text)}`;

/** The difference between a text and the next. Each method accounts for some of the added lines. */
export class Step {
  readonly removed: Removed[] = [];
  readonly added: Added[] = [];
  /** The lines that no earlier version had. */
  readonly made: Line[] = [];
  readonly #hunks: Edit<string>[];

  constructor(
    readonly from: Text,
    readonly content: string,
    /** The version that the step leads to, and who gets the credit for it. */
    private readonly maker: { id: number; writers: number[] },
  ) {
    this.#hunks = hunksBetween(from.content, from.lines, content);
    for (const [hunk, { start, end, items }] of this.#hunks.entries()) {
      for (const text of items)
        this.added.push({ text, hunk, at: start + this.added.length - this.removed.length });
      for (const [index, line] of from.lines.slice(start, end).entries())
        this.removed.push({ text: line.text, hunk, line, at: start + index });
    }
  }

  get open(): Added[] {
    return this.added.filter(({ line }) => !line);
  }

  get dropped(): Removed[] {
    return this.removed.filter(({ isKept }) => !isKept);
  }

  /** Finds the lines that only went elsewhere, or got another indent or bullet. */
  findMoves(): void {
    if (this.removed.length === 0 || this.added.length === 0) return;
    const waiting = groupBy(this.dropped.reverse(), ({ text }) => keyOf(text));
    waiting.delete("");
    const matches = this.open.flatMap((added) => {
      const copies = waiting.get(keyOf(added.text));
      return copies ? { added, copies } : [];
    });
    // A line that is still in its hunk has not moved, and has the first claim.
    const inHunk = groupBy([...new Set(matches.map(({ copies }) => copies))].flat(), nameInHunk);
    for (const { added } of matches) this.#keep(inHunk.get(nameInHunk(added))?.pop(), added, "copied");
    for (const { added, copies } of matches) {
      while (copies.at(-1)?.isKept) copies.pop();
      if (!added.line) this.#keep(copies.pop(), added, "moved");
    }
  }

  #keep(removed: Removed | undefined, added: Added, how: "copied" | "moved"): void {
    if (!removed) return;
    removed.isKept = true;
    added.line = this.carry(removed.line, how, added.text);
    if (how === "moved") removed.line.place.movedBy.push(...this.maker.writers);
  }

  /** Takes open lines from another text, each at most once. Returns the lines that it took. */
  takeFrom(lines: Line[]): Set<Line> {
    const taken = new Set<Line>();
    if (lines.length === 0 || this.open.length === 0) return taken;
    const nameOf = ({ text }: { text: string }) => keyOf(text) || text;
    const waiting = groupBy(lines.toReversed(), nameOf);
    for (const added of this.open) {
      const line = waiting.get(nameOf(added))?.pop();
      if (!line) continue;
      taken.add(line);
      added.line = line.text === added.text ? line : this.carry(line, "copied", added.text);
    }
    return taken;
  }

  /** Makes the open lines the version's own. With `findsSources`, each is linked to the lines that it rewords. */
  write(findsSources: boolean): void {
    const { open } = this;
    const sources = findRewordings(findsSources ? this.dropped : [], open);
    // Lines that also changed their order cannot all keep their places.
    const inPlace = open.flatMap((added, index): Pair[] => {
      const first = sources.get(added)?.[0];
      return first?.hunk === added.hunk ? [[first.at, index]] : [];
    });
    const places = new Map(longestRising(inPlace).map(([at, index]) => [index, this.from.lines[at]?.place]));
    for (const [index, added] of open.entries()) {
      const found = isStamp(added.text) ? [] : (sources.get(added) ?? []);
      const reworded = found.toSorted((a, b) => a.at - b.at).map(({ line }) => line);
      added.line = this.make(added.text, "written", reworded, places.get(index));
    }
  }

  /** Looks the open lines up among those that the note has lost. */
  bringBack(find: (added: Added) => Line | undefined): void {
    for (const added of this.open) {
      const source = find(added);
      if (source) added.line = this.carry(source, "returned");
    }
  }

  /** A new line with the words of an earlier one. */
  carry(source: Line, how: Line["how"], text = source.text): Line {
    const line = this.make(text, how, [source], source.place);
    line.origin = originOf(source);
    if (how === "returned") line.madeIn = source.madeIn;
    return line;
  }

  make(text: string, how: Line["how"], sources: Line[], place: Line["place"] = { movedBy: [] }): Line {
    const { id, writers } = this.maker;
    const line = {
      text,
      how,
      madeIn: id,
      writers: [...writers],
      sources,
      origin: undefined,
      rivals: undefined,
      place,
      droppedBy: [],
    };
    this.made.push(line);
    return line;
  }

  /** The next text. Every added line must be accounted for. */
  finish(): Text {
    const { lines } = this.from;
    const pieces: Line[][] = [];
    let [kept, used] = [0, 0];
    for (const { start, end, items } of this.#hunks) {
      const added = this.added.slice(used, used + items.length).flatMap(({ line }) => line ?? []);
      pieces.push(lines.slice(kept, start), added);
      [kept, used] = [end, used + items.length];
    }
    pieces.push(lines.slice(kept));
    return { content: this.content, lines: joined(pieces) };
  }
}

/** `flat` is some twenty times slower than `concat`, which cannot take any number of arguments. */
function joined<T>(pieces: T[][]): T[] {
  return pieces.length > 1000 ? pieces.flat() : ([] as T[]).concat(...pieces);
}
