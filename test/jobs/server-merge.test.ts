import test from "ava";
import { HOUR_MS, MINUTE_MS } from "../../src/platform/clock.js";
import { sha256 } from "../../src/sdk/index.js";
import { MAX_OPEN_JOBS } from "../../src/server/services/jobs/merge-status.js";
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

test("after two minutes of silence the server drains the queue and merges by itself, until a worker asks", async (t) => {
  const { server, worker } = await startQueue(t);
  const waiting = await queueJob(server, "waiting.md");
  await server.advance(2 * MINUTE_MS - 1000);
  t.is(await waiting.read(), TEXTS.incoming);
  await server.advance(1000);
  t.like((await server.root.sync.getFile(waiting.ref)).file, { content: TEXTS.merged, sourceEnv: "cloud" });
  t.deepEqual(jobLeaves(server), ["job_claim by server", "job_result by server"]);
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
  const { read } = await queueJob(server);
  for (let minutes = 0; minutes < 2; minutes++) {
    await claim(worker, { kinds: [] });
    await server.advance(MINUTE_MS);
  }
  t.is(await read(), TEXTS.merged);
});

test("with the queue full the server merges by itself and refuses a retry, and a list holds 200", async (t) => {
  const { server, worker } = await startQueue(t);
  const failed = await queueJob(server, "failed.md");
  await failForGood(server, worker);
  for (const content of ["one\n", "two\n"]) {
    const files = Array.from({ length: MAX_OPEN_JOBS }, (_, n) => ({ filePath: `${n}.md`, content }));
    await server.root.sync.batchPush({ projectKey, files });
  }
  t.is(await (await queueJob(server)).read(), TEXTS.merged);
  await refused(t, server.root.jobs.retryJob({ jobId: failed.id }), "overloaded");
  t.is((await mergeHealth(server)).queue.queued, MAX_OPEN_JOBS);
  const { jobs } = await server.root.jobs.listJobs({});
  t.like(jobs, { length: 200, 0: { filePath: "999.md" } });
});

test("a merge that is too large for a worker to send back runs on the server", async (t) => {
  const { server } = await startQueue(t);
  const [stored, incoming] = ["a", "b"].map((letter) => `${letter.repeat(2_700_000)}\n`);
  t.true((await queueJob(server, "large.md", { base: "", stored, incoming })).answer.merged);
});

test("revoking the last worker drains leased, delayed and overtaken jobs alike", async (t) => {
  const { server, worker } = await startQueue(t);
  const spare = await server.enroll({ scope: "worker" });
  const leased = await queueJob(server, "leased.md");
  const job = await claim(worker);
  const delayed = await queueJob(server, "delayed.md");
  await fail(worker, await claim(worker));
  const overtaken = await queueJob(server, "overtaken.md");
  await overtaken.push(`${TEXTS.incoming}newer\n`, sha256(TEXTS.incoming));

  await revoke(server, spare);
  t.like((await mergeHealth(server)).queue, { queued: 2, leased: 1 });
  await revoke(server, worker);
  await refused(t, settle(worker, job, "late\n"), "device_revoked");
  t.is(await leased.read(), TEXTS.merged);
  t.is(await delayed.read(), TEXTS.merged);
  t.is(await overtaken.read(), `${TEXTS.merged}newer\n`);
  t.like(await mergeHealth(server), { worker: undefined, queue: undefined });
});

test("with merging off nothing is queued, and the last revocation fails the open jobs for a later retry", async (t) => {
  const { server, worker } = await startQueue(t);
  const { id, ref } = await queueJob(server);
  async function restart(enabled) {
    await server.restart(undefined, { RECALL_MERGE_ENABLED: enabled });
    server.root = server.client({ token: server.token });
  }
  await restart("false");
  t.like((await queueJob(server, "other.md")).answer, { merged: false, mergeJob: undefined });
  await revoke(server, worker);
  t.like(await jobOf(server, id), { state: "failed", error: "no worker is left, and merging is off" });
  t.is((await mergeHealth(server)).queue.failed, 1);

  await restart("true");
  await server.root.jobs.retryJob({ jobId: id });
  t.is((await server.root.sync.getFile(ref)).file.content, TEXTS.merged);
});

test("a push of the very text that displaced an edit can still remove that edit's line", async (t) => {
  const { server } = await startQueue(t);
  const note = await queueJob(server, "note.md", { base: "a\n", stored: "a\nb\n", incoming: "z\na\n" });
  // The author of "b" takes it out again, and happens to arrive at the other side's text.
  await note.push("z\na\n", sha256("a\nb\n"));
  await server.advance(HOUR_MS);
  t.is(await note.read(), "z\na\n");
});
