import test from "ava";
import { findClashes, merge, resolveClashes } from "../../src/merge/index.js";

const lines = (count, lineAt) => Array.from({ length: count }, (_, at) => `${lineAt(at)}\n`).join("");

/** A failing comparison of megabytes would take far longer to print than to make. */
function assertClean(t, input, expected) {
  const { content, clashes } = merge(input);
  t.deepEqual([clashes, content.length, content === expected], [0, expected.length, true]);
}

const LARGE = {
  "30,000 lines": () => lines(30_000, (at) => `Fact ${at}`),
  "one line repeated": () => "same\n".repeat(20_000),
  "one section repeated": () => "\n## Same\n\n- a\n- b\n".repeat(3000),
  "more lines than are read as Markdown": () => "same\n".repeat(1_000_000),
  "quotes that make the parser go back": () => "> ```\nb\n".repeat(5000),
  "callouts nested too deep": () => "> [!NOTE]\n".repeat(20_000),
  "tables with too many cells": () =>
    `\n${"|a".repeat(1000)}\n${"|-".repeat(1000)}\n${"|\n".repeat(60)}\n`.repeat(20),
};

for (const [shape, make] of Object.entries(LARGE)) {
  test(`lines added at both ends of ${shape} leave the rest there once`, (t) => {
    const base = make();
    assertClean(t, { base, stored: `top\n${base}`, incoming: `${base}bottom\n` }, `top\n${base}bottom\n`);
  });
}

test("with no base, a large note is not doubled", (t) => {
  for (const count of [20_000, 210_000]) {
    const common = lines(count, (at) => `f${at}`);
    const input = { base: undefined, stored: `top\n${common}`, incoming: `${common}bottom\n` };
    assertClean(t, input, `top\n${common}bottom\n`);
  }
});

test("hundreds of edits all through a long file merge", (t) => {
  const edited = (...marks) => lines(9000, (at) => `line ${at}${marks.includes(at % 30) ? " edited" : ""}`);
  assertClean(t, { base: edited(), stored: edited(0), incoming: edited(1) }, edited(0, 1));
});

test("edits at both ends of one huge line merge", (t) => {
  const line = (first, last) => `${first} ${"word ".repeat(50_000)}${last}\n`;
  assertClean(t, { base: line("a", "z"), stored: line("b", "z"), incoming: line("a", "y") }, line("b", "y"));
});

test("a note that both sides shuffled has each line once", (t) => {
  const [base, stored, incoming] = [1, 3001, 4003].map((step) =>
    lines(9000, (at) => `line ${(at * step) % 9000}`),
  );
  assertClean(t, { base, stored, incoming }, stored);
});

const TOO_LONG = "same\n".repeat(210_000);

test("past the limit, insertions at one place still merge, or clash if they are versions", (t) => {
  const adding = (stored, incoming) => ({
    base: TOO_LONG,
    stored: TOO_LONG + stored,
    incoming: TOO_LONG + incoming,
  });
  assertClean(t, adding("s\n", "i\n"), `${TOO_LONG}s\ni\n`);
  t.like(findClashes(merge(adding("Wait 5 s.\n", "Wait 7 s.\n")).content), [
    { stored: "Wait 5 s.\n", incoming: "Wait 7 s.\n" },
  ]);
});

test("past the limit, a line added to a removed section is a clash", (t) => {
  const base = `${TOO_LONG}## Production\n- a\n`;
  const { content } = merge({ base, stored: TOO_LONG, incoming: `${base}- b\n` });
  t.like(findClashes(content), [{ stored: "", incoming: "## Production\n- a\n- b\n" }]);
});

/** Each makes one version of a note, in which all differs from the others. */
const REWRITTEN = {
  "thousands of lines": (version) => lines(3000, (at) => `${version} ${at}`),
  "one huge line": (version) => `${`${version} `.repeat(50_000)}\n`,
  "huge frontmatter": (version) => `---\n${lines(3000, (at) => `k${at}: ${version}`)}---\n`,
};

for (const [shape, make] of Object.entries(REWRITTEN)) {
  test(`two rewrites of ${shape} are one clash, which does not grow`, (t) => {
    const input = { base: make("base"), stored: make("stored"), incoming: make("incoming") };
    const { content, clashes } = merge(input);
    t.deepEqual([clashes, findClashes(content).length], [1, 1]);
    for (const side of ["stored", "incoming"]) {
      t.true(resolveClashes(content, (clash) => clash[side]) === input[side]);
      t.true(merge({ ...input, stored: content, incoming: input[side] }).content === content);
    }
  });
}

test("a clash of two whole texts leaves out the long passages that they share", (t) => {
  const common = lines(500, (at) => `- fact ${at}`);
  const [stored, incoming] = [`## Old name\n${common}- s\n`, `## Another\n${common}- i\n`];
  const { content } = merge({ base: undefined, stored, incoming });
  t.deepEqual(
    findClashes(content).map((clash) => clash.stored + clash.incoming),
    ["## Old name\n## Another\n", "- s\n- i\n"],
  );
});
