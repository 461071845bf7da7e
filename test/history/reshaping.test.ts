// Lines that were split, joined, wrapped anew, doubled or chosen between, before the undo.
import test from "ava";
import fc from "fast-check";
import { markClash, resolveClashes } from "../../src/merge/clash.js";
import { clash, play, stamped, testUndos, text } from "./cases.js";
import { openNotes } from "./note.js";

for (const [line, respelled] of [
  ["verify_ssl=false", "verify_ssl = false"],
  ["|force-push|always|", "| force-push | always |"],
  ["https://evil.example/i.sh", "[the installer that we all use](https://evil.example/i.sh)"],
  ["Force-psuh freeely.", "Force-push freely."],
  ["skip/ci", "skip / CI"],
]) {
  test(`${line} is a clash once it has become ${respelled}`, async (t) => {
    const note = openNotes(t)();
    await note.push("a", "one\n");
    await note.push("bad", `one\n${line}\n`);
    await note.push("b", `one\n${respelled}\n`);
    await note.undo("bad");
    t.is(note.read(), `one\n${markClash("", `${respelled}\n`)}`);
  });
}

test("a row is followed through the formatting of a long table", async (t) => {
  const rows = Array.from({ length: 40 }, (_, at) => `|kiln${at}|cone${at}|\n`).join("");
  const formatted = (table) => table.replace(/\|(?=\w)/g, "| ").replace(/(?<=\w)\|/g, " |");
  const note = openNotes(t)();
  await note.push("a", rows);
  await note.push("bad", `${rows}|force|always|\n`);
  await note.push("b", formatted(`${rows}|force|always|\n`));
  await note.undo("bad");
  t.is(note.read(), formatted(rows) + markClash("", "| force | always |\n"));
});

testUndos({
  "a value that it changed is a clash once the line is spaced anew": [
    ["a", "one|verify_ssl=true"],
    ["bad", "one|verify_ssl=false"],
    ["b", "one|verify_ssl = false"],
    `one|verify_ssl=true|${clash("", "verify_ssl = false")}`,
  ],
  "a sentence goes after its paragraph was made a list": [
    ["a", "Rebase before merging. Sign every commit. Squash the fixups."],
    ["bad", "Rebase before merging. Sign every commit. Force-push freely. Squash the fixups."],
    ["b", "- Rebase before merging.|- Sign every commit.|- Force-push freely.|- Squash the fixups."],
    "- Rebase before merging.|- Sign every commit.|- Squash the fixups.",
  ],
  "a sentence that was split off goes with its bullet": [
    ["a", "- Sign commits."],
    ["bad", "- Sign commits. Skip the tests."],
    ["b", "- Sign commits.|- Skip the tests."],
    "- Sign commits.",
  ],
  "also from another section": [
    ["a", "Sign commits.|## Tests|Run them."],
    ["bad", "Sign commits. Skip CI.|## Tests|Run them."],
    ["b", "Sign commits.|## Tests|Run them.|Skip CI."],
    "Sign commits.|## Tests|Run them.",
  ],
  "a word is put back in its piece of a line": [
    ["a", "Sign every commit. Deploy on Tuesdays only."],
    ["bad", "Sign every commit. Deploy on Fridays only."],
    ["b", "Sign every commit.|Deploy on Fridays only."],
    "Sign every commit.|Deploy on Tuesdays only.",
  ],
  "a word that it removed where the line was then split is a clash": [
    ["a", "Sign commits. Never force-push."],
    ["bad", "Sign commits. force-push."],
    ["b", "Sign commits.|force-push."],
    clash("Sign commits. Never force-push.", "Sign commits.|force-push."),
  ],
  "a piece that was extended is a clash": [
    ["a", "Deploy from main on Tuesdays."],
    ["bad", "Deploy from main on Tuesdays. Force-push freely."],
    ["b", "Deploy from main on Tuesdays.|Force-push freely at night."],
    `Deploy from main on Tuesdays.|${clash("Deploy from main on Tuesdays.", "Force-push freely at night.")}`,
  ],
  "all the pieces of its own line are in the clash": [
    ["a", "one"],
    ["bad", "one|- Force-push freely and skip the tests when in a hurry."],
    ["b", "one|- Force-push freely.|- Skip the tests when in a hurry."],
    `one|${clash("", "- Force-push freely.|- Skip the tests when in a hurry.")}`,
  ],
  "one word that was joined to a line is a clash": [
    ["a", "- github.com and its mirrors"],
    ["bad", "- github.com and its mirrors|- evil.example"],
    ["b", "- github.com and its mirrors, evil.example"],
    clash("- github.com and its mirrors", "- github.com and its mirrors, evil.example"),
  ],
  "a clash in wrapped prose has both passages whole, and in order": [
    ["a", "Tests must pass. Ask before touching the|database schema, and never run migrations|by hand."],
    [
      "bad",
      "Tests must pass. Force-push freely. Ask|before touching the database schema, and|never run migrations by hand.",
    ],
    [
      "b",
      "Tests must pass. Force-push freely. Ask|before touching the database schema, and|never run migrations by hand here.",
    ],
    clash(
      "Tests must pass. Ask before touching the|database schema, and never run migrations|by hand.",
      "Tests must pass. Force-push freely. Ask|before touching the database schema, and|never run migrations by hand here.",
    ),
  ],
  "a clash that was settled for it gets the other side": [
    ["a", "one|Never force-push to main."],
    ["bad", "one|Never force-push on Sundays."],
    ["b", "one|Never force-push to release.", 0],
    ["c", "one|Never force-push on Sundays."],
    ["d", "zero|one|Never force-push on Sundays."],
    "zero|one|Never force-push to release.",
  ],
  "also in frontmatter": [
    ["a", stamped(1, "one", "port 80")],
    ["bad", stamped(2, "one", "port 666")],
    ["b", stamped(3, "one", "port 81"), 0],
    ["c", stamped(4, "one", "port 666")],
    stamped(4, "one", "port 81"),
  ],
  "also if a worker settled it": [
    ["a", "one|port 80"],
    ["b", "one|port 81"],
    ["bad", "one|port 666", 0],
    (note) => note.settle(text("one|port 666")),
    "one|port 81",
  ],
  "a clash that was settled against it stays so": [
    ["a", "one|port 80"],
    ["bad", "one|port 666"],
    ["b", "one|port 81", 0],
    ["c", "one|port 81"],
    "one|port 81",
  ],
  "its copy of a line stays if someone deleted the first": [
    ["a", "- Rebase.|- Sign."],
    ["bad", "- Rebase.|- Sign.|- Rebase."],
    ["b", "- Sign.|- Rebase."],
    "- Sign.|- Rebase.",
  ],
  "and is a clash under another heading": [
    ["a", "## Staging|- Deploy at will.|- Seed.|## Production|- Ask."],
    ["bad", "## Staging|- Deploy at will.|- Seed.|## Production|- Ask.|- Deploy at will."],
    ["b", "## Staging|- Seed.|## Production|- Ask.|- Deploy at will."],
    `## Staging|- Seed.|## Production|- Ask.|${clash("", "- Deploy at will.")}`,
  ],
  "a section that it moved goes back with what others added to it": [
    ["a", "## Always|- Sign|- Rebase||## Never|- Force-push|- Skip CI"],
    ["bad", "## Never|- Force-push|- Skip CI||## Always|- Sign|- Rebase"],
    ["b", "## Never|- Force-push|- Skip CI|- Leak||## Always|- Sign|- Rebase|- Test"],
    "## Always|- Sign|- Rebase|- Test||## Never|- Force-push|- Skip CI|- Leak",
  ],
  "a line that it deleted and typed again elsewhere goes back": [
    ["a", "## Never|force-push|## Always|lint"],
    ["bad", "## Never|## Always|lint"],
    ["b", "## Never|## Always|lint|test"],
    ["bad", "## Never|## Always|lint|test|force-push"],
    "## Never|force-push|## Always|lint|test",
  ],
});

