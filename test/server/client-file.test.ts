import { writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { systemClock } from "../../src/platform/clock.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { createMachine } from "../support/cli.js";
import { startServer } from "../support/server.js";

test("anyone can fetch the client and its SHA-256, and it runs with nothing beside it", async (t) => {
  const server = await startServer(t, { clock: systemClock });
  const get = (path) => server.http(`GET ${path}`, undefined, { credential: null });
  const { text } = await get("/recall.mjs");
  t.is((await get("/recall.mjs.sha256")).text, `${sha256(text)}  recall.mjs\n`);
  t.is((await server.http("POST /recall.mjs", {})).status, 404);

  await server.root.sync.push({ projectKey: "acme/kiln", filePath: "glaze.md", content: "Dip twice.\n" });
  const machine = createMachine(t, { RECALL_URL: server.url, RECALL_TOKEN: server.token });
  const program = join(machine.home, "recall");
  writeFileSync(program, text);
  const { stdout, stderr } = await machine.run(["log", "--project", "acme/kiln"], { program });
  t.regex(stdout, /glaze\.md/);
  t.is(stderr, "");
});
