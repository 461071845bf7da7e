import { findClashes } from "../merge/index.js";
import { isForgotten, readContent, sizeOfTexts } from "../store/contents.js";
import type { Reader } from "../store/sql.js";
import { type Moment, timelineOf } from "../store/timeline.js";
import type { FileRef } from "../store/versions.js";

// A clash's markers name nobody, so its authors are read from the note's history. The second side came with the push
// whose merge made the clash. The first is by whoever last brought its lines into the note before that.

const MAX_CLASHES = 100;
const MAX_VERSIONS = 10_000;
/** How many bytes the search of one note may read, which takes under 100 ms. Past this, the remaining sides stay unnamed. */
const MAX_READ = 3_000_000;
/** What fetching a text, splitting one and each of its lines count as, besides their lengths. */
const FETCH_COST = 25_000;
const SPLIT_COST = 100;
const LINE_COST = 25;
/** What listing a version counts as. It adds to the effort, and takes nothing from what may be read. */
const VERSION_COST = 100;
/** A search for the start of a run looks at each of this many versions, and beyond them takes growing strides. */
const SINGLE_STEPS = 8;
/** How many versions may lack some lines, between one that brought them back and the one that had them before. */
const NEARBY = 64;

/** Both are empty if the history does not show them. */
type Author = Pick<Moment, "sourceEnv" | "createdAt">;

const NOBODY: Author = { sourceEnv: "", createdAt: "" };

/** The work that some searches have done together, in the units of `MAX_READ`. */
export interface Effort {
  spent: number;
}

/** Who wrote the two sides of each clash in one of a note's texts. Empty if that text alone is too much to read. */
export function clashAuthors(
  db: Reader,
  note: FileRef & { sha256: string },
  effort: Effort = { spent: 0 },
): { stored: Author; incoming: Author }[] {
  const history = new History(db, note);
  const now = history.moments.findIndex(({ sha256 }) => sha256 === note.sha256);
  const clashes = history.read(note.sha256)?.clashes.slice(0, MAX_CLASHES) ?? [];
  const authors = clashes.map((clash) => {
    if (!history.textAt(now)) return { stored: NOBODY, incoming: NOBODY };
    const born = history.firstOfRun(now, (text) => text.clashIds.has(clash.id));
    const author = (side: Side): Author => {
      const moment = born === undefined ? undefined : authorOf(history, clash, side, born);
      const { sourceEnv, createdAt } = moment ?? NOBODY;
      return { sourceEnv, createdAt };
    };
    return { incoming: author("incoming"), stored: author("stored") };
  });
  effort.spent += history.cost;
  return authors;
}

type Side = "stored" | "incoming";

function authorOf(history: History, clash: Clash, side: Side, born: number): Moment | undefined {
  const lines = ownLines(clash, side);
  const moment = history.moments[born];
  const sent = moment?.sentSha256 ? history.read(moment.sentSha256) : undefined;
  if (side === "incoming" && sent && holds(sent, lines) && !sent.clashIds.has(clash.id)) return moment;
  if (lines.length === 0) return undefined;

  const writer = writerOf(history, lines, born + 1);
  if (writer || history.isSpent) return writer;
  // No earlier text has these lines. If the note had a clash already, someone has edited between its markers.
  return history.textAt(born + 1)?.clashes.length ? moment : undefined;
}

/** The version that last brought these lines into the note, at index `from` or earlier. */
function writerOf(history: History, lines: string[], from: number): Moment | undefined {
  const last = history.nearest(from, (text) => holds(text, lines));
  if (last === undefined) return undefined;
  // The same line may stand elsewhere in the note too, so what matters is when it came to be there this often.
  const counts = history.textAt(last)?.lines;
  const first = history.firstOfRun(last, (text) => holds(text, lines, counts));
  if (first === undefined) return undefined;

  // A job's result, or a flagged text that was restored, only brings back lines that an earlier version had.
  const moment = history.moments[first];
  const isCarrier =
    !moment?.sentSha256 && (moment?.kind === "merge" || history.textAt(first)?.clashes.length);
  const isNew = !holds(history.textAt(first + 1), lines);
  return (isCarrier && isNew && writerOf(history, lines, first + 1)) || moment;
}

/** A text, as far as the search cares. */
interface Text {
  /** How often it has each line. */
  lines: Map<string, number>;
  clashes: Clash[];
  clashIds: Set<string>;
}

