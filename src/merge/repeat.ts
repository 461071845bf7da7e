import { holds } from "./match.js";

/** A line that is not blank, and how many blank lines come before it. The last stands for the end of the text. */
interface Spaced {
  text: string;
  blanks: number;
}

interface Outcome {
  merged: string[];
  stored: string[];
  incoming: string[];
  /** True if the stored side moved lines, or already has lines that the incoming side added or removed. */
  storedLeads: boolean;
}

/**
 * True if the incoming side brought no words, and no order or spacing worth changing the stored side for.
 * A side merged before is like that: its words are recognised, but a diff may place its moves and blank lines anew.
 */
export function isRepeat({ merged, stored, incoming, storedLeads }: Outcome): boolean {
  const [after, before] = [spaced(merged), spaced(stored)];
  if (after.length !== before.length) return false;
  const [afterNames, beforeNames] = [after.map(({ text }) => text), before.map(({ text }) => text)];
  if (holds(afterNames, beforeNames)) return !isSpacedAsAsked(after, before, spaced(incoming));

  if (!holds(afterNames.toSorted(), beforeNames.toSorted())) return false;
  const present = new Set(beforeNames.map(nameOf));
  const asked = incoming.filter((text) => text !== "" && present.has(nameOf(text)));
  return storedLeads || holds(beforeNames, asked);
}

/** Enough of a line to tell it from its neighbours. */
const nameOf = (text = "") => text.slice(0, 200);

/** True if some gap changed to just what the incoming side has between the same two lines. */
function isSpacedAsAsked(after: Spaced[], before: Spaced[], incoming: Spaced[]): boolean {
  const gapAt = (lines: Spaced[], at: number) =>
    `${nameOf(lines[at - 1]?.text)}\n${lines[at]?.blanks}\n${nameOf(lines[at]?.text)}`;
  const asked = new Set(incoming.map((_, at) => gapAt(incoming, at)));
  return after.some(({ blanks }, at) => blanks !== before[at]?.blanks && asked.has(gapAt(after, at)));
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
