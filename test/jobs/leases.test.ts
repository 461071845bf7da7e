import test from "ava";
import { DAY_MS, isoTime, MINUTE_MS } from "../../src/platform/clock.js";
import { sha256 } from "../../src/sdk/index.js";
import { generateDeviceKey } from "../../src/signing/keys.js";
import { noteOf } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import {
  claim,
  fail,
  failForGood,
  jobLeaves,
  jobOf,
  leaseOf,
  mergeHealth,
  passTime,
  queueJob,
  RETRY_DELAYS_MS,
  settle,
  startQueue,
  TEXTS,
} from "./queue.js";

test("a clash is stored flagged, and its job carries both sides and the base", async (t) => {
  const { server, worker } = await startQueue(t);
  const { id, answer, read } = await queueJob(server);
  t.like(answer, { merged: true, clash: true, sha256: sha256(TEXTS.flagged) });
  t.is(await read(), TEXTS.flagged);
  t.like(server.leaves().findLast(({ action }) => action === "push").subject, {
    merged: false,
    merge_job: id,
    stored_sha256: sha256(TEXTS.flagged),
  });

  t.like(await claim(worker), {
    id,
    attempt: 1,
    leaseExpiresAt: isoTime(server.clock.now() + 2 * MINUTE_MS),
    merge: {
      base: TEXTS.base,
      stored: { content: TEXTS.stored, sha256: sha256(TEXTS.stored), sourceEnv: "laptop" },
      incoming: { content: TEXTS.incoming, sourceEnv: "cloud", updatedAt: answer.updatedAt },
    },
  });
});

test("a job has no base if the file never had that version", async (t) => {
  const { server, worker } = await startQueue(t);
  await noteOf(server.root, "other.md").push("elsewhere\n");
  const [one, two] = ["The cache lasts 7 days.\n", "The cache lasts 30 days.\n"];
  await noteOf(server.root).push(one);
  await noteOf(server.root).push(two, sha256("elsewhere\n"));
  t.like((await claim(worker)).merge, { base: undefined, stored: { content: one } });
});

test("jobs are leased oldest first, each to one worker, and an empty claim appends no leaf", async (t) => {
  const { server, worker } = await startQueue(t);
  const other = await server.enroll({ scope: "worker" });
  const [first, second] = [await queueJob(server, "b.md"), await queueJob(server, "a.md")];
  t.is(await claim(worker, { kinds: ["evaluate"] }), undefined);
  t.is((await claim(worker)).id, first.id);
  t.is((await claim(other)).id, second.id);
  t.is(await claim(worker), undefined);
  t.deepEqual(jobLeaves(server), ["job_claim by worker-1", "job_claim by worker-2"]);
});

test("a result counts only from the holder, under the current lease", async (t) => {
  const { server, worker } = await startQueue(t);
  const other = await server.enroll({ scope: "worker" });
  const { read } = await queueJob(server);
  const job = await claim(worker);
  await refused(t, settle(worker, { ...job, leaseId: "lse_other" }, "wrong\n"), "lease_lost");
  await refused(t, settle(other, job, "wrong\n"), "lease_lost");
  await refused(t, other.jobs.releaseJob(leaseOf(job)), "lease_lost");
  await refused(t, settle(worker, { ...job, id: "job_none" }, "wrong\n"), "not_found");
  t.is(await read(), TEXTS.flagged);
  t.deepEqual(jobLeaves(server), ["job_claim by worker-1"]);
});

test("a lease that runs out is a failed attempt, and fences its holder", async (t) => {
  const { server, worker } = await startQueue(t);
  const { id, read } = await queueJob(server);
  const late = await claim(worker, { leaseSeconds: 30 });
  await passTime(server, 29_999);
  t.like(await jobOf(server, id), { state: "leased" });
  await passTime(server, 1);
  t.like(await jobOf(server, id), { state: "queued", error: "the lease ran out before a result came" });
  await refused(t, settle(worker, late, "late\n"), "lease_lost");

  await passTime(server, MINUTE_MS);
  const again = await claim(worker);
  t.is(again.attempt, 2);
  await refused(t, settle(worker, late, "late\n"), "lease_lost");
  await settle(worker, again, TEXTS.merged);
  t.is(await read(), TEXTS.merged);
  t.deepEqual(jobLeaves(server).slice(0, 2), ["job_claim by worker-1", "job_result by server"]);
});

