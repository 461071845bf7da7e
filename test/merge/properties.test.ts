import assert from "node:assert/strict";
import test from "ava";
import fc from "fast-check";
import { parse } from "yaml";
import { findClashes, merge, resolveClashes } from "../../src/merge/index.js";
import { clash, text } from "./notes.js";

const RUNS = { seed: 1, numRuns: 1000 };
const tagsIn = (content) => content.split("\n").filter((line) => line.startsWith("- dev"));

const edits = (...kinds) =>
  fc.array(fc.record({ kind: fc.constantFrom(...kinds), at: fc.nat(99), to: fc.nat(99) }), { maxLength: 4 });

/** Applies the edits; `nextTag` gives each added line a text that no other has. */
function edit(content, steps, nextTag) {
  const lines = content.split("\n").slice(0, -1);
  for (const { kind, at, to } of steps) {
    const tagged = [...lines.keys()].filter((index) => lines[index].startsWith("- dev"));
    const take = () => (tagged.length > 0 ? lines.splice(tagged[at % tagged.length], 1) : []);
    const put = (added) => lines.splice(to % (lines.length + 1), 0, ...added);
    if (kind === "append") lines.push(nextTag());
    if (kind === "insert") put([nextTag()]);
    if (kind === "paragraph") put(["", nextTag(), ""]);
    if (kind === "remove") take();
    if (kind === "move") put(take());
  }
  return text(...lines);
}

function tagger(suffix = "") {
  let count = 0;
  return (device) => () => `- dev${device}-${count++}${suffix}`;
}

const suffixes = fc.constantFrom(
  "",
  " is a note",
  " has a long tail of words that every other line has as well",
);
const START = [0, 1, 2, 3, 4].map(() => ({ kind: "append" }));

test("over long chains, a line is there once unless a device that saw it removed it", (t) => {
  const step = fc.record({
    device: fc.nat(3),
    steps: edits("append", "insert", "paragraph", "remove", "move"),
    syncs: fc.boolean(),
  });
  const chain = fc.property(fc.array(step, { maxLength: 40, size: "max" }), suffixes, (history, suffix) => {
    const tag = tagger(suffix);
    let stored = edit("", START, tag(0));
    const devices = [0, 1, 2, 3].map(() => ({ base: stored, disk: stored }));
    const [added, removed] = [new Set(tagsIn(stored)), new Set()];
    for (const { device: id, steps, syncs } of history) {
      const device = devices[id];
      device.disk = edit(device.disk, steps, tag(id));
      if (!syncs) continue;
      for (const line of tagsIn(device.disk)) added.add(line);
      for (const line of tagsIn(device.base)) if (!tagsIn(device.disk).includes(line)) removed.add(line);
      stored = merge({ base: device.base, stored, incoming: device.disk }).content;
      device.base = device.disk = stored;

      assert.deepEqual(tagsIn(stored).sort(), [...added].filter((line) => !removed.has(line)).sort());
      assert.equal(stored.split("[recall-clash: ").length - 1, 3 * findClashes(stored).length);
    }
  });
  t.notThrows(() => fc.assert(chain, { ...RUNS, numRuns: 300 }));
});

test("merging a side in again changes nothing, with the same base or with none", (t) => {
  // Not both at once: when lines move among blank ones, nothing tells which of the two moved.
  const histories = fc.constantFrom("paragraph", "move").chain((kind) => {
    const steps = edits("append", "insert", "remove", kind);
    return fc.tuple(steps, steps, steps);
  });
  const again = fc.property(histories, fc.boolean(), ([earlier, first, second], hasBase) => {
    const tag = tagger();
    const start = edit("", [...START, ...earlier], tag(0));
    const [stored, incoming] = [edit(start, first, tag(1)), edit(start, second, tag(2))];
    const base = hasBase ? start : undefined;
    const { content } = merge({ base, stored, incoming });
    for (const side of [stored, incoming]) {
      assert.deepEqual(merge({ base, stored: content, incoming: side }), { content, clashes: 0 });
    }
    if (!hasBase) assert.deepEqual(tagsIn(content).sort(), [...new Set(tagsIn(stored + incoming))].sort());
  });
  t.notThrows(() => fc.assert(again, RUNS));
});

