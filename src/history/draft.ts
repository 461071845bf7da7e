import { splitNote } from "../merge/fields.js";
import { splitLines } from "../merge/lines.js";
import type { Fate, Fates } from "./fates.js";
import { isHeading, keyOf, type Line, type Place, type Removal } from "./model.js";
import type { Text } from "./step.js";

/** A place in the note that an undo is making. One whose line has gone stays, so that others can be put beside it. */
export interface Slot {
  line: Line;
  /** What stands here. */
  texts: string[];
  /** The line stays as well, as the second side of a clash. */
  isClash: boolean;
  /** Whether the undo has changed it. */
  isChanged: boolean;
  /** It lies in a clash that the note already had. */
  isFlagged?: boolean;
  next?: Slot;
}

export const isShown = ({ texts, isClash }: Slot) => isClash || texts.length > 0;

/** A note's text without the lines that some versions wrote. What they removed is then put back into it. */
export class Draft {
  /** One for each line of the text, in its order. */
  readonly slots: Slot[] = [];
  readonly #start: Pick<Slot, "next"> = {};
  readonly #byPlace = new Map<Place, Slot>();
  /** How often it has each line. */
  readonly #counts = new Map<string, number>();

  constructor(
    readonly text: Text,
    private readonly fates: Fates,
  ) {
    for (const line of text.lines)
      this.slots.push(this.#insert(this.#slotFor(line), this.slots.at(-1) ?? this.#start));
    this.#widenClashes(this.slots);
    this.#widenClashes(this.slots.toReversed());
  }

  /** Where a passage was split or wrapped anew, a clash takes in all of it. Otherwise a side would be half a sentence. */
  #widenClashes(slots: Slot[]): void {
    for (const [at, slot] of slots.entries()) {
      const [last, fate] = [slots[at - 1], this.fates.of(slot.line)];
      if (!last?.isClash || slot.isClash || !fate) continue;
      const texts = fate.whole ?? fate.texts;
      if (!texts.some((text) => keyOf(text) && last.texts.includes(text))) continue;
      Object.assign(slot, { texts, isClash: true });
      this.#count(texts.filter((text) => !last.texts.includes(text)));
    }
  }

