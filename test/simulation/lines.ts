/** Every line that the simulation writes holds one word of this form, its tag, which no other line has. */
export const tagsIn = (text = "") => text.match(/\bt\d+\b/g) ?? [];

/** The same with the lines of bad sessions, which the ledger does not follow, though they make a change larger. */
export const linesIn = (text = "") => text.match(/\bt\d+\b|\bbad-\d+/g) ?? [];

/** The simulation reads clashes by itself, so that a fault in `src/merge` cannot hide from it. */
export const CLASH =
  /^\[recall-clash: two.*\n([\s\S]*?)^\[recall-clash: or\]\n([\s\S]*?)^\[recall-clash: end\]\n/gm;

export const clashesIn = (text = "") => text.match(CLASH) ?? [];

export const without = (tags, others) => tags.filter((tag) => !others.includes(tag));
