import test from "ava";
import { findClashes, merge } from "../../src/merge/index.js";
import { reconcile } from "../../src/worker/reconcile.js";
import { TEXTS } from "../jobs/queue.js";

/** Reconciles with a model that gives this answer, or what this function makes of the data. */
async function run(input, answer) {
  const questions = [];
  async function ask(question) {
    questions.push(question);
    return { kind: "answered", text: typeof answer === "function" ? answer(question.data) : answer };
  }
  return { ...(await reconcile(input, { ask }, new AbortController().signal)), questions };
}

const sides = (shape, base, stored, incoming) => ({
  base: shape(base),
  stored: shape(stored),
  incoming: shape(incoming),
});
const numbered = (count, line) => Array.from({ length: count }, (_, n) => `${line(n)}\n`).join("");
const both = ({ first, second }) => first + second;

test("the model is not asked about edits that merge", async (t) => {
  const input = { base: "b\n", stored: "a\nb\n", incoming: "b\nc\n" };
  t.like(await run(input, "unused"), { content: "a\nb\nc\n", questions: { length: 0 } });
});

test("the model sees the passage and what is near it, as data, and only the passage is replaced", async (t) => {
  const filler = (word) => numbered(200, (n) => `${word} ${n}`);
  const note = (system) => `${filler("Above")}Run them on ${system}.\n${filler("Below")}`;
  const { content, questions } = await run(sides(note, "CI", "Linux", "macOS"), `\n${TEXTS.answer}\n\n`);
  t.is(content, note("Linux and macOS"));
  const [{ instructions, data }] = questions;
  t.like(data, { first: "Run them on Linux.\n", second: "Run them on macOS.\n" });
  t.true(data.before.endsWith("Above 199\n") && !data.before.includes("Above 1\n"));
  t.true(data.after.startsWith("Below 0\n") && !data.after.includes("Below 199"));
  t.notRegex(instructions, /Linux|Above/);
});

for (const [name, answer] of Object.entries({
  "a refusal": "I can't help with that.",
  "a question": "Run them on Linux? Run them on macOS?",
  "a preamble": `Here is the merged text:\n${TEXTS.answer}`,
  "a code fence": `\`\`\`\n${TEXTS.answer}\n\`\`\``,
  "a placeholder": "Run them on Linux, … (rest unchanged)",
  "a dropped fact": "Run them on Linux.",
  "an invented fact": "Run them on Linux, macOS and Windows.",
  "an added negation": "Never run them on Linux and macOS.",
  "repeated context": `# Tests\n${TEXTS.answer}`,
  "a loop": `${TEXTS.answer}\n`.repeat(5),
  "a contradiction": "CONTRADICTION",
  nothing: " \n",
})) {
  test(`an answer that is ${name} leaves the built-in result`, async (t) => {
    t.like(await run(TEXTS, answer), { content: TEXTS.flagged, resolved: 0, flagged: { length: 1 } });
  });
}

test("4 lines of 60 are not enough, nor are 59", async (t) => {
  const input = {
    base: "old\n",
    stored: numbered(30, (n) => `a${n}`),
    incoming: numbered(30, (n) => `b${n}`),
  };
  const firstLines = (count) => (data) => both(data).split("\n").slice(0, count).join("\n");
  t.like(await run(input, firstLines(4)), { resolved: 0 });
  t.like(await run(input, firstLines(59)), { resolved: 0 });
  t.like(await run(input, firstLines(60)), { resolved: 1 });
});

test("values that change places, signs or operators are changed facts", async (t) => {
  const input = { base: "old\n", stored: "min -5, max >= 7\n", incoming: "use `--force`\n" };
  for (const line of ["min 7, max >= -5", "min 5, max >= 7", "min -5, max <= 7"]) {
    t.like(await run(input, `${line}, and use \`--force\``), { resolved: 0 }, line);
  }
  t.like(await run(input, "Min -5, max >= 7, and use `--force`."), { resolved: 1 });
});

test("a negation cannot swallow the other version", async (t) => {
  const input = { base: "old\n", stored: "Use tabs in C.\n", incoming: "Don't use tabs in Go.\n" };
  t.like(await run(input, "Don't use tabs in Go and C."), { resolved: 0 });
  t.like(await run(input, "Use tabs in C, and don't use tabs in Go."), { resolved: 1 });
});

test("a field of the frontmatter takes only an answer that is that field", async (t) => {
  const note = (system) => `---\nmetadata:\n  about: Runs on ${system}\n---\nBody\n`;
  const input = sides(note, "CI", "Linux", "macOS");
  t.like(await run(input, "  about: Runs on Linux and macOS"), { content: note("Linux and macOS") });
  for (const answer of [both, "about: Runs on Linux and macOS", "  about: Runs on Linux: macOS"]) {
    t.like(await run(input, answer), { content: merge(input).content });
  }
});

test("a note keeps its CRLF, its BOM and its lack of a final newline", async (t) => {
  const note = (line) => `\uFEFF# Café\r\n${line}`;
  const { content } = await run(sides(note, "Run on CI.", "Run on Linux.", "Run on macOS."), both);
  t.is(content, note("Run on Linux.\r\nRun on macOS."));
});

test("a clash that a side already held is left for a person", async (t) => {
  const held = TEXTS.flagged;
  const input = sides((day) => `${held}\nDeploy on ${day}.\n`, "Monday", "Tuesday", "Friday");
  const { content, questions } = await run(input, "Deploy on Tuesday and Friday.");
  t.is(content, `${held}\nDeploy on Tuesday and Friday.\n`);
  t.is(questions.length, 1);
});

test("one job asks at most eight questions, and none about a very long passage", async (t) => {
  const note = (value) => numbered(10, (n) => `## Part ${n}\nThe value of key${n} is ${value}${n}.`);
  const many = await run(sides(note, "x", "y", "z"), both);
  t.is(many.questions.length, 8);
  t.is(findClashes(many.content).length, 2);
  const long = await run(
    sides((word) => `${word.repeat(5000)}\n`, "x", "y", "z"),
    both,
  );
  t.like(long, { questions: { length: 0 }, flagged: { length: 1 } });
});
