import test from "ava";
import { findClashes, hasClash, keepBoth, merge, resolveClashes } from "../../src/merge/index.js";
import { assertMerge, clash, text } from "./notes.js";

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

test("a third text joins a clash without nesting", (t) => {
  const expected = text(...clash(["wait 5 s", "wait 9 s"], ["wait 7 s"]));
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
