import test from "ava";
import { createMachine } from "../../support/cli.js";
import { fakeClaude, printed } from "../../worker/fake-claude.js";
import { firstRelease } from "./first-release.js";
import { install, startTodaysServer, syncInTurn } from "./installation.js";

const old = firstRelease();

/** Two old clients have made a clash, and the old worker has asked its model about it. */
async function setup(t) {
  const server = await startTodaysServer(t);
  const [a, b] = [await install(t, server, old.recall, "a"), await install(t, server, old.recall, "b")];
  const claude = await fakeClaude(t);
  const worker = createMachine(t, { RECALL_CLAUDE_BIN: claude.bin }).start(["--server", server.url], {
    program: old.worker,
  });
  const [code] = await worker.printed(/\b[A-Z]{4}-[A-Z]{4}\b/);
  await a.asOwner("devices", "approve", code, "--scope", "worker", "--yes");
  await worker.printed(/waiting for jobs/);

  a.save("tests.md", "# Tests\nRun them on CI.\n");
  await syncInTurn(a, b);
  a.save("tests.md", "# Tests\nRun them on Linux.\n");
  await a.recall("sync");
  b.save("tests.md", "# Tests\nRun them on macOS.\n");
  const syncing = b.start("sync");
  const call = await claude.nextCall();

  async function answer(text) {
    call.reply(printed(text));
    await Promise.all([worker.printed(/job settled/), syncing.ended]);
  }
  return { server, a, b, call, answer };
}

test("the old worker enrolls, and settles a clash with its model's answer", async (t) => {
  const { server, a, b, call, answer } = await setup(t);
  t.like(JSON.parse(call.input), { first: "Run them on Linux.\n", second: "Run them on macOS.\n" });
  await answer("Run them on Linux and macOS.");
  await syncInTurn(a, b);
  for (const machine of [a, b]) t.is(machine.read("tests.md"), "# Tests\nRun them on Linux and macOS.\n");
  t.regex(await a.recall("audit", "verify"), /The log is sound/);
  await server.check();
});

test("a clash that the old worker's model calls a contradiction stays flagged, and its job is done", async (t) => {
  const { a, answer } = await setup(t);
  await answer("CONTRADICTION");
  await a.start("sync").ended;
  t.regex(a.read("tests.md"), /on Linux.*recall-clash: or.*on macOS/s);
  t.regex(await a.asOwner("jobs", "list", "--state", "done"), /tests\.md/);
});
