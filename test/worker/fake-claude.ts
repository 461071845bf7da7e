import { EventEmitter, on, once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { tempDir } from "../support/temp.js";

const script = (url) => `#!${process.execPath}
const { readFileSync, readdirSync } = require("node:fs");
const args = process.argv.slice(2);
if (args[0] === "auth") process.exit(0);
process.on("SIGTERM", () => {});
const call = { args, env: process.env, files: readdirSync("."), input: readFileSync(0, "utf8") };
require("node:http").request("${url}", { method: "POST", agent: false }, (response) => {
  process.exitCode = Number(response.headers["exit-code"]);
  response.pipe(process.stdout);
}).end(JSON.stringify(call));
`;

/** What `claude -p` prints for a whole answer. */
export const printed = (result, more = {}) =>
  JSON.stringify({ is_error: false, stop_reason: "end_turn", num_turns: 1, result, ...more });

/**
 * An executable that stands in for `claude`, and lets the test answer for it. `nextCall()` gives its `args`, `env`,
 * `input` and the `files` around it; it then waits for `reply(stdout, exitCode)`. `ended` resolves when it is gone.
 */
export async function fakeClaude(t) {
  const events = new EventEmitter();
  const calls = on(events, "call");
  const server = createServer(async (request, response) => {
    events.emit("call", {
      ...(await json(request)),
      ended: once(response, "close"),
      reply: (stdout, code = 0) => response.writeHead(200, { "exit-code": code }).end(stdout),
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => server.close().closeAllConnections());

  const bin = join(tempDir(t), "claude.cjs");
  writeFileSync(bin, script(`http://127.0.0.1:${server.address().port}`), { mode: 0o755 });
  return { bin, nextCall: async () => (await calls.next()).value[0] };
}
