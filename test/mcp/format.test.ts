import test from "ava";
import { parse } from "yaml";
import { formatNote } from "../../src/agents/claude/note-format.js";
import {
  indexLineFor,
  withIndexLine,
  withNewHook,
  withoutIndexLine,
} from "../../src/client/workspace/index-lines.js";
import { splitNote } from "../../src/merge/fields.js";

const MODIFIED = "2026-01-02T03:04:05.678Z";
const format = (fields, before) =>
  formatNote(
    {
      path: "Slow cool.md",
      description: "Why",
      content: "Body",
      session: "s1",
      modified: MODIFIED,
      ...fields,
    },
    before,
  );
const fieldsOf = (note) => parse(splitNote(note).yaml);
const STAMP = { node_type: "memory", type: "project", originSessionId: "s1", modified: MODIFIED };

test("a new note has Claude Code's frontmatter", (t) => {
  t.is(
    format({}),
    `---\nname: slow-cool\ndescription: Why\nmetadata:\n  node_type: memory\n  type: project\n  originSessionId: s1\n  modified: ${MODIFIED}\n---\n\nBody\n`,
  );
});

test("any description reads back as one line of itself", (t) => {
  for (const description of [
    "a: b",
    "x #y",
    '"q" \\ z',
    "- a",
    "[a](b) ]",
    "true",
    "12",
    "é 数据库",
    "a:",
    "'",
    "*x",
    "@a",
    "|",
  ])
    t.is(fieldsOf(format({ description })).description, description);
  t.is(fieldsOf(format({ description: "a\n---\r\nname: b\u2028c\u0085" })).description, "a --- name: b c");
});

test("content's own frontmatter is taken over, however it is written", (t) => {
  for (const fields of [
    "type: user\nteam: a",
    "metadata:\n    type: user\n    team: a",
    "metadata: {type: user, team: a}",
  ]) {
    for (const [start, ending] of [
      ["", "\n"],
      ["\uFEFF", "\r\n"],
      ["\n", "\n"],
    ]) {
      const note = format({
        content: start + `---\nname: mine\ndescription: a: b\n${fields}\n---\nBody`.replaceAll("\n", ending),
      });
      t.deepEqual(fieldsOf(note), {
        name: "mine",
        description: "Why",
        metadata: { ...STAMP, type: "user", team: "a" },
      });
      t.is(splitNote(note).body, "\nBody\n");
    }
  }
  t.deepEqual(fieldsOf(format({ content: "---\ntags:\n- a\n- b\n---\nBody" })).metadata.tags, ["a", "b"]);
  t.is(splitNote(format({ content: "---\nA rule\n---\nBody" })).body, "\n---\nA rule\n---\nBody\n");
});

test("a replaced note keeps its fields, its first session and its line endings", (t) => {
  const before = format({ type: "user" }).replaceAll("\n", "\r\n");
  t.is(format({ content: "New", session: "s2" }, before), before.replace("Body", "New"));
});

test("an index line is added once, reworded in place and removed alone", (t) => {
  const path = "a (1)/b [c] #2.md";
  const index = withIndexLine("# Notes\r\n- [X](x.md) — x", path, indexLineFor(path, "one\ntwo <!-- three"));
  t.is(
    index,
    "# Notes\r\n- [X](x.md) — x\r\n- [b c #2](a%20%281%29/b%20[c]%20%232.md) — one two <\\!-- three\r\n",
  );
  t.is(withIndexLine(index, path, indexLineFor(path, "other")), index);
  t.is(withoutIndexLine(index, path), "# Notes\r\n- [X](x.md) — x\r\n");
  t.is(
    withNewHook("- **[Kiln](./k.md)**: old\r\nend", "k.md", "$& new"),
    "- **[Kiln](./k.md)** — $& new\r\nend",
  );
  const mentions = "- [A (a.md)](a.md) — unlike [B](b.md)\n";
  t.is(withNewHook(mentions, "a.md", "new"), "- [A (a.md)](a.md) — new\n");
  t.is(withoutIndexLine(mentions, "a.md"), "");
  const shared = "- [A](a.md), and see [B](b.md)\n";
  t.is(withoutIndexLine(shared, "a.md"), shared);
  t.is(withNewHook(shared, "a.md", "new"), shared);
});

test("an index whose lines end in a lone CR loses one line, not all", (t) => {
  t.is(withoutIndexLine("- [A](a.md) — a\r- [B](b.md) — b\r", "a.md"), "- [B](b.md) — b\r");
});
