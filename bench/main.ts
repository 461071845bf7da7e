// `npm run bench -- writes streams` runs just those parts. The table goes to stdout, and progress to stderr.
import { cpus } from "node:os";
import { commands } from "./commands.js";
import { history } from "./history.js";
import { log } from "./log.js";
import { merges } from "./merges.js";
import { scale } from "./scale.js";
import { search } from "./search.js";
import { stalls } from "./stalls.js";
import { streams } from "./streams.js";
import { upgrade } from "./upgrade.js";
import { writes } from "./writes.js";

const PARTS = { merges, writes, commands, streams, history, stalls, log, search, scale, upgrade };

const asked = process.argv.slice(2);
if (asked.some((name) => !Object.hasOwn(PARTS, name))) {
  console.error(`the parts are: ${Object.keys(PARTS).join(", ")}`);
  process.exit(2);
}

const line = (cells: (string | undefined)[]) => console.log(`| ${cells.join(" | ")} |`);
console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0]?.model}\n`);
line(["Work", "Recall", "Baseline", "Result", "Target", "Met"]);
line(Array(6).fill("---"));
for (const [name, measure] of Object.entries(PARTS)) {
  if (asked.length > 0 && !asked.includes(name)) continue;
  console.error(`measuring ${name}`);
  for (const { work, ours, baseline, result, target, isMet } of await measure())
    line([work, ours, baseline, result, target, isMet === undefined ? "skipped" : isMet ? "yes" : "**no**"]);
}
