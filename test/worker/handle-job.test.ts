import { join } from "node:path";
import test from "ava";
import { merge } from "../../src/merge/index.js";
import { createClaude } from "../../src/worker/claude.js";
import { DEFAULT_TIMEOUT_MS, handleJob } from "../../src/worker/handle-job.js";
import { claim, passTime, queueJob, startQueue } from "../jobs/queue.js";
import { tempDir } from "../support/temp.js";
import { fakeClaude, printed } from "./fake-claude.js";
import { CLASH } from "./workers.js";

async function start(t, { bin } = {}) {
  const { server, worker } = await startQueue(t);
  const fake = await fakeClaude(t);
  const { ref, read } = await queueJob(server, "tests.md", CLASH);
  const env = { HOME: tempDir(t), RECALL_TOKEN: "not for claude" };
  const model = createClaude({ bin: bin ?? fake.bin, model: "haiku", env });
  const outcome = handleJob(await claim(worker), { client: worker, model, clock: server.clock });

  async function staysFlagged(why) {
    t.regex((await outcome).flagged[0], why);
    t.like((await server.root.sync.getFile(ref)).file, { content: merge(CLASH).content, clash: true });
  }
  return { server, env, outcome, read, staysFlagged, nextCall: fake.nextCall };
}

test("claude runs in an empty directory, without tools, attachments, hooks or Recall's settings", async (t) => {
  const { env, outcome, read, nextCall } = await start(t);
  const { args, input, reply, ...call } = await nextCall();
  t.deepEqual(call.files, []);
  t.like(call.env, { HOME: env.HOME, RECALL_IN_WORKER: "1", CLAUDE_CODE_DISABLE_ATTACHMENTS: "1" });
  t.is(call.env.RECALL_TOKEN, undefined);
  t.true(args.includes("--safe-mode"));
  t.is(args[args.indexOf("--tools") + 1], "");
  t.notRegex(args.join(" "), /Linux/);
  t.like(JSON.parse(input), { first: "Run them on Linux.\n" });

  reply(printed(CLASH.answer));
  t.like(await outcome, { kind: "settled", applied: true, resolved: 1 });
  t.is(await read(), CLASH.merged);
});

for (const [name, why, stdout, code] of [
  ["fails", /failed or refused/, printed(CLASH.answer, { is_error: true }), 1],
  ["reports the last piece of a long answer", /no whole answer/, printed(CLASH.answer, { num_turns: 2 })],
  ["prints no JSON", /no whole answer/, CLASH.answer],
  ["prints without end", /could not be run/, "x".repeat(2_000_000)],
]) {
  test(`a claude that ${name} leaves both texts flagged`, async (t) => {
    const { staysFlagged, nextCall } = await start(t);
    (await nextCall()).reply(stdout, code);
    await staysFlagged(why);
  });
}

test("with no claude, both texts stay flagged", async (t) => {
  const { staysFlagged } = await start(t, { bin: join(tempDir(t), "absent") });
  await staysFlagged(/not found/);
});

test("a claude that takes too long is killed, and both texts stay flagged", async (t) => {
  const { server, staysFlagged, nextCall } = await start(t);
  const { ended } = await nextCall();
  await server.advance(DEFAULT_TIMEOUT_MS);
  await ended;
  await staysFlagged(/ran out of time/);
});

test("a job whose lease ran out meanwhile is given up", async (t) => {
  const { server, outcome, read, nextCall } = await start(t);
  await nextCall();
  await passTime(server, 120_000);
  t.deepEqual(await outcome, { kind: "lost" });
  t.is(await read(), CLASH.incoming);
});
