import { readFileSync } from "node:fs";
import test from "ava";
import { startServer } from "../support/server.js";

const manual = readFileSync("docs/server.md", "utf8");
const namesIn = (text, pattern) => [...new Set(text.match(pattern))].sort();

test("the manual has every setting, and no other", (t) => {
  const setting = /RECALL_[A-Z_]+/g;
  t.deepEqual(namesIn(manual, setting), namesIn(readFileSync("src/server/config.ts", "utf8"), setting));
});

test("the manual has every metric, and no other", async (t) => {
  const { text } = await (await startServer(t)).http("GET /metrics");
  t.deepEqual(namesIn(manual, /\brecall_\w+/g), namesIn(text, /(?<=^# TYPE )recall_\w+/gm));
});
