import test from "ava";
import { MINUTE_MS } from "../../src/platform/clock.js";
import { HEARTBEAT_MS } from "../../src/protocol/limits.js";
import { openStream } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { fail, jobLeaves, mergeHealth, queueJob, settle, startQueue, TEXTS } from "./queue.js";

const claims = (t, worker, request = {}) =>
  openStream(t, (options) => worker.jobs.claimJobs(request, options));

async function nextJob(next) {
  for (;;) {
    const { job } = await next();
    if (job) return job;
  }
}

for (const protocol of ["connect", "grpc"]) {
  test(`a job arrives over ${protocol} as it is queued, while the clock stands still`, async (t) => {
    const { server, worker } = await startQueue(t);
    const next = claims(t, server.client(worker.credential, { protocol }));
    t.is((await next()).job, undefined);
    const { id } = await queueJob(server);
    t.like((await next()).job, { id, merge: { base: TEXTS.base } });
  });
}

test("a worker holds no more leases than it asked for, over all its streams", async (t) => {
  const { server, worker } = await startQueue(t);
  for (const name of ["a", "b", "c"]) await queueJob(server, `${name}.md`);
  const next = claims(t, worker, { maxLeases: 2 });
  const [first] = [await nextJob(next), await nextJob(next)];
  const second = claims(t, worker, { maxLeases: 1 });
  t.is((await second()).job, undefined);
  t.like((await mergeHealth(server)).queue, { queued: 1, leased: 2 });

  await settle(worker, first, TEXTS.merged);
  t.is((await nextJob(next)).merge.filePath, "c.md");
});

test("heartbeats come, and a worker with an open stream is not silent", async (t) => {
  const { server, worker } = await startQueue(t);
  const next = claims(t, worker);
  await next();
  await server.advance(HEARTBEAT_MS);
  t.is((await next()).job, undefined);
  await server.advance(10 * MINUTE_MS);
  t.is((await queueJob(server)).id, (await nextJob(next)).id);
});

test("a job comes again when its delay ends", async (t) => {
  const { server, worker } = await startQueue(t);
  const { id } = await queueJob(server);
  const next = claims(t, worker);
  await fail(worker, await nextJob(next));
  await server.advance(MINUTE_MS);
  t.like(await nextJob(next), { id, attempt: 2 });
});

test("revoking a worker ends its stream, as does stopping the server", async (t) => {
  const { server, worker } = await startQueue(t);
  const [revoked, stopped] = [claims(t, worker), claims(t, await server.enroll({ scope: "worker" }))];
  await Promise.all([revoked(), stopped()]);
  await server.root.enrollment.revokeDevice({ deviceId: worker.id });
  await refused(t, revoked(), "device_revoked");
  await Promise.all([refused(t, stopped(), "shutting_down"), server.stop()]);
});

test("a stream with limits out of range is refused", async (t) => {
  const { worker } = await startQueue(t);
  for (const request of [{ maxLeases: 65 }, { leaseSeconds: 29 }, { leaseSeconds: 601 }]) {
    await refused(t, claims(t, worker, request)(), "invalid_argument");
  }
});

test("workers share the queue, and each job is leased and applied once", async (t) => {
  const JOBS = 30;
  const { server, worker } = await startQueue(t);
  const workers = [
    worker,
    await server.enroll({ scope: "worker" }),
    await server.enroll({ scope: "worker" }),
  ];
  const settled = [];
  const streams = workers.map((worker) => claims(t, worker, { maxLeases: 2 }));
  await Promise.all(streams.map((next) => next()));
  const finished = Promise.any(
    streams.map(async (next, n) => {
      while (settled.length < JOBS) settled.push(await settle(workers[n], await nextJob(next), TEXTS.merged));
    }),
  );
  const queued = await Promise.all(Array.from({ length: JOBS }, (_, n) => queueJob(server, `${n}.md`)));
  await finished;

  t.deepEqual(settled.map(({ id }) => id).sort(), queued.map(({ id }) => id).sort());
  t.true(settled.every(({ applied }) => applied));
  t.is(jobLeaves(server).length, 2 * JOBS);
  t.is(new Set(jobLeaves(server)).size, 2 * workers.length);
});
