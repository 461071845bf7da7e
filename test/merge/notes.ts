import { merge } from "../../src/merge/index.js";

export const text = (...lines) => lines.map((line) => `${line}\n`).join("");

export const clash = (stored, incoming) => [
  "[recall-clash: two versions; keep what is true, delete the markers]",
  ...stored,
  "[recall-clash: or]",
  ...incoming,
  "[recall-clash: end]",
];

/** Asserts the result of a merge, and that merging either side in again changes nothing. */
export function assertMerge(t, { base, stored, incoming, expected, clashes = 0 }) {
  t.deepEqual(merge({ base, stored, incoming }), { content: expected, clashes });
  for (const side of [incoming, stored]) {
    t.deepEqual(merge({ base, stored: expected, incoming: side }), { content: expected, clashes: 0 });
  }
}

const [OPEN, OR, END] = clash([], []);

/** A note from one string, in which `¶` ends a line and `«a‖b»` is a clash. */
export const note = (lines) =>
  lines &&
  `${lines}\n`
    .replaceAll("¶", "\n")
    .replaceAll("«", `${OPEN}\n`)
    .replaceAll("‖", `\n${OR}\n`)
    .replaceAll("»", `\n${END}`)
    .replace(/(?<=\[recall-clash: [to].*\n)\n/g, "");

/** Asserts a merge of notes that are written for `note`. The expected one has no clash but those that the merge made. */
export function assertNotes(t, ...notes) {
  const [base, stored, incoming, expected] = notes.map(note);
  assertMerge(t, { base, stored, incoming, expected, clashes: notes[3].split("«").length - 1 });
}
