import { readdirSync, readFileSync } from "node:fs";
import test from "ava";
import { startServer } from "../support/server.js";

const manual = readFileSync("docs/server.md", "utf8");
const namesIn = (text, pattern) => [...new Set(text.match(pattern))].sort();

test("the reference has every setting that the source names, and no other", (t) => {
  const setting = /RECALL_[A-Z_]*[A-Z]\b/g;
  const files = readdirSync("src", { recursive: true }).filter((file) => file.endsWith(".ts"));
  const source = files.map((file) => readFileSync(`src/${file}`, "utf8")).join("\n");
  t.deepEqual(
    namesIn(readFileSync("docs/commands.md", "utf8"), setting),
    // Recall sets these for the programs that it starts.
    namesIn(source, setting).filter((name) => !["RECALL_IN_WORKER", "RECALL_NOTE"].includes(name)),
  );
});

test("the manual has every metric, and no other", async (t) => {
  const { text } = await (await startServer(t)).http("GET /metrics");
  t.deepEqual(namesIn(manual, /\brecall_\w+/g), namesIn(text, /(?<=^# TYPE )recall_\w+/gm));
});
