import test from "ava";
import { DAY_MS } from "../../src/platform/clock.js";
import { createToken } from "../access/machines.js";
import { noteOf } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { claim, jobLeaves, jobOf, mergeHealth, passTime, queueJob, settle, TEXTS } from "./queue.js";

async function startWithToken(t, request = {}) {
  const server = await startServer(t);
  return { server, worker: await createToken(server, { name: "merger", scope: "worker", ...request }) };
}

test("a token with the worker scope settles jobs in its own name, and reads no notes", async (t) => {
  const { server, worker } = await startWithToken(t);
  t.truthy((await mergeHealth(server)).worker);
  const note = await queueJob(server);
  t.like(await settle(worker, await claim(worker), TEXTS.merged), { state: "done", applied: true });

  t.like((await server.root.sync.getFile(note.ref)).file, { content: TEXTS.merged, sourceEnv: "merger" });
  t.deepEqual(jobLeaves(server), ["job_claim by merger", "job_result by merger"]);
  await refused(t, noteOf(worker).read(), "forbidden");
});

test("one token cannot use another's lease", async (t) => {
  const { server, worker } = await startWithToken(t);
  const other = await createToken(server, { name: "other", scope: "worker" });
  await queueJob(server);
  await refused(t, settle(other, await claim(worker), TEXTS.merged), "lease_lost");
});

test("revoking the last worker's token ends the open jobs at once", async (t) => {
  const { server, worker } = await startWithToken(t);
  const { id } = await queueJob(server);
  await claim(worker);
  await server.root.enrollment.revokeToken({ tokenId: worker.id });
  t.is((await jobOf(server, id)).state, "done");
  t.is((await mergeHealth(server)).worker, undefined);
});

test("an expired token is no worker", async (t) => {
  const { server } = await startWithToken(t, { expiresInDays: 1 });
  await passTime(server, DAY_MS);
  t.is((await queueJob(server)).id, undefined);
});
