import { EventEmitter, on } from "node:events";
import { join } from "node:path";
import test from "ava";
import { createClaude } from "../../src/worker/claude.js";
import { DEFAULT_TIMEOUT_MS, handleJob } from "../../src/worker/handle-job.js";
import { claim, jobOf, mergeHealth, passTime, queueJob, startQueue, TEXTS } from "../jobs/queue.js";
import { scrape } from "../support/metrics.js";
import { refused } from "../support/refusal.js";
import { tempDir } from "../support/temp.js";
import { fakeClaude, printed } from "./fake-claude.js";

async function start(t, { bin } = {}) {
  const { server, worker } = await startQueue(t);
  const fake = await fakeClaude(t);
  const { id, read } = await queueJob(server, "tests.md");
  const env = { HOME: tempDir(t), RECALL_TOKEN: "not for claude" };
  const model = createClaude({ bin: bin ?? fake.bin, model: "haiku", env });
  const outcome = handleJob(await claim(worker), { client: worker, model, clock: server.clock });

  async function failsAttempt(why) {
    t.like(await outcome, { kind: "failed", state: "queued" });
    t.regex((await jobOf(server, id)).error, why);
    t.truthy((await mergeHealth(server)).lastMergeError);
    t.is((await scrape(server))['recall_merges_total{outcome="failed"}'], 1);
    t.is(await read(), TEXTS.flagged);
  }
  return { server, env, outcome, read, failsAttempt, nextCall: fake.nextCall };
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

  reply(printed(TEXTS.answer));
  t.like(await outcome, { kind: "settled", applied: true, resolved: 1 });
  t.is(await read(), TEXTS.merged);
});

test("the answer is found in the list of events that a verbose claude prints", async (t) => {
  const { outcome, nextCall } = await start(t);
  (await nextCall()).reply(
    `[{"type":"system"},{"type":"assistant"},${printed(TEXTS.answer, { type: "result" })}]`,
  );
  t.like(await outcome, { kind: "settled", resolved: 1 });
});

for (const [name, why, stdout, code] of [
  ["fails", /failed or refused/, printed(TEXTS.answer, { is_error: true }), 1],
  ["reports the last piece of a long answer", /no whole answer/, printed(TEXTS.answer, { num_turns: 2 })],
  ["prints no JSON", /no whole answer/, TEXTS.answer],
  ["prints without end", /could not be run/, "x".repeat(2_000_000)],
]) {
  test(`a claude that ${name} is a failed attempt`, async (t) => {
    const { failsAttempt, nextCall } = await start(t);
    (await nextCall()).reply(stdout, code);
    await failsAttempt(why);
  });
}

test("with no claude, the attempt fails", async (t) => {
  const { failsAttempt } = await start(t, { bin: join(tempDir(t), "absent") });
  await failsAttempt(/not found/);
});

test("a claude that takes too long is killed, and the attempt fails", async (t) => {
  const { server, failsAttempt, nextCall } = await start(t);
  const { ended } = await nextCall();
  await server.advance(DEFAULT_TIMEOUT_MS);
  await ended;
  await failsAttempt(/ran out of time/);
});

test("a job whose lease ran out meanwhile is given up", async (t) => {
  const { server, outcome, read, nextCall } = await start(t);
  await nextCall();
  await passTime(server, 120_000);
  t.deepEqual(await outcome, { kind: "lost" });
  t.is(await read(), TEXTS.flagged);
});

test("a model that finds a contradiction has done its job, and the clash stays flagged", async (t) => {
  const { server, outcome, read, nextCall } = await start(t);
  (await nextCall()).reply(printed("CONTRADICTION"));
  t.like(await outcome, { kind: "settled", state: "done", flagged: ["the versions contradict each other"] });
  t.is((await mergeHealth(server)).lastMergeError, undefined);
  t.is(await read(), TEXTS.flagged);
});

/** A leased job with an answer at hand. `nextWait()` resolves, once a delivery has failed, to what ends the wait. */
async function startDelivery(t) {
  const { server, worker } = await startQueue(t);
  await queueJob(server);
  const job = await claim(worker);
  const events = new EventEmitter();
  const waits = on(events, "wait");
  function after(ms, callback) {
    if (ms !== DEFAULT_TIMEOUT_MS) events.emit("wait", callback);
    return () => {};
  }
  const model = { ask: async () => ({ kind: "answered", text: TEXTS.answer }) };
  return {
    server,
    finish: () => handleJob(job, { client: worker, model, clock: { now: server.clock.now, after } }),
    nextWait: async () => (await waits.next()).value[0],
  };
}

test("an answer that is ready while the server is away is delivered when it is back", async (t) => {
  const { server, finish, nextWait } = await startDelivery(t);
  let outcome;
  let resume;
  await server.restart(async () => {
    outcome = finish();
    for (let tries = 0; tries < 10; tries++) (await nextWait())();
    resume = await nextWait();
    server.clock.advance(100_000);
  });
  resume();
  t.like(await outcome, { kind: "settled", applied: true });
});

test("a worker stops trying to deliver once its lease has run out", async (t) => {
  const { server, finish, nextWait } = await startDelivery(t);
  await server.stop();
  const outcome = finish();
  const resume = await nextWait();
  server.clock.advance(120_000);
  resume();
  await refused(t, outcome, "unreachable");
});
