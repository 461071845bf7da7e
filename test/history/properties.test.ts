import test from "ava";
import fc from "fast-check";
import { hasClash } from "../../src/merge/clash.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { openNotes } from "./note.js";

const SESSIONS = ["a", "b", "c"];
const linesOf = (text = "") => text.split("\n").filter(Boolean);
const textOf = (lines) => lines.map((line) => `${line}\n`).join("");

const edit = fc.record({
  session: fc.constantFrom(...SESSIONS),
  action: fc.constantFrom("add", "add", "remove", "move"),
  at: fc.nat(),
  to: fc.nat(),
  /** How many of the note's texts it has not seen. */
  behind: fc.constantFrom(0, 0, 1, 3),
});

/** Makes the edits, with lines that share no word. Returns who wrote each line, and who removed it. */
async function play(note, edits) {
  const ledger = new Map();
  function newLine(session) {
    const line = `- w${sha256(`${ledger.size}`).slice(0, 8)}`;
    ledger.set(line, { writer: session, removers: [] });
    return line;
  }
  await note.push("first", textOf(Array.from({ length: 4 }, () => newLine("first"))));
  const texts = [note.read()];
  for (const { session, action, at, to, behind } of edits) {
    const base = texts.at(-1 - behind) ?? texts[0];
    // A text that the note has had twice stands for the later of its versions.
    if (texts.indexOf(base) !== texts.lastIndexOf(base)) continue;
    const lines = linesOf(base);
    const [line] = action === "add" ? [newLine(session)] : lines.splice(at % lines.length, 1);
    if (line && action === "remove") ledger.get(line).removers.push(session);
    else if (line) lines.splice(to % (lines.length + 1), 0, line);
    await note.push(session, textOf(lines), base);
    texts.push(note.read());
  }
  return ledger;
}

test("blame names each line's writer, and undoing sessions in any order leaves what the others did", async (t) => {
  const newNote = openNotes(t);
  await fc.assert(
    fc.asyncProperty(
      fc.array(edit, { maxLength: 14, size: "max" }),
      fc.shuffledSubarray(SESSIONS),
      async (edits, order) => {
        const note = newNote();
        const ledger = await play(note, edits);
        fc.pre(!hasClash(note.read()));
        const undone = new Set();
        for (const session of [undefined, ...order]) {
          if (session && note.hasWritten(session)) await note.undo(session);
          undone.add(session);
          const expected = [...ledger]
            .filter(
              ([, { writer, removers }]) => !undone.has(writer) && removers.every((name) => undone.has(name)),
            )
            .map(([line, { writer }]) => `${writer}: ${line}`);
          if (note.blame().sort().join("\n") !== expected.sort().join("\n"))
            throw new Error(
              `without ${[...undone]}:\n${note.blame().join("\n")}\nand not:\n${expected.join("\n")}`,
            );
        }
      },
    ),
    { seed: 1, numRuns: 200 },
  );
  t.pass();
});