  #count(texts: string[]): void {
    for (const text of texts) this.#counts.set(keyOf(text), (this.#counts.get(keyOf(text)) ?? 0) + 1);
  }

  *[Symbol.iterator](): Generator<Slot> {
    for (let slot = this.#start.next; slot; slot = slot.next) yield slot;
  }

  has(line: Line): boolean {
    return this.#byPlace.has(line.place);
  }

  /** Puts back what one version removed or moved. Call it for the newest version first. */
  putBack({ version, from, at: indices }: Removal): void {
    const lines = indices.map((at) => from[at] as Line);
    const wanted = new Map<string, number>();
    for (const { text } of from) wanted.set(keyOf(text), (wanted.get(keyOf(text)) ?? 0) + 1);
    const isMissing = (key: string) => (this.#counts.get(key) ?? 0) < (wanted.get(key) ?? 0);
    const isDue = (line: Line) => this.fates.mayReturn(line) && isMissing(keyOf(line.text));
    // If someone has written all the words again, the blank lines and rules between them are not needed either.
    const worded = lines.filter((line) => keyOf(line.text) && this.fates.mayReturn(line));
    const needsLayout = worded.length === 0 || worded.some(isDue);
    const hasMoved = (line: Line) => this.fates.hasMoved(line, version.baseId ?? 0);

    let last: { at: number; slot: Slot } | undefined;
    const moves = new Map<Slot, Slot>();
    for (const at of indices) {
      const line = from[at] as Line;
      const returns = keyOf(line.text) ? isDue(line) : needsLayout && this.fates.mayReturn(line);
      let slot = this.#byPlace.get(line.place);
      const isMisplaced = line.place.movedBy.includes(version.id) && !hasMoved(line);
      if (!slot || isMisplaced) {
        const above = last?.at === at - 1 ? last.slot : this.#anchorFor(from, at, hasMoved);
        const vacated = slot;
        slot = this.#insert({ ...(vacated ?? emptySlot(line)), isChanged: true }, above, vacated);
        if (vacated) moves.set(vacated, slot);
      }
      if (returns && !isShown(slot)) this.#fill(slot, line);
      last = { at, slot };
    }
    const known = new Set(moves.size > 0 ? from.map(({ place }) => place) : []);
    for (const vacated of moves.keys())
      if (isHeading(vacated.line.text)) this.#bringSection(vacated, moves, known);
  }

  /** A heading that goes back to its place takes along the lines that others have since written under it. */
  #bringSection(heading: Slot, moves: Map<Slot, Slot>, known: Set<Place>): void {
    const section: Slot[] = [];
    for (let slot = heading.next; slot && !isHeading(slot.line.text); slot = slot.next) section.push(slot);
    let above = moves.get(heading) as Slot;
    for (const slot of section.slice(0, section.findLastIndex(({ line }) => keyOf(line.text)) + 1)) {
      const isNew = isShown(slot) && !known.has(slot.line.place);
      above = isNew ? this.#insert({ ...slot }, above, slot) : (moves.get(slot) ?? above);
    }
  }

  /** The slot after which a line belongs: that of the nearest line that stood above it, and is still in its section. */
  #anchorFor(from: Line[], at: number, hasMoved: (line: Line) => boolean): Pick<Slot, "next"> {
    let [layout, moved]: (Slot | undefined)[] = [];
    let heading: Line | undefined;
    let anchor: Pick<Slot, "next"> | undefined;
    for (let index = at - 1; index >= 0 && !anchor; index--) {
      const line = from[index] as Line;
      const slot = this.#byPlace.get(line.place);
      if (!slot) heading ??= isHeading(line.text) ? line : undefined;
      else if (!keyOf(line.text)) layout ??= slot;
      else if (!hasMoved(line)) anchor = (moved ? undefined : layout) ?? slot;
      // The whole section went elsewhere, and the line goes with it.
      else if (isHeading(line.text)) anchor = moved ?? slot;
      else moved ??= slot;
    }
    anchor ??=
      layout ??
      (from[0]?.text === "---" ? undefined : this.slots[frontmatterLines(this.text.content) - 1]) ??
      this.#start;

    // Someone has removed the line's heading since. Under the one above, the line could mean something else.
    if (!heading?.droppedBy.some(this.fates.stands) || this.#counts.get(keyOf(heading.text))) return anchor;
    return this.#fill(this.#insert(emptySlot(heading), anchor), heading);
  }

  #slotFor(line: Line): Slot {
    const fate: Fate | undefined = this.fates.isTheirs(line)
      ? { texts: [], isClash: false }
      : this.fates.of(line);
    const { texts = [line.text], isClash = false, whole = [] } = fate ?? {};
    this.#count([...texts, ...whole]);
    return { line, texts, isClash, isChanged: fate !== undefined };
  }

  #fill(slot: Slot, line: Line): Slot {
    return Object.assign(slot, this.#slotFor(line), { isChanged: true });
  }

  /** A slot that moves leaves an empty one behind. */
  #insert(slot: Slot, above: Pick<Slot, "next">, vacated?: Slot): Slot {
    if (vacated) Object.assign(vacated, { texts: [], isClash: false, isChanged: true });
    slot.next = above.next;
    above.next = slot;
    const other = this.#byPlace.get(slot.line.place);
    if (!other || !isShown(other)) this.#byPlace.set(slot.line.place, slot);
    return slot;
  }
}

const emptySlot = (line: Line): Slot => ({ line, texts: [], isClash: false, isChanged: true });

/** With its two fences. */
export function frontmatterLines(content: string): number {
  const { open, yaml, close } = splitNote(content);
  return splitLines(open + yaml + close).length;
}
