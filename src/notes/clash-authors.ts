import { type Clash, findClashes } from "../merge/index.js";
import { isForgotten, readContent } from "../store/contents.js";
import type { Reader } from "../store/sql.js";
import { type Moment, timelineOf } from "../store/timeline.js";
import type { FileRef } from "../store/versions.js";

// A clash's markers name nobody, so its authors are read from the note's history. The second side came with the push
// whose merge made the clash. The first is by whoever last brought its lines into the note before that.

const MAX_CLASHES = 100;
const MAX_VERSIONS = 10_000;
/** How many characters the search of one note may read. Past this, the remaining sides stay unnamed. */
const MAX_READ = 3_000_000;
/** What fetching a text counts as, besides its length. */
const FETCH_COST = 25_000;
/** A search for the start of a run looks at each of this many versions, and beyond them takes growing strides. */
const SINGLE_STEPS = 8;
/** How many versions may lack some lines, between one that brought them back and the one that had them before. */
const NEARBY = 64;

/** Both are empty if the history does not show them. */
type Author = Pick<Moment, "sourceEnv" | "createdAt">;

const NOBODY: Author = { sourceEnv: "", createdAt: "" };

/** Who wrote the two sides of each clash in one of a note's texts. */
export function clashAuthors(
  db: Reader,
  note: FileRef & { sha256: string },
): { stored: Author; incoming: Author }[] {
  if (isForgotten(db, note.sha256)) return [];
  const history = new History(db, note);
  const now = history.moments.findIndex(({ sha256 }) => sha256 === note.sha256);
  const clashes = findClashes(readContent(db, note.sha256)).slice(0, MAX_CLASHES);
  return clashes.map((clash) => {
    if (!history.textAt(now)) return { stored: NOBODY, incoming: NOBODY };
    const id = identify(clash);
    const born = history.firstOfRun(now, (text) => text.clashes.has(id));
    const author = (side: Side): Author => {
      const moment = born === undefined ? undefined : authorOf(history, clash, side, born);
      const { sourceEnv, createdAt } = moment ?? NOBODY;
      return { sourceEnv, createdAt };
    };
    return { incoming: author("incoming"), stored: author("stored") };
  });
}

type Side = "stored" | "incoming";

function authorOf(history: History, clash: Clash, side: Side, born: number): Moment | undefined {
  const lines = ownLines(clash, side);
  const moment = history.moments[born];
  const sent = moment?.sentSha256 ? history.read(moment.sentSha256) : undefined;
  if (side === "incoming" && sent && holds(sent, lines) && !sent.clashes.has(identify(clash))) return moment;
  if (lines.length === 0) return undefined;

  const writer = writerOf(history, lines, born + 1);
  if (writer || history.isSpent) return writer;
  // No earlier text has these lines. If the note had a clash already, someone has edited between its markers.
  return history.textAt(born + 1)?.clashes.size ? moment : undefined;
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
  const isCarrier = !moment?.sentSha256 && (moment?.kind === "merge" || history.textAt(first)?.clashes.size);
  const isNew = !holds(history.textAt(first + 1), lines);
  return (isCarrier && isNew && writerOf(history, lines, first + 1)) || moment;
}

/** A text, as far as the search cares. */
interface Text {
  /** How often it has each line. */
  lines: Map<string, number>;
  clashes: Set<string>;
}

const holds = (text: Text | undefined, lines: string[], counts?: Text["lines"]) =>
  lines.every((line) => (text?.lines.get(line) ?? 0) >= (counts?.get(line) ?? 1));

/** The lines that are not blank, without what a merge may change in them: spacing, and a list item's number. */
function linesOf(text: string): string[] {
  return text
    .replace(/^[ \t]*\d+[.)] |[ \t\uFEFF]+/gm, "")
    .split(/[\r\n]+/)
    .filter(Boolean);
}

const identify = ({ stored, incoming }: Clash) => `${linesOf(stored)}\0${linesOf(incoming)}`;

/** The lines of one side that the other lacks, or all of them if there are none. */
function ownLines(clash: Clash, side: Side): string[] {
  const lines = linesOf(clash[side]);
  const shared = new Set(linesOf(clash[side === "stored" ? "incoming" : "stored"]));
  const own = lines.filter((line) => !shared.has(line));
  return own.length > 0 ? own : lines;
}

/** Searches a timeline, reading each text once and only so much in all. A higher index is earlier. */
class History {
  readonly moments: Moment[];
  readonly isWhole: boolean;
  /** Whether a text has gone unread because of the limit. */
  isSpent = false;
  readonly #texts = new Map<string, Text>();
  #left = MAX_READ;

  constructor(
    private readonly db: Reader,
    note: FileRef,
  ) {
    ({ moments: this.moments, isWhole: this.isWhole } = timelineOf(db, note, MAX_VERSIONS));
  }

  read(sha256: string): Text | undefined {
    const known = this.#texts.get(sha256);
    if (known) return known;
    if (this.isSpent) return undefined;
    const content = sha256 === "" || isForgotten(this.db, sha256) ? "" : readContent(this.db, sha256);
    this.#left -= FETCH_COST + content.length;
    this.isSpent = this.#left < 0;
    if (this.isSpent) return undefined;
    const text: Text = { lines: new Map(), clashes: new Set(findClashes(content).map(identify)) };
    for (const line of linesOf(content)) text.lines.set(line, (text.lines.get(line) ?? 0) + 1);
    this.#texts.set(sha256, text);
    return text;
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
