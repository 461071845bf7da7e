import { containsInOrder } from "../merge/match.js";
import { wordsOf } from "../merge/words/language.js";
import { mergeWords } from "../merge/words/words.js";
import { isCarried, keyOf, type Line, undoneIn, type Version } from "./model.js";

/** What would stand for a line, had the versions never been written. */
export interface Fate {
  texts: string[];
  /** Someone else has since changed their words, and so the line must stay too, for a person to choose. */
  isClash: boolean;
}

/** Decides what becomes of each line of a history when some versions are taken back. */
export class Fates {
  /** A line that they never touched has no entry. */
  readonly #fates = new Map<Line, Fate>();
  /** What lies beneath the lines of versions that are taken back now, or were before. */
  readonly #beneath = new Map<Line, Fate>();
  readonly #undone: Set<number>;
  readonly #undos: Set<number>;

  constructor(
    lines: Line[],
    private readonly undoing: Set<number>,
    versions: Version[],
  ) {
    this.#undone = undoneIn(versions, undoing);
    this.#undos = new Set(versions.flatMap(({ id, reverts }) => (reverts ? id : [])));
    // In this order a line's sources are decided before it, however long the chain of rewordings.
    for (const line of lines) {
      const beneath = this.#isVoid(line) ? this.#findBeneath(line) : undefined;
      if (beneath) this.#beneath.set(line, beneath);
      const fate = this.isTheirs(line) ? beneath : this.#inherited(line);
      if (fate) this.#fates.set(line, fate);
    }
  }

  of(line: Line): Fate | undefined {
    return this.#fates.get(line);
  }

  /** Whether a version still counts, once this undo is done. */
  stands = (id: number) => !this.undoing.has(id) && !this.#undone.has(id);

  /** Whether someone has chosen another place for a line since a version. An undo only puts lines back. */
  hasMoved({ place }: Line, since: number): boolean {
    return place.movedBy.some((id) => id > since && this.stands(id) && !this.#undos.has(id));
  }

  /** An undo that has been undone and the undo that did so cancel out. */
  isCancelled({ id, reverts }: Version): boolean {
    if (!reverts || this.undoing.has(id)) return false;
    return this.#undone.has(id) || reverts.every((reverted) => this.#undos.has(reverted));
  }

  /** Whether those versions made the line, and nobody else did too. A move does not count: it is undone by another. */
  isTheirs(line: Line): boolean {
    return this.#isVoid(line) && line.writers.some((id) => this.undoing.has(id));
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
    return together(
      earlier.map((source) => this.#beneath.get(source) ?? this.#fates.get(source) ?? kept(source)),
    );
  }

  #inherited(line: Line): Fate | undefined {
    const { text, sources, how } = line;
    if (!sources.some((source) => this.#fates.has(source))) return undefined;
    const before = together(sources.map((source) => this.#fates.get(source) ?? kept(source)));
    const says = (lines: { text: string }[]) =>
      keysOf(lines.map(({ text }) => text)) === keysOf(before.texts);
    // They changed no words here, or someone has already put the old ones back.
    if (!before.isClash && (says(sources) || says([line]))) return undefined;
    if (isCarried(line) || how === "merged") return before;

    const merged = before.isClash ? undefined : withoutEdit(text, sources, before.texts);
    if (merged === undefined) return { texts: before.texts, isClash: true };
    return merged === text ? undefined : { texts: [merged], isClash: false };
  }
}

const kept = ({ text }: Line): Fate => ({ texts: [text], isClash: false });
const keysOf = (texts: string[]) => JSON.stringify(texts.map(keyOf));

function together(fates: Fate[]): Fate {
  return {
    texts: [...new Set(fates.flatMap(({ texts }) => texts))],
    isClash: fates.some(({ isClash }) => isClash),
  };
}

/** A line without an earlier edit, if the later one changed other words. Words that were only added build on that edit. */
function withoutEdit(
  text: string,
  [edited, ...others]: Line[],
  [original, ...more]: string[],
): string | undefined {
  if (!edited || original === undefined || others.length + more.length > 0) return undefined;
  if (containsInOrder(wordsOf(text), wordsOf(edited.text))) return undefined;
  const merged = mergeWords(edited.text.trimStart(), text.trimStart(), original.trimStart());
  return merged && text.slice(0, text.length - text.trimStart().length) + merged;
}
