import test from "ava";
import { MAX_OPEN_JOBS } from "../../src/notes/jobs.js";
import { MINUTE_MS } from "../../src/platform/clock.js";
import { sha256 } from "../../src/sdk/index.js";
import { projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import {
  claim,
  fail,
  failForGood,
  jobLeaves,
  jobOf,
  mergeHealth,
  queueJob,
  settle,
  startQueue,
  TEXTS,
} from "./queue.js";

const revoke = (server, worker) => server.root.enrollment.revokeDevice({ deviceId: worker.id });

test("after two minutes of silence the server drains the queue and queues no more, until a worker asks", async (t) => {
  const { server, worker } = await startQueue(t);
  const waiting = await queueJob(server, "waiting.md");
  await server.advance(2 * MINUTE_MS - 1000);
  t.like(await jobOf(server, waiting.id), { state: "queued" });
  await server.advance(1000);
  t.like((await server.root.sync.getFile(waiting.ref)).file, { content: TEXTS.flagged, sourceEnv: "cloud" });
  t.deepEqual(jobLeaves(server), ["job_result by server"]);
  t.like((await queueJob(server, "inline.md")).answer, { merged: true, mergeJob: undefined });

  await claim(worker);
  t.truthy((await queueJob(server, "queued.md")).id);
});

test("a worker that holds a lease is not silent", async (t) => {
  const { server, worker } = await startQueue(t);
  await queueJob(server);
  const job = await claim(worker, { leaseSeconds: 600 });
  await server.advance(9 * MINUTE_MS);
  t.truthy((await queueJob(server, "other.md")).id);
  t.like(await settle(worker, job, TEXTS.merged), { applied: true });
});

test("a worker that polls but takes no merges is not waited for", async (t) => {
  const { server, worker } = await startQueue(t);
  const { id } = await queueJob(server);
  for (let minutes = 0; minutes < 2; minutes++) {
    await claim(worker, { kinds: [] });
    await server.advance(MINUTE_MS);
  }
  t.like(await jobOf(server, id), { state: "done" });
});

test("with the queue full a clash gets no job and a retry is refused, and a list holds 200", async (t) => {
  const { server, worker } = await startQueue(t);
  const failed = await queueJob(server, "failed.md");
  await failForGood(server, worker);
  for (const content of [TEXTS.base, TEXTS.stored, TEXTS.incoming]) {
    const files = Array.from({ length: MAX_OPEN_JOBS }, (_, n) => ({
      filePath: `${n}.md`,
      content,
      baseSha256: sha256(TEXTS.base),
    }));
    await server.root.sync.batchPush({ projectKey, files });
  }
  t.like((await queueJob(server)).answer, { clash: true, mergeJob: undefined });
  await refused(t, server.root.jobs.retryJob({ jobId: failed.id }), "overloaded");
  t.is((await mergeHealth(server)).queue.queued, MAX_OPEN_JOBS);
  const { jobs } = await server.root.jobs.listJobs({});
  t.like(jobs, { length: 200, 0: { filePath: "999.md" } });
});

test("a clash that is too large for a worker to send back gets no job", async (t) => {
  const { server } = await startQueue(t);
  const [stored, incoming] = ["a", "b"].map((letter) => `${letter.repeat(2_700_000)}\n`);
  const { answer } = await queueJob(server, "large.md", { base: "old\n", stored, incoming });
  t.like(answer, { clash: true, mergeJob: undefined });
});

test("revoking the last worker ends leased and delayed jobs, and applies what a follow-up carries", async (t) => {
  const { server, worker } = await startQueue(t);
  const spare = await server.enroll({ scope: "worker" });
  const leased = await queueJob(server, "leased.md");
  const job = await claim(worker);
  const delayed = await queueJob(server, "delayed.md");
  await fail(worker, await claim(worker));
  const overtaken = await queueJob(server, "overtaken.md");
  await overtaken.append("newer\n");
  await settle(worker, await claim(worker), TEXTS.merged);

  await revoke(server, spare);
  t.like((await mergeHealth(server)).queue, { queued: 2, leased: 1 });
  await revoke(server, worker);
  await refused(t, settle(worker, job, "late\n"), "device_revoked");
  t.is(await leased.read(), TEXTS.flagged);
  t.is(await delayed.read(), TEXTS.flagged);
  t.is(await overtaken.read(), `${TEXTS.merged}newer\n`);
  t.like(await mergeHealth(server), { worker: undefined, queue: undefined });
});

test("with merging off nothing is queued, and a job from before can still be settled", async (t) => {
  const { server, worker } = await startQueue(t);
  await queueJob(server);
  await server.restart(undefined, { RECALL_MERGE_ENABLED: "false" });
  server.root = server.client({ token: server.token });
  t.like((await queueJob(server, "other.md")).answer, { merged: false, mergeJob: undefined });
  const again = server.client(worker.credential);
  t.like(await settle(again, await claim(again), TEXTS.merged), { applied: true });
});
