import test from "ava";
import { linkTarget, merge } from "../../src/merge/index.js";
import { assertMerge, clash, text } from "./notes.js";

const KILN = "- [Kiln](kiln.md) — fire slowly";
const CLAY = "- [Clay](clay.md) — keep it damp";
const GLAZE = "- [Glaze](glaze.md) — two coats";
const WHEEL = "- [Wheel](wheel.md) — oil weekly";

/** Title, then base, stored, incoming and expected, then how many clashes. */
const CASES = [
  [
    "insertions at one place are both kept, stored first",
    [KILN],
    [KILN, CLAY],
    [KILN, GLAZE],
    [KILN, CLAY, GLAZE],
  ],
  [
    "edits that only touch do not clash",
    ["one", "two"],
    ["first", "two"],
    ["one", "second"],
    ["first", "second"],
  ],
  [
    "a line that both added appears once",
    ["a", "b"],
    ["new", "a", "b"],
    ["a", "b", "new"],
    ["new", "a", "b"],
  ],
  ["a shared line keeps its neighbours in order", [], ["s", "both"], ["both", "i"], ["s", "both", "i"]],
  ["a deleted line stays deleted", ["a", "b"], ["a"], ["a", "b", "c"], ["a", "c"]],
  ["an edit beats a deletion", ["a", "wait 2 s"], ["a"], ["a", "wait 5 s"], ["a", "wait 5 s"]],
  [
    "an edit outlives its deleted section",
    ["a", "b c", "d", "e"],
    ["e"],
    ["a", "b c!", "d", "e"],
    ["b c!", "e"],
  ],
  ["a deletion follows a move", ["a", "b", "c"], ["b", "c", "a"], ["b", "c"], ["b", "c"]],
  ["an edit follows a move", ["a x", "b", "c"], ["b", "c", "a x"], ["a x y", "b", "c"], ["b", "c", "a x y"]],
  [
    "a line that both moved appears once",
    ["a", "b", "c", "d", "e"],
    ["b", "c", "a", "d", "e"],
    ["b", "c", "d", "e", "a"],
    ["b", "c", "a", "d", "e"],
  ],
  [
    "edits to different words of a line merge",
    ["Fire at 900 for two hours."],
    ["Fire at 950 for two hours."],
    ["Fire at 900 for three hours. Then cool."],
    ["Fire at 950 for three hours. Then cool."],
  ],
  [
    "text without spaces merges by word",
    ["窯は朝に開ける"],
    ["窯は夜に開ける"],
    ["窯は朝に開けない"],
    ["窯は夜に開けない"],
  ],
  [
    "a version number is one word",
    ["needs lib 1.2.3"],
    ["needs lib 1.3.3"],
    ["needs lib 1.2.4"],
    clash(["needs lib 1.3.3"], ["needs lib 1.2.4"]),
    1,
  ],
  [
    "two rewrites of a line clash",
    ["a", "Use tabs", "z"],
    ["a", "Prefer spaces", "z"],
    ["a", "Ask first", "z"],
    ["a", ...clash(["Prefer spaces"], ["Ask first"]), "z"],
    1,
  ],
  [
    "new sections keep the lines that they happen to share",
    ["top"],
    ["top", "", "## Kiln", "Status: done", "```sh", "make", "```"],
    ["top", "", "## Clay", "Status: done", "```sh", "make", "```"],
    [
      "top",
      "",
      "## Kiln",
      "Status: done",
      "```sh",
      "make",
      "```",
      "",
      "## Clay",
      "Status: done",
      "```sh",
      "make",
      "```",
    ],
  ],
  [
    "new tables each keep their header",
    ["a", "b"],
    ["a", "| k |", "|---|", "| 1 |", "b"],
    ["a", "b", "| k |", "|---|", "| 2 |"],
    ["a", "| k |", "|---|", "| 1 |", "b", "| k |", "|---|", "| 2 |"],
  ],
  [
    "a new item stays with its list when the other side adds a section",
    ["- a"],
    ["- a", "", "## Later"],
    ["- a", "- b"],
    ["- a", "- b", "", "## Later"],
  ],
  [
    "a formatter's blank lines survive",
    ["# A", "x 1"],
    ["# A", "", "x 1"],
    ["# A", "x 2"],
    ["# A", "", "x 2"],
  ],
  [
    "an index line is known by its link",
    [KILN, CLAY, GLAZE],
    [CLAY, GLAZE, "- [Oven](kiln.md) — fire slowly"],
    ["- [Kiln](kiln.md) — never rush", CLAY, GLAZE],
    [CLAY, GLAZE, "- [Oven](kiln.md) — never rush"],
  ],
  [
    "a note that both listed is listed once, with both texts",
    [CLAY],
    [KILN, CLAY],
    [CLAY, "- [Oven](./kiln.md) — vent first"],
    [`${KILN} · Oven — vent first`, CLAY],
  ],
  [
    "different notes in one place do not clash",
    [KILN, CLAY],
    [KILN, GLAZE],
    [KILN, WHEEL],
    [KILN, GLAZE, WHEEL],
  ],
  [
    "with no base, common lines appear once",
    undefined,
    ["a", "s", "b"],
    ["b", "a", "i"],
    ["a", "s", "b", "i"],
  ],
  [
    "with no base, unrelated notes are not interleaved",
    undefined,
    ["# A", "", "a"],
    ["# B", "", "b"],
    ["# A", "", "a", "# B", "", "b"],
  ],
  ["a one-line index removes nothing", undefined, [KILN, CLAY], [GLAZE], [KILN, CLAY, GLAZE]],
  [
    "a generated index lists no note twice",
    undefined,
    [KILN, CLAY],
    ["- [clay](clay.md) — keep it damp", "- [kiln](kiln.md) — gas only"],
    [`${KILN} · gas only`, CLAY],
  ],
];