test("a job is tried again after 1, 5 and 30 minutes, and then fails", async (t) => {
  const { server, worker } = await startQueue(t);
  const { id } = await queueJob(server);
  for (const delay of RETRY_DELAYS_MS) {
    t.like(await fail(worker, await claim(worker)), { state: "queued", applied: false });
    await passTime(server, delay - 1);
    t.is(await claim(worker), undefined);
    await passTime(server, 1);
  }
  t.like(await fail(worker, await claim(worker), `x${"é".repeat(400)}`), { state: "failed" });
  t.like(await jobOf(server, id), { attempt: 4, error: `x${"é".repeat(249)}` });
  await passTime(server, DAY_MS);
  t.is(await claim(worker), undefined);
});

test("a job that is handed back is due at once, and its attempt does not count", async (t) => {
  const { server, worker } = await startQueue(t);
  const { id } = await queueJob(server);
  const job = await claim(worker);
  await worker.jobs.releaseJob(leaseOf(job));
  await refused(t, settle(worker, job, "late\n"), "lease_lost");
  t.like(await claim(worker), { id, attempt: 1 });
});

test("a lease outlives a restart", async (t) => {
  const { server, worker } = await startQueue(t);
  const { id } = await queueJob(server);
  const job = await claim(worker);
  await server.restart();
  t.like(await settle(server.client(worker.credential), job, TEXTS.merged), { id, applied: true });
});

test("only a failed job can be retried, and it starts afresh", async (t) => {
  const { server, worker } = await startQueue(t);
  const { id, read } = await queueJob(server);
  await refused(t, server.root.jobs.retryJob({ jobId: id }), "job_not_failed");
  await refused(t, server.root.jobs.retryJob({ jobId: "job_none" }), "not_found");
  await failForGood(server, worker);

  const { job } = await server.root.jobs.retryJob({ jobId: id });
  t.like(job, { state: "queued", attempt: 0, error: undefined });
  t.is(jobLeaves(server).at(-1), "job_retry by operator");
  await settle(worker, await claim(worker), TEXTS.merged);
  t.is(await read(), TEXTS.merged);
});

test("done jobs are pruned after 30 days, and failed ones stay", async (t) => {
  const { server, worker } = await startQueue(t);
  const failed = await queueJob(server, "failed.md");
  await failForGood(server, worker);
  const done = await queueJob(server, "done.md");
  await settle(worker, await claim(worker), TEXTS.merged);
  const ids = async (state) => (await server.root.jobs.listJobs({ state })).jobs.map(({ id }) => id);

  await passTime(server, 29 * DAY_MS);
  t.deepEqual(await ids(), [done.id, failed.id]);
  t.deepEqual(await ids("failed"), [failed.id]);
  await passTime(server, 2 * DAY_MS);
  t.deepEqual(await ids(), [failed.id]);
});

test("health shows the queue and the worker's report, and names no note", async (t) => {
  const { server, worker } = await startQueue(t);
  await queueJob(server, "secret-plan.md");
  await failForGood(server, worker, "secret-plan.md broke");
  await queueJob(server, "leased.md");
  const { answer } = await queueJob(server, "queued.md");
  const job = await claim(worker, { claudeCli: { available: true, loggedIn: false } });

  t.like(await mergeHealth(server), {
    queue: { queued: 1, leased: 1, failed: 1, oldestQueuedAt: answer.updatedAt },
    claudeCli: { available: true, loggedIn: false },
    worker: { lastClaimAt: isoTime(server.clock.now()) },
  });
  const { text, json } = await server.http("GET /health");
  t.truthy(json.merge.last_merge_error);
  t.notRegex(text, /secret-plan|acme/);
  await settle(worker, job, TEXTS.merged);
  t.is((await mergeHealth(server)).lastMergeError, undefined);
});

test("only workers take jobs, and they can do nothing else", async (t) => {
  const { server, worker } = await startQueue(t);
  const laptop = await server.enroll();
  await refused(t, claim(server.root), "forbidden");
  await refused(t, claim(laptop), "forbidden");
  await refused(t, laptop.jobs.listJobs({}), "forbidden");
  await refused(t, worker.jobs.retryJob({ jobId: "job_none" }), "forbidden");
  await refused(t, noteOf(worker).read(), "forbidden");
});

test("health describes the newest worker that is not revoked", async (t) => {
  const { server } = await startQueue(t);
  await server.advance(1000);
  const { enrollment } = server.root;
  const { userCode } = await enrollment.enroll({
    name: "newer",
    agent: "newer",
    publicKey: generateDeviceKey().publicKey,
  });
  const { device } = await enrollment.approveEnrollment({ userCode, scope: "worker" });
  t.is((await mergeHealth(server)).worker.agent, "newer");
  await enrollment.revokeDevice({ deviceId: device.id });
  t.is((await mergeHealth(server)).worker.agent, "test");
});