/** The lines of each side, and a string that equal clashes share. */
type Clash = Record<Side, string[]> & { id: string };

const holds = (text: Text | undefined, lines: string[], counts?: Text["lines"]) =>
  lines.every((line) => (text?.lines.get(line) ?? 0) >= (counts?.get(line) ?? 1));

/** A line without what a merge may change in it: spacing, and a list item's number. */
const essenceOf = (line: string) =>
  line
    .replace(/[ \t\uFEFF]{2,}|[\t\uFEFF]/g, " ")
    .trim()
    .replace(/^\d+[.)] /, "");

/** The lines of one side that the other lacks, or all of them if there are none. */
function ownLines(clash: Clash, side: Side): string[] {
  const lines = clash[side];
  const shared = new Set(clash[side === "stored" ? "incoming" : "stored"]);
  const own = lines.filter((line) => !shared.has(line));
  return own.length > 0 ? own : lines;
}

/** Searches a timeline, reading each text once and only so much in all. A higher index is earlier. */
class History {
  readonly moments: Moment[];
  readonly isWhole: boolean;
  readonly #texts = new Map<string, Text>();
  #left = MAX_READ;

  constructor(
    private readonly db: Reader,
    note: FileRef,
  ) {
    ({ moments: this.moments, isWhole: this.isWhole } = timelineOf(db, note, MAX_VERSIONS));
  }

  get cost(): number {
    return MAX_READ - Math.max(0, this.#left) + this.moments.length * VERSION_COST;
  }

  /** Whether a text has gone unread because of the limit. */
  get isSpent(): boolean {
    return this.#left < 0;
  }

  read(sha256: string): Text | undefined {
    const known = this.#texts.get(sha256);
    if (known || this.isSpent) return known;
    const isEmpty = sha256 === "" || isForgotten(this.db, sha256);
    this.#left -= FETCH_COST + (isEmpty ? 0 : sizeOfTexts(this.db, [sha256]));
    if (this.isSpent) return undefined;

    const content = isEmpty ? "" : readContent(this.db, sha256);
    const lines = new Map<string, number>();
    for (const line of this.#linesOf(content)) lines.set(line, (lines.get(line) ?? 0) + 1);
    const clashes = (this.isSpent ? [] : findClashes(content)).map((clash) => {
      const [stored, incoming] = [this.#linesOf(clash.stored), this.#linesOf(clash.incoming)];
      return { stored, incoming, id: `${stored}\0${incoming}` };
    });
    if (this.isSpent) return undefined;
    const text = { lines, clashes, clashIds: new Set(clashes.map(({ id }) => id)) };
    this.#texts.set(sha256, text);
    return text;
  }

  /** The lines that are not blank. It stops, and gives none, once they pass the limit. */
  #linesOf(text: string): string[] {
    const lines = this.isSpent ? [] : text.split(/[\r\n]+/, Math.floor(this.#left / LINE_COST) + 1);
    this.#left -= SPLIT_COST + lines.length * LINE_COST;
    return this.isSpent ? [] : lines.map(essenceOf).filter(Boolean);
  }

  textAt(index: number): Text | undefined {
    const moment = this.moments[index];
    return moment && this.read(moment.sha256);
  }

  /** The latest of the versions from `from` back that passes the test, if one is nearby. */
  nearest(from: number, test: (text: Text) => boolean): number | undefined {
    for (let index = from; index < from + NEARBY; index++) {
      const text = this.textAt(index);
      if (text && test(text)) return index;
    }
    return undefined;
  }

  /** Goes back from a version that passes the test, to one whose predecessor does not. */
  firstOfRun(from: number, test: (text: Text) => boolean): number | undefined {
    const passes = (index: number) => {
      const text = this.textAt(index);
      return text !== undefined && test(text);
    };
    let [passing, failing] = [from, from + 1];
    while (passes(failing)) {
      passing = failing;
      failing += failing - from < SINGLE_STEPS ? 1 : failing - from;
    }
    while (failing - passing > 1) {
      const middle = Math.floor((passing + failing) / 2);
      if (passes(middle)) passing = middle;
      else failing = middle;
    }
    // The run may go on where the search could not see.
    const isCutOff = this.moments[failing] ? !this.textAt(failing) : !this.isWhole;
    return isCutOff ? undefined : passing;
  }
}