for (const [title, base, stored, incoming, expected, clashes] of CASES) {
  test(title, (t) =>
    assertMerge(t, {
      base: base && text(...base),
      stored: text(...stored),
      incoming: text(...incoming),
      expected: text(...expected),
      clashes,
    }),
  );
}

const sides = {
  base: text("---", "name: café", "---", "", "one two", "end"),
  stored: text("---", "name: café", "---", "", "one two three", "end", "stored"),
  incoming: text("---", "name: café", "type: user", "---", "", "zero one two", "end", "incoming"),
};
const merged = text(
  "---",
  "name: café",
  "type: user",
  "---",
  "",
  "zero one two three",
  "end",
  "stored",
  "incoming",
);
const crlf = (content) => content.replaceAll("\n", "\r\n");

for (const side of ["stored", "incoming"]) {
  test(`a BOM or a missing final newline on the ${side} side changes nothing`, (t) => {
    assertMerge(t, { ...sides, [side]: `\uFEFF${sides[side]}`, expected: merged });
    assertMerge(t, { ...sides, [side]: sides[side].trimEnd(), expected: merged });
  });

  test(`CRLF on the ${side} side gives the same lines, with its endings`, (t) => {
    assertMerge(t, { ...sides, [side]: crlf(sides[side]), expected: crlf(merged) });
  });
}

test("lone CRs end lines like any other ending", (t) => {
  assertMerge(t, { base: "a\nb\nc\n", stored: "a\nc\n", incoming: "a\rb\rc\rd\r", expected: "a\rc\rd\r" });
  assertMerge(t, {
    base: "a\nb\nc\n",
    stored: "a\nc\n",
    incoming: "a\rb\r\nc\r\nd\n",
    expected: "a\rc\r\nd\n",
  });
});

test("a clash is written with line feeds, which the first release looks for", (t) => {
  t.is(
    merge({ base: "a 1\r", stored: "a 2\r", incoming: "a 3\r" }).content,
    text(...clash(["a 2"], ["a 3"])),
  );
});

test("a file that all sides save one way stays that way", (t) => {
  const stamped = (content) => content.replace(/(?<=---\n\n)[\s\S]*/, crlf);
  for (const save of [crlf, stamped, (content) => `\uFEFF${content.trimEnd()}`]) {
    const [base, stored, incoming] = Object.values(sides).map(save);
    assertMerge(t, { base, stored, incoming, expected: save(merged) });
  }
});

test("a side that alone changed comes back byte for byte", (t) => {
  const odd = "\uFEFF---\r\nx:  a # b\n---\n---\rend";
  t.is(merge({ base: "a", stored: "a", incoming: odd }).content, odd);
  t.is(merge({ base: "a", stored: odd, incoming: "a" }).content, odd);
});

test("only a list item that opens with a link to a note is an index line", (t) => {
  t.is(linkTarget(KILN), "kiln.md");
  t.is(linkTarget("  * **[A [draft]](./sub/a b.md)**: hook\r"), "sub/a b.md");
  for (const line of [
    "See [Kiln](kiln.md)",
    "- see [Kiln](kiln.md)",
    "- [Docs](https://a.example/b.md)",
    "- [ ] b.md",
  ]) {
    t.is(linkTarget(line), undefined);
  }
});
