import { readFileSync } from "node:fs";
import { type MergeInput, merge } from "../src/merge/index.js";
import { amount, quantile, type Row } from "./figures.js";
import { newText } from "./notes.js";

const PASSES = 10;

/** Both sides save the frontmatter, change one line in different words, and add a line at the end. */
function madeUpCase(): MergeInput {
  const body = newText();
  const note = (hour: number, text: string) =>
    `---\nname: build\nmetadata:\n  modified: 2027-01-15T0${hour}:00:00.000Z\n---\n\n${text}`;
  return {
    base: note(1, `Deploy on Tuesdays from main.\n${body}`),
    stored: note(2, `Deploy on Fridays from main.\n${body}Run the linter.\n`),
    incoming: note(3, `Deploy on Tuesdays from release.\n${body}Warm the cache.\n`),
  };
}

/** RECALL_BENCH_MERGES may name a file of real cases: `{ base, stored, incoming }` as JSON, one a line. */
export async function merges(): Promise<Row[]> {
  const file = process.env.RECALL_BENCH_MERGES;
  const cases: MergeInput[] = file
    ? readFileSync(file, "utf8")
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line))
    : Array.from({ length: 200 }, madeUpCase);
  const times = Array.from({ length: PASSES + 1 }, () =>
    cases.map((input) => {
      const started = performance.now();
      merge(input);
      return performance.now() - started;
    }),
  )
    // The first pass only warms up.
    .slice(1)
    .flat();
  const work = `Built-in merge of ${cases.length} ${file ? "real" : "made-up"} edits, 99th percentile`;
  return [amount(work, " ms", quantile(times, 0.99), { atMost: 5 })];
}
