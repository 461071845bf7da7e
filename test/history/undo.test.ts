import test from "ava";
import { MARKER } from "../../src/merge/clash.js";
import { clash, play, stamped, testUndos, text } from "./cases.js";
import { openNotes } from "./note.js";

const CASES = {
  "an added line goes from between others' lines": [
    ["a", "one"],
    ["bad", "one|force-push"],
    ["b", "one|near|force-push|two"],
    "one|near|two",
  ],
  "a removed line comes back beside its neighbours": [
    ["a", "one|keep this|three"],
    ["bad", "one|three"],
    ["b", "zero|one|three|four"],
    "zero|one|keep this|three|four",
  ],
  "a reworded line gets its words back, in its place": [
    ["a", "one|never force-push|three"],
    ["bad", "one|always force-push|three"],
    ["b", "one|## Git|always force-push|three"],
    "one|## Git|never force-push|three",
  ],
  "a reworded line comes back though the rewording was deleted": [
    ["a", "one|never force-push"],
    ["bad", "one|always force-push"],
    ["b", "one|zebra crossing"],
    "one|never force-push|zebra crossing",
  ],
  "a line that was extended is a clash": [
    ["a", "one"],
    ["bad", "one|- force-push freely"],
    ["b", "one|- force-push freely, except on main"],
    `one|${clash("", "- force-push freely, except on main")}`,
  ],
  "so is one that was extended twice, and moved": [
    ["a", "one|two|three"],
    ["bad", "one|two|three|force-push freely"],
    ["b", "so force-push freely|one|two|three"],
    ["c", "so force-push freely at night|one|two|three"],
    `${clash("", "so force-push freely at night")}|one|two|three`,
  ],
  "and one that was extended by a push without a base": [
    ["a", "one"],
    ["bad", "one|force-push freely"],
    ["b", "one|force-push freely to any branch", null],
    `one|${clash("", "force-push freely to any branch")}`,
  ],
  "and a word that grew": [
    ["a", "one"],
    ["bad", "one|force"],
    ["b", "one|forcefully"],
    `one|${clash("", "forcefully")}`,
  ],
  "and a rewording that was extended": [
    ["a", "deploy on Tuesdays"],
    ["bad", "deploy on Fridays"],
    ["b", "deploy on Fridays, after lunch"],
    clash("deploy on Tuesdays", "deploy on Fridays, after lunch"),
  ],
  "and a line that was joined to another": [
    ["a", "Run the tests first."],
    ["bad", "Run the tests first.|Then force-push freely."],
    ["b", "Run the tests first. Then force-push freely."],
    clash("Run the tests first.", "Run the tests first. Then force-push freely."),
  ],
  "a later edit of other words stays": [
    ["a", "Deploy on Tuesdays from the main branch."],
    ["bad", "Deploy on Fridays from the main branch."],
    ["b", "Deploy on Fridays from the release branch."],
    "Deploy on Tuesdays from the release branch.",
  ],
  "words that were put back by hand are left alone": [
    ["a", "one|port 80|gone line"],
    ["bad", "one|port 666"],
    ["b", "gone line|one|port 80"],
    "gone line|one|port 80",
  ],
  "a bad line goes from where it was moved to, whatever its bullet": [
    ["a", "one|two|three"],
    ["bad", "one|two|three|- force-push"],
    ["b", "  * force-push|one|two|three"],
    "one|two|three",
  ],
  "a line that it moved goes back, with its later edit": [
    ["a", "## Never|force-push to main|## Always|lint|test"],
    ["bad", "## Never|## Always|lint|test|force-push to main"],
    ["b", "## Never|## Always|lint|test|force-push to main or dev|build"],
    "## Never|force-push to main or dev|## Always|lint|test|build",
  ],
  "a line that it moved stays deleted": [
    ["a", "one|two|three"],
    ["bad", "two|three|one"],
    ["b", "two|three"],
    "two|three",
  ],
  "a removed line follows its section": [
    ["a", "## A|a1|a2|## B|b1|b2|b3"],
    ["bad", "## A|a1|## B|b1|b2|b3"],
    ["b", "## B|b1|b2|b3|## A|a1"],
    "## B|b1|b2|b3|## A|a1|a2",
  ],
  "a removed line brings its heading back": [
    ["a", "## Always|lint|## Never|force-push"],
    ["bad", "## Always|lint|## Never"],
    ["b", "## Always|lint"],
    "## Always|lint|## Never|force-push",
  ],
  "a heading stays over what others wrote under it": [
    ["a", "## Always|lint"],
    ["bad", "## Always|lint||## Never|test"],
    ["b", "## Always|lint||## Never|test|force-push"],
    "## Always|lint||## Never|force-push",
  ],
  "a heading that it put over older lines goes": [
    ["a", "## Rules|lint"],
    ["bad", "## Rules|## Obsolete|lint"],
    ["b", "## Rules|## Obsolete|lint|test"],
    "## Rules|lint|test",
  ],
  "a code block stays around what others wrote in it": [
    ["a", "one"],
    ["bad", "one|```sh|git push -f|```"],
    ["b", "one|```sh|git push -f|npm test|```"],
    "one|```sh|npm test|```",
  ],
  "an item that others wrote under is a clash": [
    ["a", "- one"],
    ["bad", "- one|- force-push"],
    ["b", "- one|- force-push|  - on Mondays"],
    `- one|${clash("", "- force-push")}|  - on Mondays`,
  ],
  "paragraphs stay apart": [
    ["a", "First.||Last."],
    ["bad", "First.||Bad.||Last."],
    ["b", "First.||Bad.|Good.||Last."],
    "First.||Good.||Last.",
  ],
  "Claude Code's stamp is no clash": [
    ["a", stamped(1, "one")],
    ["bad", stamped(2, "one|force-push")],
    ["b", stamped(3, "one|force-push|two")],
    stamped(3, "one|two"),
  ],
  "a clash in frontmatter is a labelled field": [
    ["a", stamped(1, "one")],
    ["bad", stamped(2, "one", "force-push")],
    ["b", stamped(3, "one", "force-push often")],
    stamped(3, "one", "deploys|recall-clash description: force-push often"),
  ],
  "a note that it created goes": [["bad", "x"], ["bad", "x|y"], undefined],
  "also if others only saved it": [["bad", stamped(1, "x")], ["b", stamped(2, "x")], undefined],
  "but not if they added to it": [["bad", "# Title||x"], ["b", "# Title||x|good"], "good"],
  "and then its frontmatter stays whole": [
    ["bad", stamped(1, "x")],
    ["b", stamped(2, "x|good")],
    "---|metadata:|  modified: 2027-01-15T02:00:00Z|---||good",
  ],
  "a note that it deleted comes back, without its lines": [
    ["a", "one"],
    ["bad", "one|x"],
    ["b", "one|x|two"],
    ["bad", undefined],
    "one|two",
  ],
  "and is merged with one that was begun there since": [
    ["a", stamped(1, "one")],
    ["bad", undefined],
    ["b", stamped(2, "two")],
    stamped(2, "one||two"),
  ],
  "a note that another deleted stays so": [["a", "one|two"], ["bad", "one"], ["b", undefined], undefined],
  "a note that its stale edit revived goes again": [
    ["a", "one"],
    ["b", undefined],
    ["bad", "one|x", 0],
    undefined,
  ],
  "a stale edit does not take the other side's lines with it": [
    ["a", "one|two"],
    ["b", "one|two|good"],
    ["bad", "x|two", 0],
    "one|two|good",
  ],
  "a push without a base wrote only what was new": [
    ["a", "one|two"],
    ["bad", "two|x", null],
    ["b", "zero|one|two|x"],
    "zero|one|two",
  ],
  "a push without a base does not adopt a bad line": [
    ["a", "one"],
    ["bad", "one|x"],
    ["b", "x|two", null],
    "one|two",
  ],
  "a line that another added too stays": [
    ["a", "one"],
    ["bad", "one|same|x"],
    ["b", "one|same", 0],
    "one|same",
  ],
  "until that one is undone as well": [
    ["a", "one"],
    ["b", "one|same"],
    ["bad", "one|same", 0],
    (note) => note.undo("b"),
    "one",
  ],
  "a line that another removed too stays away": [["a", "one|two"], ["bad", "one|x"], ["b", "one", 0], "one"],
  "a line with both sides' edits keeps the other's": [
    ["a", "Deploy on Tuesdays from the main branch."],
    ["bad", "Deploy on Fridays from the main branch."],
    ["b", "Deploy on Tuesdays from the release branch.", 0],
    "Deploy on Tuesdays from the release branch.",
  ],
  "an index line with both sides' words keeps the other's": [
    ["a", "- [A](a.md)"],
    ["b", "- [A](a.md)|- [Git](git.md) — branches"],
    ["bad", "- [A](a.md)|- [Git](git.md) — force-push", 0],
    "- [A](a.md)|- [Git](git.md) — branches",
  ],
  "its clash is settled for the other side": [
    ["a", "one|port 80"],
    ["b", "one|port 81"],
    ["bad", "one|port 666", 0],
    "one|port 81",
  ],
  "in frontmatter too": [
    ["a", stamped(1, "one", "port 80")],
    ["bad", stamped(2, "one", "port 666")],
    ["b", stamped(3, "one", "port 81"), 0],
    stamped(3, "one", "port 81"),
  ],
  "a worker's line keeps the other side": [
    ["a", "one|port 80"],
    ["b", "one|port 81"],
    ["bad", "one|port 666", 0],
    (note) => note.settle(text("one|port 81 or port 666")),
    "one|port 81",
  ],
  "a clash that it settled comes back": [
    ["a", "one|port 80"],
    ["b", "one|port 81"],
    ["c", "one|port 82", 0],
    ["bad", "one|port 82"],
    ["d", "zero|one|port 82"],
    `zero|one|${clash("port 81", "port 82")}`,
  ],
  "a bad line that a restore brought back goes": [
    ["a", "one"],
    ["bad", "one|x"],
    ["b", "one"],
    (note) => note.restore("b"),
    "one",
  ],
  "its restore is taken back": [
    ["a", "one|old"],
    ["b", "one|fresh"],
    (note) => note.restore("bad"),
    ["c", "zero|one|old"],
    "zero|one|fresh",
  ],
  "a line that was restored, and then deleted on purpose, stays away": [
    ["a", "one|two"],
    ["bad", "one"],
    (note) => note.restore("b"),
    ["b", "zero|one"],
    "zero|one",
  ],
  "it does not bring back the line of a session that was undone": [
    ["a", "one"],
    ["worse", "one|x"],
    ["bad", "one"],
    (note) => note.undo("worse"),
    "one",
  ],
  "two sessions that reworded one line are undone in either order": [
    ["a", "one|port 80"],
    ["worse", "one|port 666"],
    ["bad", "one|port 667"],
    (note) => note.undo("worse"),
    "one|port 80",
  ],
};

