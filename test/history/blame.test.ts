import test from "ava";
import { applyPatch } from "diff";
import fc from "fast-check";
import { patchBetween } from "../../src/history/patch.js";
import { MARKER } from "../../src/merge/clash.js";
import { openNotes } from "./note.js";

test("blame passes through merges, moves and other line endings", async (t) => {
  const note = openNotes(t)();
  await note.push("a", "one\ntwo\nthree\n");
  await note.push("b", "one\ntwo\nthree\nfour\n");
  await note.push("c", "zero\none\ntwo\nthree\n", "one\ntwo\nthree\n");
  await note.push("mover", "\uFEFF- four\r\nzero\r\none\r\nthree\r\ntwo");
  t.deepEqual(note.blame(), ["b: - four", "c: zero", "a: one", "a: three", "a: two"]);
});

test("a push without a base is credited only with what the note lacked", async (t) => {
  const note = openNotes(t)();
  await note.push("a", "one\ntwo\n");
  await note.push("b", "two\nthree\n", null);
  t.deepEqual(note.blame(), ["a: one", "a: two", "b: three"]);
});

test("a clash's markers are nobody's, and a worker's result is its sides'", async (t) => {
  const note = openNotes(t)();
  await note.push("a", "port 80\n");
  await note.push("b", "port 81\n");
  await note.push("c", "port 82\n", "port 80\n");
  const [open, or, end] = Object.values(MARKER).map((marker) => `nobody: ${marker}`);
  t.deepEqual(note.blame(), [open, "b: port 81", or, "c: port 82", end]);
  await note.settle("port 81 or port 82\n");
  t.deepEqual(note.blame(), ["c: port 81 or port 82"]);
});

test("a restore, a delete and an undo write no words", async (t) => {
  const note = openNotes(t)();
  await note.push("a", "one\n\ntwo\n");
  await note.push("b", "one\n\ntwo\nthree\n");
  const blamed = note.blame();
  await note.push("c", undefined);
  await note.restore("d");
  t.deepEqual(note.blame(), blamed);
  await note.push("bad", "x\n");
  await note.undo("bad");
  t.deepEqual(note.blame(), blamed);
});

test("a line that two sessions added is the first one's, until that is undone", async (t) => {
  const note = openNotes(t)();
  await note.push("a", "one\n");
  await note.push("b", "one\nsame\n");
  await note.push("c", "one\nsame\n", "one\n");
  t.deepEqual(note.blame(), ["a: one", "b: same"]);
  await note.undo("b");
  t.deepEqual(note.blame(), ["a: one", "c: same"]);
});

test("a patch turns its first text into its second, however the two are cut up to compare them", (t) => {
  const line = fc.oneof(
    fc.constantFrom("", "-", "same"),
    fc.nat(400).map((n) => `line ${n} of a long note`),
  );
  const splice = fc.tuple(fc.nat(200), fc.nat(4), fc.array(line, { maxLength: 4 }));
  const textOf = (lines) => lines.map((text) => `${text}\n`).join("");
  fc.assert(
    fc.property(fc.array(line, { maxLength: 200, size: "max" }), fc.array(splice), (lines, splices) => {
      const changed = splices.reduce((all, [at, count, added]) => all.toSpliced(at, count, ...added), lines);
      const { patch, linesAdded, linesRemoved } = patchBetween(textOf(lines), textOf(changed));
      t.is(applyPatch(textOf(lines), patch), textOf(changed));
      t.is(linesAdded - linesRemoved, changed.length - lines.length);
    }),
    { seed: 1, numRuns: 300 },
  );
});
