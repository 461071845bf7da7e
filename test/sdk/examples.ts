import { join } from "node:path";
import { systemClock } from "../../src/platform/clock.js";
import { noteOf } from "../support/notes.js";
import { output, startProgram } from "../support/programs.js";
import { startServer } from "../support/server.js";

/** Runs the three programs in `dir` against a real server, and checks what they print and store. */
export async function runExamples(t, dir) {
  const server = await startServer(t, { clock: systemClock });
  async function envFor(scope) {
    const { secret } = await server.root.enrollment.createToken({ name: scope, scope, expiresInDays: 1 });
    return { RECALL_URL: server.url, RECALL_TOKEN: secret };
  }
  const env = await envFor("sync");
  const run = (name) => output(process.execPath, [join(dir, name)], { env });
  const linesOf = (text) => text.split("\n").filter(Boolean).sort();

  t.deepEqual(linesOf(await run("agent-memory.js")), [
    "- [deploys](deploys.md)",
    "- [tests](tests.md)",
    "tests.md: - The tests need Docker.",
  ]);
  t.is(linesOf(await server.root.project("examples/agent").read("tests.md")).length, 2);

  t.is(await run("grpc-client.js"), "build.md:\nBuild: green\nDeployed.\n\n");

  const worker = startProgram(t, process.execPath, [join(dir, "worker.js")], await envFor("worker"));
  await worker.printed(/waiting for jobs/);
  const settled = worker.printed(/note\.md: (.*)/);
  const note = noteOf(server.root);
  const { sha256 } = await note.push("Port: 80\n");
  await note.push("Port: 81\n", sha256);
  await note.push("Port: 82\n", sha256);
  t.is((await settled)[1], "settled");
  t.is(await note.read(), "Two machines disagree. One says:\nPort: 81\nThe other says:\nPort: 82\n");
  await worker.kill();
}