test("every word that either side added to a line survives", (t) => {
  const splices = fc.array(fc.tuple(fc.nat(9), fc.nat(3), fc.nat(3)), { maxLength: 3 });
  const words = fc.property(splices, splices, (first, second) => {
    let count = 0;
    const fresh = (length) => Array.from({ length }, () => `w${count++}`);
    const base = fresh(9);
    const [stored, incoming] = [first, second].map((steps) =>
      steps.reduce((line, [at, cut, add]) => line.toSpliced(at, cut, ...fresh(add)), base),
    );
    const input = {
      base: text(base.join(" ")),
      stored: text(stored.join(" ")),
      incoming: text(incoming.join(" ")),
    };
    const { content } = merge(input);
    for (const word of [...stored, ...incoming].filter((each) => !base.includes(each))) {
      assert.equal(content.split(/\s/).filter((each) => each === word).length, 1);
    }
    for (const side of [input.stored, input.incoming]) {
      assert.equal(merge({ ...input, stored: content, incoming: side }).content, content);
    }
  });
  t.notThrows(() => fc.assert(words, RUNS));
});

test("frontmatter stays valid YAML, whichever side of a clash is chosen", (t) => {
  const value = fc.constantFrom(
    ...[
      " a b",
      " a b c",
      " z a b",
      ' "a: b"',
      " 'a b''s'",
      " [a]",
      " [a, b]",
      " [c, a]",
      " {a: 1}",
      " a b # c",
      "",
    ],
    ...[
      "\n- a",
      "\n  - a\n  - b",
      " |\n  a\n\n  b",
      " |\n    a",
      "\n  x: 1",
      "\n    x: 2\n    y: 3",
      " a\n  b",
    ],
  );
  const note = fc
    .dictionary(fc.constantFrom("k", "m"), value, { minKeys: 1 })
    .map((fields) => text("---", ...Object.entries(fields).map((field) => field.join(":")), "---"));
  const valid = fc.property(fc.option(note, { nil: undefined }), note, note, (base, stored, incoming) => {
    const { content, clashes } = merge({ base, stored, incoming });
    assert.equal(findClashes(content).length, clashes);
    for (const side of ["stored", "incoming", "neither"]) {
      parse(resolveClashes(content, (found) => found[side]).split("---\n")[1] ?? "");
    }
  });
  t.notThrows(() => fc.assert(valid, { ...RUNS, numRuns: 3000 }));
});

test("a frontmatter value is kept once, whichever labels the three versions give it", (t) => {
  const keys = fc.subarray(["d", "recall-clash d", "recall-clash-2 d", "also d"]);
  const values = fc.shuffledSubarray(["v1", "v2", "v3", "v4", "v5"], { minLength: 4 });
  const note = fc
    .tuple(keys, values)
    .map(([keys, values]) =>
      text("---", "name: a", ...keys.map((key, at) => `${key}: ${values[at]}`), "---"),
    );
  const valuesIn = (content) => content.match(/v\d/g) ?? [];
  const keptOnce = fc.property(note, note, note, (base, stored, incoming) => {
    const merged = valuesIn(merge({ base, stored, incoming }).content);
    for (const value of valuesIn(stored + incoming)) {
      const isRemoved = base.includes(value) && !(stored.includes(value) && incoming.includes(value));
      const copies = merged.filter((other) => other === value).length;
      assert.ok(copies === 1 || (copies === 0 && isRemoved), `${value} is there ${copies} times`);
    }
  });
  t.notThrows(() => fc.assert(keptOnce, RUNS));
});

test("no text makes it throw or lose a line that is new", (t) => {
  const piece = fc.constantFrom(
    "\n",
    "\n",
    "\r\n",
    "---\n",
    "k: ",
    "  ",
    "- ",
    "[a](a.md)",
    "```",
    "\uFEFF",
    "a",
    "b c",
  );
  const marker = fc.constantFrom(...clash([], []).map((line) => `\n${line}\n`));
  const note = fc
    .array(fc.oneof(piece, piece, marker, fc.string()), { maxLength: 20 })
    .map((all) => all.join(""));
  const safe = fc.property(fc.option(note, { nil: undefined }), note, note, note, (base, a, b, c) => {
    const { content } = merge({ base, stored: `${a}\nSTORED\n${c}`, incoming: `${b}\nINCOMING\n${c}` });
    assert.ok(content.includes("STORED") && content.includes("INCOMING"));
  });
  t.notThrows(() => fc.assert(safe, RUNS));
});
