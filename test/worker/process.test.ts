import test from "ava";
import { MINUTE_MS } from "../../src/platform/clock.js";
import { findJob } from "../../src/store/jobs.js";
import { claim, jobLeaves, jobOf, queueJob, settle, startQueue, TEXTS } from "../jobs/queue.js";
import { createTestClock } from "../support/clock.js";
import { refused } from "../support/refusal.js";
import { fakeClaude, printed } from "./fake-claude.js";
import { spawnWorker, startWorker, workerSettings } from "./workers.js";

/** Keeps up with the real time, by which another process signs, and can still be advanced. */
function createRunningClock() {
  const offset = createTestClock(0);
  return { ...offset, now: () => Date.now() + offset.now() };
}

/** The real `recall-worker`, holding a job while it waits for its `claude`. */
async function startBusyWorker(t) {
  const { server, worker: device } = await startQueue(t, { clock: createRunningClock() });
  const claude = await fakeClaude(t);
  const env = workerSettings(t, server, device, { RECALL_CLAUDE_BIN: claude.bin });
  const worker = spawnWorker(t, env);
  const note = await queueJob(server, "tests.md");
  return { server, device, claude, env, worker, note, call: await claude.nextCall() };
}

test.serial("a worker merges other jobs while one waits for the model, and logs no note text", async (t) => {
  const { server, claude, worker, note, call } = await startBusyWorker(t);
  const other = await queueJob(server);
  (await claude.nextCall()).reply(printed(TEXTS.answer));
  await worker.printed(new RegExp(`${other.id}.*job settled`));
  call.reply(printed(TEXTS.answer));
  await worker.printed(new RegExp(`${note.id}.*job settled`));
  t.is(await note.read(), TEXTS.merged);

  worker.child.kill("SIGTERM");
  const { code, stdout, stderr } = await worker.ended;
  t.is(code, 0);
  t.notRegex(stdout + stderr, /Linux|PRIVATE KEY/);
});

test.serial("on SIGTERM a worker stops its claude and hands the job back", async (t) => {
  const { device, worker, note, call } = await startBusyWorker(t);
  worker.child.kill("SIGTERM");
  await call.ended;
  t.like(await worker.ended, { code: 0 });
  t.like(await claim(device), { id: note.id, attempt: 1 });
});

test.serial(
  "another worker finishes a killed worker's job, and the late result changes nothing",
  async (t) => {
    const { server, device, claude, worker, note } = await startBusyWorker(t);
    const lease = findJob(server.context.store.db, note.id);
    worker.child.kill("SIGKILL");
    await worker.ended;

    const spare = await server.enroll({ scope: "worker", name: "spare" });
    const second = startWorker(
      t,
      server,
      workerSettings(t, server, spare, { RECALL_CLAUDE_BIN: claude.bin }),
    );
    await second.said(/waiting for jobs/);
    await server.advance(2 * MINUTE_MS);
    await server.advance(MINUTE_MS);
    const call = await claude.nextCall();
    await refused(t, settle(device, lease, "late\n"), "lease_lost");
    call.reply(printed(TEXTS.answer));
    await second.said(/job settled/);
    await refused(t, settle(device, lease, "late\n"), "lease_lost");

    t.is(await note.read(), TEXTS.merged);
    t.like(await jobOf(server, note.id), { state: "done", attempt: 2 });
    t.deepEqual(jobLeaves(server), [
      "job_claim by worker-1",
      "job_result by server",
      "job_claim by spare",
      "job_result by spare",
    ]);
  },
);

test.serial("a revoked worker stops for good, and says how to enroll it again", async (t) => {
  const { server, device, env, worker, call } = await startBusyWorker(t);
  await server.root.enrollment.revokeDevice({ deviceId: device.id });
  await call.ended;
  for (const { code, stderr } of [await worker.ended, await spawnWorker(t, env).ended]) {
    t.is(code, 1);
    t.regex(stderr, /this worker was revoked.*delete .*worker\.json/);
  }
});

test.serial("a worker with no server to work for is wrong usage", async (t) => {
  const { code, stderr } = await spawnWorker(t, {}).ended;
  t.is(code, 2);
  t.regex(stderr, /RECALL_WORKER_SERVER is required/);
});
