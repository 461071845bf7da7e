import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import test from "ava";
import { systemClock } from "../../src/platform/clock.js";
import { startServer } from "../support/server.js";

test("the manual's examples run, print what their comments say, and leave nothing open", async (t) => {
  const server = await startServer(t, { clock: systemClock });
  const captures = (text, pattern) => [...text.matchAll(pattern)].map(([, capture]) => capture).join("");
  const program = captures(readFileSync("docs/sdk.md", "utf8"), /^```js\n(.*?)^```/gms);

  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "--eval", program], {
    env: { RECALL_URL: server.url, RECALL_TOKEN: server.token },
    timeout: 25_000,
  });
  t.not(stdout, "");
  t.is(stdout, captures(program, /console\.log\(.*\); \/\/ (.*\n)/g));
});
