import test from "ava";
import { merge } from "../../src/merge/index.js";
import { assertNotes, note } from "./notes.js";

function assertEitherWay(t, base, one, other, expected) {
  assertNotes(t, base, one, other, expected);
  assertNotes(t, base, other, one, expected);
}

const SAFE = "These are safe to delete.¶- tmp/";

for (const lead of [
  "These must be kept.",
  "**Production** (careful)¶",
  "🔴 **Production**",
  "_Production_¶",
  "Production",
  "Ask first.¶Then wait.",
]) {
  test(`a new item keeps the lead-in "${lead}" that the other side removed`, (t) => {
    const base = `${SAFE}¶¶${lead}¶- data/`;
    assertEitherWay(t, base, SAFE, `${base}¶- uploads/`, `${SAFE}¶¶${lead}¶- uploads/`);
  });
}

test("a lead-in stays removed while its list stays", (t) =>
  assertEitherWay(t, SAFE, "- tmp/", `${SAFE}¶- logs/`, "- tmp/¶- logs/"));

test("a new item does not fall under a lead-in that was put into its list", (t) => {
  const [split, added] = [`${SAFE}¶¶These must be kept.¶- data/`, `${SAFE}¶- data/¶- logs/`];
  assertNotes(t, `${SAFE}¶- data/`, split, added, `«${split}‖${added}»`);
});

const fenced = (code) => `\`\`\`¶${code}¶\`\`\``;

for (const [name, base, section, setting] of [
  ["YAML key", "staging:¶  wipe: true", "prod:¶  approvals: 2", "  seed: true"],
  ["INI section", "[staging]¶wipe=1", "[prod]¶approvals=2", "seed=1"],
]) {
  test(`a setting stays under its ${name}`, (t) => {
    const notes = [base, `${base}¶${section}`, `${base}¶${setting}`, `${base}¶${setting}¶${section}`];
    assertEitherWay(t, ...notes.map(fenced));
  });

  test(`a setting whose ${name} was removed clashes`, (t) => {
    const [was, removed, added] = [`${base}¶${section}`, base, `${base}¶${section}¶${setting}`].map(fenced);
    assertNotes(t, was, removed, added, `«${removed}‖${added}»`);
  });
}

test("a line of code is not made of two edits", (t) => {
  const [get, remove, prod] = ["get pods -n staging", "delete pods -n staging", "get pods -n prod"];
  assertNotes(t, ...[get, remove, prod, `«${remove}‖${prod}»`].map(fenced));
});

const rule = (text, why, how) => `${text}¶¶**Why:** ${why}¶¶**How to apply:** ${how}`;

for (const [first, second] of [
  [
    rule("Use a real database.", "mocks hid a bug.", "start docker first."),
    rule("Keep answers short.", "diffs say it.", "skip the summary."),
  ],
  [rule("Run jest in band.", "it is flaky.", "always."), rule("Sign commits.", "policy.", "always.")],
  ["Never force push.¶This applies to all branches.", "Sign your commits.¶This applies to all branches."],
]) {
  test(`"${first}" and another passage both stay whole`, (t) => {
    const notes = [first, second, `${first}¶¶${second}`];
    for (const top of ["# Rules", "# Rules¶¶Be kind."])
      assertNotes(t, top, ...notes.map((text) => `${top}¶¶${text}`));
    assertNotes(t, undefined, ...notes);
  });
}

test("two versions of a rule share what explains them", (t) => {
  const [first, second] = ["Wait 5 days.", "Wait 9 days."];
  assertNotes(
    t,
    undefined,
    ...[first, second, `«${first}‖${second}»`].map((text) => rule(text, "lag.", "always.")),
  );
});

const DAYS = "«It lasts 7 days.‖It lasts 30 days.»";

for (const [stored, incoming, expected, clashes] of [
  [DAYS, "It lasts 90 days.", `${DAYS}¶«‖It lasts 90 days.»`, 1],
  [DAYS, "- It lasts 90 days.", `${DAYS}¶«‖- It lasts 90 days.»`, 1],
  [
    "«```¶npm test --slow¶```‖```¶npm test --fast¶```»",
    "```¶npm test --all¶```",
    "«```¶npm test --slow¶```‖```¶npm test --fast¶```»¶«‖```¶npm test --all¶```»",
    1,
  ],
  [`«# A‖# B»¶${DAYS}`, "# A¶It lasts 90 days.", `«# A‖# B»¶${DAYS}¶«‖It lasts 90 days.»`, 1],
  [`«# A‖# B»¶${DAYS}`, "# C¶It lasts 90 days.", `«# A‖# B»¶«‖# C»¶${DAYS}¶«‖It lasts 90 days.»`, 2],
]) {
  test(`"${incoming}", as a third version with no base, is not put beside the first`, (t) => {
    const mergeInto = (text) => merge({ base: undefined, stored: note(text), incoming: note(incoming) });
    t.deepEqual(mergeInto(stored), { content: note(expected), clashes });
    t.deepEqual(mergeInto(expected), { content: note(expected), clashes: 0 });
  });
}

test("lines put at the top of an old paragraph do not lead one that both sides added at its end", (t) => {
  const [stored, incoming] = ["Vent the room.", "Wear gloves."].map(
    (top) => `${top}¶Load the kiln.¶Close the lid.`,
  );
  assertNotes(
    t,
    "Load the kiln.",
    stored,
    incoming,
    "Vent the room.¶Wear gloves.¶Load the kiln.¶Close the lid.",
  );
});

test("a line that both sides added among others at the top of an old paragraph is written once", (t) => {
  for (const [above, below] of [
    ["", ""],
    ["", "¶Close the lid."],
    ["# Kiln¶¶", ""],
  ]) {
    const [stored, incoming, merged] = ["Vent the room.", "Wear gloves.", "Vent the room.¶Wear gloves."].map(
      (top) => `${above}${top}¶Check the shelves.¶Load the kiln.${below}`,
    );
    assertNotes(t, `${above}Load the kiln.`, stored, incoming, merged);
  }
});
