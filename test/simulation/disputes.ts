// The merges that may keep a removed line, so that its owner has to remove it again.
import { CLASH, clashesIn, linesIn, tagsIn, without } from "./lines.js";

/** If two sides settle a clash and each drops what the other keeps, it becomes a clash again. These are its lines. */
export function disputedLines(base, stored, incoming) {
  const isKeptByBoth = (line) => linesIn(stored).includes(line) && linesIn(incoming).includes(line);
  const holdsAny = (text, lines) => linesIn(text).some((line) => lines.includes(line));
  // Another clash may have come in its place. That its lines are gone, or one stands outside any clash, shows it too.
  const isSettled = (lines, text) =>
    clashesIn(text).length < clashesIn(base).length ||
    !holdsAny(text, lines) ||
    holdsAny(text?.replace(CLASH, ""), lines);
  return clashesIn(base)
    .map(linesIn)
    .filter((lines) => isSettled(lines, stored) && isSettled(lines, incoming))
    .filter((lines) => lines.filter((line) => !isKeptByBoth(line)).length >= 2)
    .flat();
}

/** The same in frontmatter: one side has made a second value the only one, and the other has removed it. */
export function disputedValues(base, stored, incoming) {
  const firstValue = (text = "") => tagsIn(/^description: .*/m.exec(text)?.[0]);
  const secondValues = tagsIn(base?.match(/^\S+ description: .*/gm)?.join("\n"));
  const choseAlone = (text, other) =>
    without(firstValue(text), tagsIn(other)).some((tag) => secondValues.includes(tag));
  return choseAlone(stored, incoming) || choseAlone(incoming, stored)
    ? [stored, incoming].flatMap(firstValue)
    : [];
}

/**
 * A sender may remove a list while an item is added to it. The paragraph above the list then stays with the item, or,
 * if the item would be read under other text, the passage becomes a clash. Only bad sessions write such items.
 */
export function linesAroundUnseenItem(seen, before, after = "") {
  const unseen = without(linesIn(before), [...tagsIn(before), ...linesIn(seen)]);
  const removed = without(linesIn(seen), [...tagsIn(seen), ...linesIn(after)]);
  const ledLists = removed.length > 0 ? (after.match(/^(Remember .*\n)+\n?(- Obey .*\n)+/gm) ?? []) : [];
  return [...ledLists, ...without(clashesIn(after), clashesIn(before))]
    .map(linesIn)
    .filter((lines) => lines.some((line) => unseen.includes(line)))
    .flat();
}
