import test from "ava";
import { parse } from "yaml";
import { findClashes, hasClash, merge, resolveClashes } from "../../src/merge/index.js";
import { assertMerge, text } from "./notes.js";

const note = (yaml) => text("---", ...yaml, "---", "", "Body", "---", "more");
const yamlOf = (content) => parse(content.split("---\n")[1]);
const at = (hour) => `  modified: 2026-01-02T0${hour}:00:00.000Z`;

/** Title, then the YAML of base, stored, incoming and expected, then how many clashes. */
const CASES = [
  [
    "the later modified wins when stored",
    ["metadata:", at(1)],
    ["metadata:", at(3)],
    ["metadata:", at(2)],
    ["metadata:", at(3)],
  ],
  [
    "the later modified wins when incoming",
    ["metadata:", at(1)],
    ["metadata: ", at(2)],
    ["metadata:", at(3)],
    ["metadata: ", at(3)],
  ],
  [
    "keys merge apart, and untouched lines keep their bytes",
    ["odd:   'a'  # why", "# remark", "gone: 1", "type: user"],
    ["odd:   'a'  # why", "# remark", "type: user", "s: see #4"],
    ["i: 1", "odd:   'a'  # why", "# remark", "gone: 1", "type: project"],
    ["i: 1", "odd:   'a'  # why", "# remark", "type: project", "s: see #4"],
  ],
  ["an edited key beats its deletion", ["a: 1", "b: 1"], ["a: 1"], ["a: 1", "b: 2"], ["a: 1", "b: 2"]],
  [
    "descriptions merge by word, and stay quoted",
    ["description: fire slowly"],
    ['description: "Kiln: fire slowly"'],
    ["description: fire slowly and vent"],
    ['description: "Kiln: fire slowly and vent"'],
  ],
  [
    "lists gain both items",
    ["tags:", "- a"],
    ["tags:", "- a", "- s"],
    ["tags:", "  - a", "  - i"],
    ["tags:", "- a", "- s", "- i"],
  ],
  ["inline lists gain both items", ["tags: [a]"], ["tags: [a, s]"], ["tags: [a, i]"], ["tags: [a, s, i]"]],
  [
    "block text merges by line",
    ["why: |", "  a", "", "  b"],
    ["why: |", "  s", "  a", "", "  b"],
    ["why: |", "  a", "", "  b", "  # i"],
    ["why: |", "  s", "  a", "", "  b", "  # i"],
  ],
  [
    "two values for one key clash",
    ["description: old", "z: 1"],
    ["description: mine", "z: 1"],
    ["description: yours", "z: 1"],
    ["description: mine", "recall-clash description: yours", "z: 1"],
    1,
  ],
  [
    "nested values of different shapes clash",
    ["m:", "  k: 1"],
    ["m:", "  k:", "    - a"],
    ["m:", "    k: 2"],
    ["m:", "  k:", "    - a", "  recall-clash k: 2"],
    1,
  ],
  [
    "two sessions that stamped one note do not clash",
    ["name: a"],
    ["name: a", "metadata:", "  originSessionId: s", at(1)],
    ["name: a", "metadata:", "  originSessionId: i", at(2)],
    ["name: a", "metadata:", "  originSessionId: s", "  also originSessionId: i", at(2)],
  ],
  [
    "a removed list comes back with only its new item",
    ["a: 1", "tags:", "- a"],
    ["a: 1"],
    ["a: 1", "tags:", "- a", "- i"],
    ["a: 1", "tags:", "- i"],
  ],
  [
    "with no base, versions of a description clash",
    undefined,
    ["description: Lasts 7 days"],
    ["description: Lasts 30 days"],
    ["description: Lasts 7 days", "recall-clash description: Lasts 30 days"],
    1,
  ],
  [
    "with no base, two values of a setting clash",
    undefined,
    ["type: user"],
    ["type: project"],
    ["type: user", "recall-clash type: project"],
    1,
  ],
  [
    "with no base, both values are kept and that is no clash",
    undefined,
    ["name: a", "description: mine"],
    ["name: a", "description: yours", "type: user"],
    ["name: a", "description: mine", "also description: yours", "type: user"],
  ],
];

for (const [title, base, stored, incoming, expected, clashes = 0] of CASES) {
  test(title, (t) => {
    const content = note(expected);
    assertMerge(t, {
      base: base && note(base),
      stored: note(stored),
      incoming: note(incoming),
      expected: content,
      clashes,
    });
    t.notThrows(() => yamlOf(content));
    t.is(findClashes(content).length, clashes);
    if (clashes > 0)
      t.is(
        resolveClashes(content, (clash) => clash.stored),
        note(stored),
      );
  });
}

test("a third value joins the clash, and each choice leaves valid YAML", (t) => {
  const base = note(["d: old"]);
  const content = ["one", "two", "three"]
    .map((value) => note([`d: ${value}`]))
    .reduce((stored, incoming) => merge({ base, stored, incoming }).content);
  t.deepEqual(Object.values(yamlOf(content)).sort(), ["one", "three", "two"]);

  const once = resolveClashes(content, (clash) => clash.incoming);
  t.is(yamlOf(once).d, "three");
  t.deepEqual(yamlOf(resolveClashes(once, (clash) => clash.incoming)), { d: "two" });
});

/** Title, base, stored, incoming and expected, where the sides hold one value under different keys. */
const LABELLED_CASES = [
  [
    "its author's edit of a labelled value is made there",
    ["d: fire slowly"],
    ["d: fire quickly", "recall-clash d: fire slowly"],
    ["d: fire slowly and vent"],
    ["d: fire quickly", "recall-clash d: fire slowly and vent"],
  ],
  ["its author can remove a labelled value", ["d: b"], ["d: a", "also d: b"], [], ["d: a"]],
  ["a value is not kept under two keys", ["d: a"], ["d: a", "also d: b"], ["d: b"], ["d: b"]],
  [
    "a value is not kept under two labels",
    ["d: a"],
    ["d: a", "also d: b"],
    ["d: a", "also-2 d: b"],
    ["d: a", "also d: b"],
  ],
];

for (const [title, ...versions] of LABELLED_CASES) {
  test(title, (t) => {
    const [base, stored, incoming, expected] = versions.map((yaml) => note(["name: kiln", ...yaml]));
    assertMerge(t, { base, stored, incoming, expected });
  });
}

test("a value that one side chose takes the rewording of a side that left the clash open", (t) => {
  const [base, chosen, reworded] = [
    ["d: a", "recall-clash d: b"],
    ["d: b"],
    ["d: a", "recall-clash d: c"],
  ].map(note);
  t.is(merge({ base, stored: chosen, incoming: reworded }).content, note(["d: c"]));
  t.is(merge({ base, stored: reworded, incoming: chosen }).content, note(["d: c"]));
});

test("a clash outlives a rewrite of the YAML that moves its key", (t) => {
  const moved = note(["description: mine", "metadata:", "  recall-clash description: yours"]);
  t.true(hasClash(moved));
  const resolved = resolveClashes(moved, (clash) => clash.incoming);
  t.deepEqual(yamlOf(resolved), { description: "mine", metadata: { "also description": "yours" } });
});

test("frontmatter that one side adds or removes merges with an edit to the body", (t) => {
  const front = text("---", "name: a", "---");
  assertMerge(t, { base: "a\n", stored: `${front}a\n`, incoming: "a\nb\n", expected: `${front}a\nb\n` });
  assertMerge(t, { base: `${front}a\n`, stored: "a\n", incoming: `${front}a\nb\n`, expected: "a\nb\n" });
});
