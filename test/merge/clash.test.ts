import test from "ava";
import { findClashes, hasClash, keepBoth, merge, resolveClashes } from "../../src/merge/index.js";
import { assertMerge, clash, note, text } from "./notes.js";

const FIRST = clash(["wait 5 s"], ["wait 7 s"]);
const marked = text("top", ...FIRST, "middle", ...clash(["red"], ["blue", "green"]));

test("a clash is found with its passage and both texts", (t) => {
  const [first, second] = findClashes(marked);
  t.is(marked.slice(first.start, first.end), text(...FIRST));
  t.like(second, { stored: "red\n", incoming: "blue\ngreen\n", end: marked.length });
});

test("a clash is found however the file was saved", (t) => {
  const saved = `\uFEFF${FIRST.join("\r\n")}`;
  t.true(hasClash(saved));
  t.is(
    resolveClashes(saved, ({ incoming }) => incoming),
    "\uFEFFwait 7 s",
  );
});

test("talk of markers is no clash", (t) => {
  t.false(hasClash(text(...FIRST.map((line) => `The line \`${line}\` is a marker.`))));
  t.false(hasClash(text("<<<<<<< HEAD", "a", "=======", "b", ">>>>>>> main")));
  t.false(hasClash(text("recall-clash description: is how frontmatter is marked")));
  t.false(hasClash(text(...FIRST.slice(1))));
});

test("each passage is replaced by whole lines, or left", (t) => {
  t.is(
    resolveClashes(marked, (_, index) => ["wait $& s", ""][index]),
    text("top", "wait $& s", "middle"),
  );
  t.is(
    resolveClashes(marked, (_, index) => [undefined, "teal\n"][index]),
    text("top", ...FIRST, "middle", "teal"),
  );
});

test("an old clash stays flagged and is not counted again", (t) => {
  assertMerge(t, {
    base: marked,
    stored: `s\n${marked}`,
    incoming: `${marked}i\n`,
    expected: `s\n${marked}i\n`,
  });
});

test("a resolution survives an edit elsewhere", (t) => {
  const base = text(...FIRST, "end");
  const expected = text("wait 7 s", "end", "more");
  assertMerge(t, { base, stored: text("wait 7 s", "end"), incoming: `${base}more\n`, expected });
});

test("opposite resolutions clash again rather than delete both texts", (t) => {
  const base = text("top", ...FIRST);
  t.deepEqual(merge({ base, stored: text("top", "wait 5 s"), incoming: text("top", "wait 7 s") }), {
    content: base,
    clashes: 1,
  });
});

test("what both sides added below a clash that they settled differently is written once", (t) => {
  const shared = ["Check the shelves.", "Load the kiln."];
  const { content } = merge({
    base: text(...clash(["Wear gloves."], ["Vent the room."])),
    stored: text("Vent the room.", ...shared),
    incoming: text("Wear thick gloves.", ...shared, "Vent the shed."),
  });
  t.is(
    resolveClashes(content, () => ""),
    text(...shared),
  );
  t.is(content.split(shared[0]).length, 2);
});

test("lines that both sides move across markers leave the clash whole", (t) => {
  const { content } = merge({
    base: text(...clash(["a"], ["b"]), "c"),
    stored: text(...clash([], ["b"]), "c", "s"),
    incoming: text(...clash([], ["a", "b", "c"])),
  });
  t.is(findClashes(content).length, 1);
  t.is(
    resolveClashes(content, ({ stored, incoming }) => stored + incoming),
    text("b", "c", "s"),
  );
});

test("a third text gets a clash of its own", (t) => {
  const expected = text(...FIRST, ...clash([], ["wait 9 s"]));
  assertMerge(t, {
    base: "wait 2 s\n",
    stored: text(...FIRST),
    incoming: "wait 9 s\n",
    expected,
    clashes: 1,
  });
});

test("a clash is found in a note that was saved with lone CRs", (t) => {
  const saved = text("---", "d: a", "recall-clash d: b", "---", ...FIRST).replaceAll("\n", "\r");
  t.is(
    resolveClashes(saved, ({ incoming }) => incoming),
    "---\rd: b\r---\rwait 7 s\r",
  );
});

const withBoth = (content) => resolveClashes(content, (found) => keepBoth(content, found));

