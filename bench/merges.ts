import { readFileSync } from "node:fs";
import { type MergeInput, merge } from "../src/merge/index.js";
import { amount, median, medians, quantile, type Row, ratio, timed } from "./figures.js";
import { newText } from "./notes.js";

const PASSES = 10;

/** So that the largest note has 30,000 lines. */
const LINE_BYTES = 175;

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
  const passes = Array.from({ length: PASSES + 1 }, () =>
    cases.map((input) => {
      const started = performance.now();
      merge(input);
      return performance.now() - started;
    }),
  );
  // The first pass only warms up. A case's time is its median, or the slowest would be those that the system paused.
  const times = cases.map((_, at) => median(passes.slice(1).map((pass) => pass[at] ?? 0)));
  const work = `Built-in merge of ${cases.length} ${file ? "real" : "made-up"} edits, 99th percentile`;
  return [amount(work, " ms", quantile(times, 0.99), { atMost: 10 }), await growth()];
}

/** A note of about that size, in sections. Both sides add a line at one end, and edit a line in every section. */
function largeCase(bytes: number): MergeInput {
  const note = (edited: number) =>
    Array.from({ length: bytes / LINE_BYTES }, (_, at) => {
      const line = `- Fact ${at} is ${at % 50 === edited ? "wrong" : "right"}, `.padEnd(
        LINE_BYTES - 2,
        "and so on ",
      );
      return `${at % 50 === 0 ? `\n## Part ${at}\n\n` : ""}${line}\n`;
    }).join("");
  return { base: note(-1), stored: `At the top.\n${note(10)}`, incoming: `${note(20)}- At the bottom.\n` };
}

/** With time that grows linearly, a megabyte of the largest note costs what a megabyte of a smaller one does. */
async function growth(): Promise<Row> {
  const perMib = (mib: number) => {
    const input = largeCase(mib * 2 ** 20);
    return async () => (await timed(() => merge(input))) / mib;
  };
  const { small, large } = await medians(3, { small: perMib(0.5), large: perMib(5) });
  return ratio("Built-in merge of a 5 MiB note, a MiB", " ms", large, ["a 0.5 MiB note", small], {
    atMost: 2,
  });
}
