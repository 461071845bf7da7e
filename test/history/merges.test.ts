import { readFileSync } from "node:fs";
import test from "ava";
import fc from "fast-check";
import { sha256 } from "../../src/protocol/sha256.js";
import { openNotes } from "./note.js";

const word = (seed) => `w${sha256(`${seed}`).slice(0, 6)}`;
const sentence = (seed) => `${[1, 2, 3, 4].map((at) => word(`${seed} ${at}`)).join(" ")}.`;

/** Each side saves the frontmatter, and then adds, removes or extends items. The stored side has the even ones. */
function madeUpCase(edits) {
  const items = Array.from(
    { length: 12 },
    (_, at) => `${at % 4 === 0 ? `\n## ${word(at)}\n\n` : ""}- ${sentence(at)}\n`,
  );
  const note = (hour, lines) =>
    `---\nname: build\nmetadata:\n  modified: 2027-01-15T0${hour}:00:00.000Z\n---\n${lines.join("")}`;
  const edited = (side) =>
    items.map((item, at) => {
      const edit = at % 2 === side ? edits[at] : "none";
      if (edit === "add") return `${item}- ${sentence(`new ${at}`)}\n`;
      if (edit === "extend") return item.replace(/\n$/, ` ${sentence(`more ${at}`)}\n`);
      return edit === "remove" ? item.replace(/- .*\n$/, "") : item;
    });
  return { base: note(1, items), stored: note(2, edited(0)), incoming: note(3, edited(1)) };
}

/** RECALL_BENCH_MERGES may name a file of real cases: `{ base, stored, incoming }` as JSON, one a line. */
function cases() {
  const file = process.env.RECALL_BENCH_MERGES;
  if (file)
    return readFileSync(file, "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  const edits = fc.array(fc.constantFrom("none", "add", "extend", "remove"), {
    minLength: 12,
    maxLength: 12,
  });
  return fc.sample(edits, { seed: 1, numRuns: 60 }).map(madeUpCase);
}

const linesOf = (text) =>
  new Set(text.split(/\r?\n/).filter((line) => line.trim() && !/^ *modified: /.test(line)));

test("taking one side out of a merge leaves the lines of the other, and no more", async (t) => {
  const newNote = openNotes(t);
  for (const sides of cases()) {
    for (const [undone, kept] of [
      ["stored", "incoming"],
      ["incoming", "stored"],
    ]) {
      const note = newNote();
      await note.push("base", sides.base);
      await note.push("stored", sides.stored, sides.base);
      await note.push("incoming", sides.incoming, sides.base);
      await note.undo(undone);
      t.deepEqual([...linesOf(note.read())].sort(), [...linesOf(sides[kept])].sort());
    }
  }
});