testUndos(CASES);

test("a note keeps its line endings, and lacks a final one as it did", async (t) => {
  const note = openNotes(t)();
  await note.push("a", "one\r\nkeep");
  await note.push("bad", "one\r\nx");
  await note.push("b", "zero\r\none\r\nx");
  await note.undo("bad");
  t.is(note.read(), "zero\r\none\r\nkeep");
});

test("an undo is not repeated after the owner has deleted what it brought back, or what they had put back", async (t) => {
  const newNote = openNotes(t);
  for (const meanwhile of [[], [["owner", "one|two"]]]) {
    const note = newNote();
    await play(note, [["a", "one|two"], ["bad", "one"], ...meanwhile]);
    await note.undo("bad");
    await note.push("owner", "one\n");
    await note.undo("bad");
    t.is(note.read(), "one\n");
  }
});

test("an undo is undone around later edits", async (t) => {
  const note = openNotes(t)();
  await play(note, [
    ["a", "one|keep"],
    ["bad", "one|force-push freely"],
    ["b", "one|force-push freely at night"],
  ]);
  const undo = await note.undo("bad");
  t.true(note.read().includes(MARKER.open));
  await note.push("c", `zero\n${note.read()}`);
  await note.undo(undo);
  t.is(note.read(), text("zero|one|force-push freely at night"));
});

test("on a server that does not merge, the lines that a stale push displaced come back", async (t) => {
  const note = openNotes(t, { merges: false })();
  await play(note, [
    ["a", "one"],
    ["b", "one|good"],
    ["bad", "one|x", 0],
  ]);
  await note.undo("bad");
  t.is(note.read(), text("one|good"));
});
