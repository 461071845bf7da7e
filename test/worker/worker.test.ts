import { readFileSync, statSync, writeFileSync } from "node:fs";
import test from "ava";
import { MINUTE_MS } from "../../src/platform/clock.js";
import { readWorkerConfig } from "../../src/worker/config.js";
import { identityPath } from "../../src/worker/enroll.js";
import { mergeHealth, queueJob, startQueue } from "../jobs/queue.js";
import { startServer } from "../support/server.js";
import { startWorker, workerSettings } from "./workers.js";

const CODE = /approve (\S+) --scope worker/;

async function startNewWorker(t) {
  const server = await startServer(t);
  const env = workerSettings(t, server);
  const worker = startWorker(t, server, env);
  const [, userCode] = await worker.said(CODE);
  return { server, env, worker, userCode };
}

test("a worker enrolls by code, keeps its key to itself, and needs no second approval", async (t) => {
  const { server, env, worker, userCode } = await startNewWorker(t);
  await server.root.enrollment.approveEnrollment({ userCode, scope: "worker" });
  await server.advance(5000);
  await worker.said(/waiting for jobs/);
  t.is(statSync(identityPath(env.RECALL_WORKER_DIR)).mode & 0o777, 0o600);
  t.is(await worker.stop(), undefined);

  const again = startWorker(t, server, env);
  await again.said(/waiting for jobs/);
  const { id } = await queueJob(server);
  t.truthy(await again.said(new RegExp(id)));
});

test("a worker that restarts before approval shows the same code, and renews it once it expires", async (t) => {
  const { server, env, worker, userCode } = await startNewWorker(t);
  await worker.stop();
  await server.advance(16 * MINUTE_MS);
  const again = startWorker(t, server, env);
  t.is((await again.said(CODE))[1], userCode);
  t.not((await again.said(CODE))[1], userCode);
});

for (const [name, decide, why] of [
  ["denied", (owner, userCode) => owner.denyEnrollment({ userCode }), /turned this worker down/],
  ["approved for syncing", (owner, userCode) => owner.approveEnrollment({ userCode }), /with the sync scope/],
]) {
  test(`a worker that is ${name} stops, and asks for a new code at its next start`, async (t) => {
    const { server, env, worker, userCode } = await startNewWorker(t);
    await decide(server.root.enrollment, userCode);
    await server.advance(5000);
    t.regex((await worker.ended).message, why);
    t.not((await startWorker(t, server, env).said(CODE))[1], userCode);
  });
}

test("a worker waits longer each time that the server is away, and then carries on", async (t) => {
  const { server, worker: device } = await startQueue(t);
  const worker = startWorker(t, server, workerSettings(t, server, device));
  await worker.said(/waiting for jobs/);
  const waits = [];
  await server.restart(async () => {
    for (let failures = 0; failures < 8; failures++) {
      server.clock.advance(waits.at(-1) ?? 0);
      waits.push(Number((await worker.said(/"waitMs":(\d+)/))[1]));
    }
  });
  t.true(waits[0] <= 1000 && waits[3] >= 4000 && waits[7] >= 30_000 && waits[7] <= 60_000, `${waits}`);

  server.root = server.client({ token: server.token });
  await server.advance(waits[7]);
  await worker.said(/waiting for jobs/);
  const { id } = await queueJob(server);
  t.truthy(await worker.said(new RegExp(id)));
});

test("a worker reports on its claude, and does so again after the interval", async (t) => {
  const { server, worker: device } = await startQueue(t);
  const worker = startWorker(t, server, workerSettings(t, server, device));
  await worker.said(/waiting for jobs/);
  const first = (await mergeHealth(server)).claudeCli;
  t.like(first, { available: false, error: "claude was not found; install it, or set RECALL_CLAUDE_BIN" });
  await server.advance(30 * MINUTE_MS);
  await worker.said(/waiting for jobs/);
  t.true((await mergeHealth(server)).claudeCli.checkedAt > first.checkedAt);
});

test("a key that is damaged, or is another server's, is refused and left as it is", async (t) => {
  const { server, worker: device } = await startQueue(t);
  const env = workerSettings(t, server, device);
  const other = await startServer(t);
  const moved = await startWorker(t, other, { ...env, RECALL_WORKER_SERVER: other.url }).ended;
  t.true(moved.message.includes(`belongs to ${server.url}`));

  const path = identityPath(env.RECALL_WORKER_DIR);
  writeFileSync(path, "{");
  t.regex((await startWorker(t, server, env).ended).message, /is damaged/);
  t.is(readFileSync(path, "utf8"), "{");
});

test("a lease always outlasts the model's timeout", (t) => {
  const read = (timeout) =>
    readWorkerConfig({ RECALL_WORKER_SERVER: "http://localhost:8787", RECALL_MERGE_TIMEOUT_MS: timeout });
  t.is(read("").leaseSeconds, 120);
  t.is(read("585000").leaseSeconds, 600);
  t.throws(() => read("585001"), { message: /RECALL_MERGE_TIMEOUT_MS must be at most 585000/ });
});
