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
