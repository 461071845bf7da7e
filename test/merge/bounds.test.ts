import test from "ava";
import { findClashes, merge, resolveClashes } from "../../src/merge/index.js";
import { assertMerge } from "./notes.js";

const lines = (count, lineAt) => Array.from({ length: count }, (_, at) => `${lineAt(at)}\n`).join("");
const STEP = { base: 1, stored: 3001, incoming: 4003 };

/** Each makes one version of a note that is too costly to merge. */
const SHAPES = {
  "a huge rewrite": (version) => lines(50_000, (at) => `${version} ${at}`),
  "one huge line": (version) => `${`${version} `.repeat(500_000)}\n`,
  "a million blank lines": (version) => `${version}\n${"\n".repeat(1_000_000)}${version}\n`,
  "a shuffle": (version) => lines(9000, (at) => `line ${(at * STEP[version]) % 9000}`),
  "huge frontmatter": (version) => `---\n${lines(50_000, (at) => `k${at}: ${version}`)}---\n`,
};

for (const [shape, make] of Object.entries(SHAPES)) {
  test(`${shape} keeps both sides as one clash, which does not grow`, (t) => {
    const input = { base: make("base"), stored: make("stored"), incoming: make("incoming") };
    const { content, clashes } = merge(input);
    t.is(clashes, 1);
    t.is(findClashes(content).length, 1);
    for (const side of ["stored", "incoming"]) {
      t.true(resolveClashes(content, (clash) => clash[side]) === input[side]);
      t.true(merge({ ...input, stored: content, incoming: input[side] }).content === content);
    }
  });
}

test("edits near each other in a huge file still merge", (t) => {
  const base = "same\n".repeat(1_000_000);
  assertMerge(t, { base, stored: `${base}s\n`, incoming: `${base}i\n`, expected: `${base}s\ni\n` });
});

test("hundreds of edits all through a long file merge", (t) => {
  const edited = (...marks) => lines(9000, (at) => `line ${at}${marks.includes(at % 30) ? " edited" : ""}`);
  assertMerge(t, { base: edited(), stored: edited(0), incoming: edited(1), expected: edited(0, 1) });
});
