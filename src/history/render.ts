import { MARKER } from "../merge/clash.js";
import { parseKey, unlabelled } from "../merge/fields.js";
import { joinLines } from "../merge/lines.js";
import { clashesOf } from "./choices.js";
import { type Draft, frontmatterLines, isShown, type Slot } from "./draft.js";
import type { Fates } from "./fates.js";
import { isBlank, isHeading, keyOf } from "./model.js";

/** Settles each of the note's clashes of which one side was the work of the versions that are taken back. */
export function settleClashes({ slots, text: { content } }: Draft, fates: Fates): void {
  for (const { passage, sides } of clashesOf(content, slots)) {
    const [first, second] = sides;
    const isSpent = (side: Slot[], other: Slot[]) => {
      const shared = new Set(["", ...other.flatMap(({ texts }) => texts.map(keyOf))]);
      const isOwn = ({ line, texts, isClash }: Slot) =>
        isClash || (texts.some((text) => !shared.has(keyOf(text))) && !line.droppedBy.some(fates.stands));
      return side.some(({ isChanged }) => isChanged) && !side.some(isOwn);
    };
    const winner = isSpent(first, second) ? second : isSpent(second, first) ? first : undefined;
    const stays = new Set(winner ?? passage);
    for (const slot of passage) {
      if (!stays.has(slot)) Object.assign(slot, { texts: [], isChanged: true });
      else if (winner) slot.texts = slot.texts.map(unlabelled);
      else slot.isFlagged = true;
    }
  }
}

/** The draft's text, with its new clashes marked. `unmarked` has the lines that need a clash where none can stand. */
export function render(draft: Draft): { content: string; unmarked: string[] } {
  const slots = withTidyGaps([...draft]);
  const fields = frontmatterLines(joinLines(slots.flatMap(shownTexts)));
  const [lines, unmarked]: [string[], string[]] = [[], []];
  for (let at = 0, count = 0; at < slots.length; at++) {
    const slot = slots[at] as Slot;
    const { line, texts, isClash, isFlagged } = slot;
    if (!isClash || isFlagged) {
      for (const text of shownTexts(slot)) lines.push(text);
    } else if (count < fields) {
      const key = parseKey(line.text);
      if (key) lines.push(...texts, `${key.indent}recall-clash ${line.text.trimStart()}`);
      else for (const list of [lines, unmarked]) list.push(line.text);
    } else {
      const start = at;
      while (slots[at + 1]?.isClash) at++;
      const passage = slots.slice(start, at + 1);
      const sides = [
        [...new Set(passage.flatMap(({ texts }) => texts))],
        [MARKER.or],
        passage.flatMap(shownTexts),
      ];
      for (const text of [MARKER.open, ...sides.flat(), MARKER.end]) lines.push(text);
    }
    count += shownTexts(slot).length;
  }
  return { content: joinLines(lines), unmarked };
}

const shownTexts = ({ line, texts, isClash }: Slot) => (isClash ? [line.text] : texts);
const isItem = (text: string) => /^\s*(?:[-*+]|\d{1,9}[.)]) /.test(text);

/** The slots that show. Where lines have gone, two paragraphs neither run together nor get two blank lines between. */
function withTidyGaps(slots: Slot[]): Slot[] {
  const shown: Slot[] = [];
  let gone: Slot[] = [];
  for (const slot of slots) {
    if (!isShown(slot)) {
      gone.push(slot);
      continue;
    }
    const above = shown.at(-1);
    const [upper = "", lower = ""] = [above && shownTexts(above).at(-1), shownTexts(slot)[0]];
    // Lines that are older than the one that went stood side by side before it came, and do so again.
    const isNewer = ({ line }: Slot) => Math.max(slot.line.madeIn, above?.line.madeIn ?? 0) > line.madeIn;
    const isKept = slot.isChanged && isHeading(lower) && slot.line.madeIn === gone.at(-1)?.line.madeIn;
    const gap = gone.find((slot) => isBlank(slot.line.text) && (isNewer(slot) || isKept));
    const isDoubled = isBlank(upper) && isBlank(lower) && gone.some(isNewer);
    if (gap && !isBlank(upper) && !isBlank(lower) && !(isItem(upper) && isItem(lower)))
      shown.push({ ...gap, texts: [""] });
    if (!isDoubled) shown.push(slot);
    gone = [];
  }
  return shown;
}
