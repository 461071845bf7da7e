import assert from "node:assert/strict";
import test from "ava";
import fc from "fast-check";
import { findClashes, merge, resolveClashes } from "../../src/merge/index.js";
import { editedNotes, placesIn, tagsIn } from "./markdown.js";

const RUNS = { seed: 1, numRuns: 400, endOnFailure: true };

/** A paragraph directly above a list, a table or a fence. */
const LEAD_IN = /(?:^[ >]*w\d+\n)+(?=[\s>]*(?:[-*] |\d+\. |\||```))/gm;

/** Checks a property of clean merges, and that most merges are clean: flagging everything would satisfy any. */
function holds(t, notes, minCleanShare, check) {
  let clean = 0;
  const property = fc.property(notes, (input) => {
    const { content, clashes } = merge(input);
    assert.equal(findClashes(content).length, clashes);
    for (const tag of tagsIn(input.stored + input.incoming)) {
      const isOwed = !tagsIn(input.base).includes(tag);
      assert.ok(!isOwed || tagsIn(content).includes(tag), `${tag} is lost from:\n${content}`);
    }
    if (clashes > 0) return;
    clean++;
    check(input, content);
  });
  fc.assert(property, RUNS);
  t.true(clean >= minCleanShare * RUNS.numRuns, `only ${clean} merges were clean`);
}

test("a line stays under the heading and inside the block where an author put it", (t) => {
  holds(t, editedNotes("add", "add", "remove", "move"), 0.9, (input, content) => {
    const [base, stored, incoming] = Object.values(input).map(placesIn);
    const places = placesIn(content);
    assert.equal(places.size, tagsIn(content).length, `a line is there twice in:\n${content}`);
    for (const tag of stored.keys()) assert.ok(!incoming.has(tag) || places.has(tag), `${tag} is lost`);
    for (const [tag, place] of places) {
      // One side may have moved the very block that a line is in. The line then goes along.
      const holders = (text = "") => tagsIn(text).filter((other) => other !== tag);
      const isInPlace = [stored, incoming].some(
        (side) => side.has(tag) && holders(side.get(tag)).at(-1) === holders(place).at(-1),
      );
      assert.ok(isInPlace, `${tag} went from ${base.get(tag)} to ${place} in:\n${content}`);
    }
  });
});

test("where nothing moves, a line keeps its whole place, and each side's lines their order", (t) => {
  holds(t, editedNotes("add", "add", "remove"), 0.95, ({ stored, incoming }, content) => {
    const places = placesIn(content);
    for (const side of [placesIn(stored), placesIn(incoming)]) {
      const kept = [...side].filter(([tag]) => places.has(tag));
      assert.deepEqual(
        [...places].filter(([tag]) => side.has(tag)),
        kept,
        content,
      );
    }
  });
});

test("what one side removed stays out, unless it is needed to hold a new line", (t) => {
  holds(t, editedNotes("add", "remove"), 0.9, ({ base, stored, incoming }, content) => {
    const places = placesIn(content);
    const holders = [...places]
      .filter(([tag]) => !tagsIn(base).includes(tag))
      .flatMap(([, place]) => tagsIn(place));
    holders.push(...tagsIn((content.match(LEAD_IN) ?? []).join("")));
    for (const tag of tagsIn(base).filter((each) => places.has(each) && !holders.includes(each)))
      assert.ok(
        tagsIn(stored).includes(tag) && tagsIn(incoming).includes(tag),
        `${tag} is back in:\n${content}`,
      );
  });
});

test("with no base, no line of either side is lost or leaves its heading, whichever text is chosen", (t) => {
  const property = fc.property(editedNotes("add", "remove"), ({ stored, incoming }) => {
    const { content } = merge({ base: undefined, stored, incoming });
    for (const [name, side] of Object.entries({ stored, incoming })) {
      const places = placesIn(resolveClashes(content, (clash) => clash[name]));
      for (const [tag, place] of placesIn(side))
        assert.equal(places.get(tag), place, `${tag} in:\n${content}`);
    }
  });
  t.notThrows(() => fc.assert(property, RUNS));
});

test("no sentence appears but from whole edits that leave a word between them", (t) => {
  const scripts = fc.constantFrom(
    ["alpha beta gamma delta omega sigma kappa theta iota", " "],
    ["واحد كتاب شجرة بيت قلم باب شمس قمر بحر", " "],
    ["किताब पेड़ घर कलम दरवाज़ा सूरज चाँद सागर पानी", " "],
    ["나무 바다 하늘 구름 연필 학교 시계 우산 가방", " "],
    ["1.5 2.5 1.25 3,000 v1.2.3 v1.2.4 ١٣ ๑๓ १३", " at "],
    ["👍 👍🏽 👩‍💻 👩‍🔬 🇫🇷 🇫🇮 ❤️ 🔥 👎", " "],
  );
  const edit = fc.tuple(fc.nat(3), fc.integer({ min: 4, max: 8 }));
  const property = fc.property(scripts, edit, edit, ([vocabulary, space], ...edits) => {
    const words = vocabulary.split(" ");
    const line = (...made) =>
      `${made.reduce((all, [at, word]) => all.with(at, words[word]), words.slice(0, 4)).join(space)}\n`;
    const [stored, incoming] = edits.map((made) => line(made));
    const { content, clashes } = merge({ base: line(), stored, incoming });
    const distance = Math.abs(edits[0][0] - edits[1][0]);
    if (stored === incoming) assert.equal(content, stored);
    else if (distance > 1 || (distance === 1 && space !== " ")) assert.equal(content, line(...edits));
    else
      assert.deepEqual(
        [clashes, findClashes(content)[0].stored, findClashes(content)[0].incoming],
        [1, stored, incoming],
      );
  });
  t.notThrows(() => fc.assert(property, RUNS));
});