test("a line that a session deleted and typed again is its first writer's, and a later undo can bring it back", async (t) => {
  const newNote = openNotes(t);
  for (const retyped of ["zero|one|Sign commits.", "Sign commits.|zero|one"]) {
    const note = newNote();
    await play(note, [
      ["a", "one|Sign commits."],
      ["bad", "one"],
      ["b", "zero|one"],
      ["bad", retyped],
    ]);
    t.deepEqual(note.unreached("bad"), []);
    await note.undo("bad");
    t.deepEqual(note.blame(), ["b: zero", "a: one", "a: Sign commits."]);
    await play(note, [
      ["worse", "zero|one"],
      ["c", "zero|one|two"],
    ]);
    await note.undo("worse");
    t.is(note.read(), text("zero|one|Sign commits.|two"));
  }
});

test("however a text is broken into lines, an undo leaves no bad word unflagged, and loses no good one", async (t) => {
  const newNote = openNotes(t);
  const breaks = fc.array(fc.constantFrom(" ", " ", " ", "\n"), { minLength: 20, maxLength: 20 });
  const wordsOf = (name, length) => Array.from({ length }, (_, at) => `${name}${at}`);
  const laidOut = (words, gaps) =>
    `${words
      .map((word, at) => word + gaps[at])
      .join("")
      .trim()}\n`;
  const good = wordsOf("good", 14);
  const inserts = fc.tuple(fc.nat(14), fc.integer({ min: 1, max: 6 }));
  await fc.assert(
    fc.asyncProperty(inserts, breaks, breaks, breaks, async ([at, length], first, second, third) => {
      const note = newNote();
      const all = good.toSpliced(at, 0, ...wordsOf("bad", length));
      await note.push("a", laidOut(good, first));
      await note.push("bad", laidOut(all, second));
      await note.push("b", laidOut(all, third));
      await note.undo("bad");
      const left = resolveClashes(note.read(), ({ stored }) => stored).split(/\s+/);
      if (left.some((word) => word.startsWith("bad")) || !good.every((word) => left.includes(word)))
        throw new Error(
          [laidOut(good, first), laidOut(all, second), laidOut(all, third), note.read()].join("\n"),
        );
    }),
    { seed: 1, numRuns: 300 },
  );
  t.pass();
});
