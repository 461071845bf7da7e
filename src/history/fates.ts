import { unlabelled } from "../merge/fields.js";
import { isCarried, keyOf, type Line, undoneIn, type Version } from "./model.js";
import type { Scope } from "./scope.js";
import type { Trace } from "./trace.js";
import { shareOfEdit, withoutEdit } from "./words.js";

/** What would stand for a line, had the versions never been written. */
export interface Fate {
  texts: string[];
  /** Someone else has since changed their words, and so the line must stay too, for a person to choose. */
  isClash: boolean;
  /** For a piece of a line that someone has split: what the whole had been. That lives on in the pieces. */
  whole?: string[];
}

/** Decides what becomes of each line of a history when some versions are taken back. */
export class Fates {
  /** A line that they never touched has no entry. */
  readonly #fates = new Map<Line, Fate>();
  /** What lies beneath the lines of versions that are taken back now, or were before. */
  readonly #beneath = new Map<Line, Fate>();
  readonly #undone: Set<number>;
  readonly #undos: Set<number>;
  /** The lines that an earlier undo has dealt with, and to which this one has nothing to add. */
  readonly #spared: Set<Line>;
  /** The sides of clashes that have taken the place of the side that was chosen. */
  readonly #reinstated = new Set<Line[]>();

  constructor(
    { lines, spared }: Trace,
    private readonly scope: Scope,
    versions: Version[],
  ) {
    this.#undone = undoneIn(versions, scope.ids);
    this.#spared = new Set(spared);
    const touched = new Set<Line>();
    for (const line of spared.size > 0 ? lines : []) {
      if (
        !line.writers.some((id) => scope.ids.has(id)) &&
        !line.sources.some((source) => touched.has(source))
      )
        continue;
      touched.add(line);
      this.#spared.delete(line);
    }
    this.#undos = new Set(versions.flatMap(({ id, reverts }) => (reverts ? id : [])));
    // In this order a line's sources are decided before it, however long the chain of rewordings.
    for (const line of lines) {
      const beneath = this.#isVoid(line) ? this.#findBeneath(line) : undefined;
      if (beneath) this.#beneath.set(line, beneath);
      if (this.#spared.has(line)) continue;
      const fate = this.isTheirs(line) ? beneath : this.#inherited(line);
      if (fate) this.#fates.set(line, fate);
    }
  }

  of(line: Line): Fate | undefined {
    return this.#fates.get(line);
  }

  /** Whether a version still counts, once this undo is done. */
  stands = (id: number) => !this.scope.ids.has(id) && !this.#undone.has(id);

  /** Whether someone has chosen another place for a line since a version. An undo only puts lines back. */
  hasMoved({ place }: Line, since: number): boolean {
    return place.movedBy.some((id) => id > since && this.stands(id) && !this.#undos.has(id));
  }

  /** An undo that has been undone and the undo that did so cancel out. */
  isCancelled({ id, reverts }: Version): boolean {
    if (!reverts || this.scope.ids.has(id)) return false;
    return this.#undone.has(id) || reverts.every((reverted) => this.#undos.has(reverted));
  }

  /** Whether those versions made the line, and nobody else did too. A move does not count: it is undone by another. */
  isTheirs(line: Line): boolean {
    const { ids, again } = this.scope;
    return (
      this.#isVoid(line) && !this.#spared.has(line) && line.writers.some((id) => ids.has(id) || again.has(id))
    );
  }

  /** Whether a line that they removed may come back. Not if it was theirs, or if someone else removed it too. */
  mayReturn(line: Line): boolean {
    return !line.droppedBy.some(this.stands) && !this.#isVoid(line) && !this.#wasTakenBack(line);
  }

  #isVoid({ how, writers }: Line): boolean {
    return how !== "moved" && writers.length > 0 && !writers.some(this.stands);
  }

  /** Whether an earlier undo has taken back the words, which others have only moved. A restore vouches for them. */
  #wasTakenBack(moved: Line): boolean {
    let line: Line | undefined = moved;
    while (line?.how === "moved" || line?.how === "copied") line = line.sources[0];
    return line !== undefined && this.#isVoid(line);
  }

  #findBeneath({ how, sources }: Line): Fate {
    const earlier =
      how === "returned"
        ? []
        : sources.filter(({ droppedBy }) => how === "copied" || !droppedBy.some(this.stands));
    return together(earlier.map(this.#withoutUndone));
  }

  #withoutUndone = (line: Line): Fate => this.#beneath.get(line) ?? this.#fates.get(line) ?? kept(line);

  #reinstate(rivals: Line[]): Fate {
    const { texts, isClash } = together(this.#reinstated.has(rivals) ? [] : rivals.map(this.#withoutUndone));
    this.#reinstated.add(rivals);
    return { texts: texts.map(unlabelled), isClash };
  }

  #inherited(line: Line): Fate | undefined {
    const { text, sources, how, rivals } = line;
    if (!sources.some((source) => this.#fates.has(source))) return undefined;
    // The merge has put someone's edit into a line that an undo had already mended.
    const isMended = how === "merged" && sources.some((source) => this.#spared.has(source));
    if (isMended)
      return (
        sources.map((source) => source.text === text && this.#fates.get(source)).find(Boolean) || undefined
      );
    const before = together(sources.map((source) => this.#fates.get(source) ?? kept(source)));
    const says = (lines: { text: string }[]) =>
      keysOf(lines.map(({ text }) => text)) === keysOf(before.texts);
    // They changed no words here, or someone has already put the old ones back.
    if (!before.isClash && (says(sources) || says([line]))) return undefined;
    if (rivals && !before.isClash && before.texts.length === 0) return this.#reinstate(rivals);
    return isCarried(line) || how === "merged" ? before : reworded(line, before);
  }
}

/** The fate of a line that someone made from lines that would have been `before`. */
function reworded({ text, sources }: Line, before: Fate): Fate {
  const clash = { ...before, isClash: true };
  const [original, ...more] = before.texts;
  if (before.isClash || original === undefined) return clash;
  const edited = sources.map((source) => source.text);
  const share = shareOfEdit(text, edited, before.texts);
  const whole = share && before.texts;
  if (share === "all" || share === "none")
    return { texts: share === "all" ? [] : [text], isClash: false, whole };
  if (share === "edge" || edited.length > 1 || more.length > 0) return clash;
  const merged = withoutEdit(text, edited[0] ?? "", original);
  return merged === undefined ? clash : { texts: [merged], isClash: false, whole };
}

const kept = ({ text }: Line): Fate => ({ texts: [text], isClash: false });
const keysOf = (texts: string[]) => JSON.stringify(texts.map(keyOf));

function together(fates: Fate[]): Fate {
  return {
    texts: [...new Set(fates.flatMap(({ texts }) => texts))],
    isClash: fates.some(({ isClash }) => isClash),
    whole: fates.find(({ whole }) => whole)?.whole,
  };
}