test("keeping both leaves the texts in order, and two tables apart", (t) => {
  t.is(withBoth(marked), text("top", "wait 5 s", "wait 7 s", "middle", "red", "blue", "green"));
  const [first, second] = ["a", "b"].map((name) => [`| ${name} |`, "| - |", "| 1 |"]);
  t.is(withBoth(text(...clash(first, second))), text(...first, "", ...second));
});

test("keeping both gives each value in frontmatter a key of its own", (t) => {
  t.is(
    withBoth(text("---", "d: a", "recall-clash-2 d: b", "recall-clash d: c", "also d: e", "---")),
    text("---", "d: a", "also-2 d: b", "also-3 d: c", "also d: e", "---"),
  );
});

/** Title, then base, stored, incoming and expected, then how many clashes. */
const SETTLEMENTS = [
  ["each side can settle another of two clashes", "«a1‖a2»¶«b1‖b2»", "a1¶«b1‖b2»", "«a1‖a2»¶b2", "a1¶b2", 0],
  [
    "each side can settle another of two clashes, and agree on a third",
    "«a1‖a2»¶m¶«b1‖b2»¶«c1‖c2»",
    "a1¶m¶«b1‖b2»¶c1",
    "«a1‖a2»¶m¶b2¶c1",
    "a1¶m¶b2¶c1",
    0,
  ],
  [
    "a choice of the first text clashes with a worker's combination",
    "«Fire slowly‖Fire with vents»",
    "Fire slowly and with vents",
    "Fire slowly",
    "«Fire slowly and with vents‖Fire slowly»",
    1,
  ],
  [
    "a choice of the second text clashes with a worker's combination",
    "«Fire slowly‖Fire with vents»",
    "Fire slowly and with vents",
    "Fire with vents",
    "«Fire slowly and with vents‖Fire with vents»",
    1,
  ],
  [
    "a rewording by hand clashes with a worker's combination",
    "«Fire slowly‖Fire with vents»",
    "Fire slowly and with vents",
    "Ask first",
    "«Fire slowly and with vents‖Ask first»",
    1,
  ],
  [
    "an edit of the text that the other side dropped keeps the clash",
    "«wait 5 s‖wait 7 s»",
    "wait 5 s",
    "«wait 5 s‖wait 8 s»",
    "«wait 5 s‖wait 8 s»",
    0,
  ],
  [
    "promoting a labelled value clashes with its removal",
    "---¶d: a¶recall-clash d: b¶---",
    "---¶d: b¶---",
    "---¶d: a¶---",
    "---¶d: b¶recall-clash d: a¶---",
    1,
  ],
  [
    "a choice of a value clashes with a worker's combination",
    "---¶d: x¶recall-clash d: y¶---",
    "---¶d: x and y¶---",
    "---¶d: x¶---",
    "---¶d: x and y¶recall-clash d: x¶---",
    1,
  ],
];

for (const [title, ...versions] of SETTLEMENTS) {
  test(title, (t) => {
    const [base, stored, incoming, content] = versions.slice(0, 4).map(note);
    t.deepEqual(merge({ base, stored, incoming }), { content, clashes: versions[4] });
  });
}

test("a clash stays settled when the sender's own line has since become a side of another", (t) => {
  const [old, later] = [
    text(...clash(["Fire to 6."], ["Fire to 7."])),
    text(...clash(["Use grog."], ["Use sand."])),
  ];
  const [base, stored] = [`${old}\nVent.\n\nUse sand.\n`, `${old}\nVent.\n\n${later}`];
  const { content } = merge({ base, stored, incoming: "Fire to 7.\n\nVent.\n\nUse sand.\n" });
  t.is(content, `Fire to 7.\n\nVent.\n\n${later}`);
});

test("a removal counts, though what it leaves is one of the choices of a clash", (t) => {
  const stored = note("«Vent the room.‖Wear gloves.¶Fire slowly.»¶Close the lid.");
  const [base, incoming] = [
    note("Vent the room.¶Fire slowly.¶Close the lid."),
    note("Vent the room.¶Close the lid."),
  ];
  t.is(merge({ base, stored, incoming }).content, note("«Vent the room.‖Wear gloves.»¶Close the lid."));
});
