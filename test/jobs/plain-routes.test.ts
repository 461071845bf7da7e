import test from "ava";
import { sha256 } from "../../src/sdk/index.js";
import { failForGood, mergeHealth, queueJob, startQueue, TEXTS } from "./queue.js";

const SUMMARY = "id kind state project_key file_path attempt created_at updated_at error follow_up";
const keys = (object) => Object.keys(object).join(" ");

async function start(t) {
  const { server, worker } = await startQueue(t);
  const post = (path, body) => server.http(`POST /v1/jobs/${path}`, body, { credential: worker.credential });

  /** Resolves once the server has the poll, with its answer still to come. */
  async function longPoll() {
    const answer = post("claim", { kinds: ["merge"], wait_seconds: 25 });
    while (!(await mergeHealth(server)).worker.lastClaimAt);
    return { answer };
  }
  return { server, worker, post, longPoll };
}

test("a worker of protocol 1 claims and settles a job, in that protocol's shapes", async (t) => {
  const { server, post } = await start(t);
  t.is((await post("claim", { kinds: ["merge"] })).text, '{"job":null}');
  const { id, read } = await queueJob(server);
  const claude_cli = { checked_at: "2027-01-02T03:04:05.000Z", available: true, logged_in: true };
  const { job } = (await post("claim", { kinds: ["merge", "evaluate"], lease_seconds: 60, claude_cli })).json;
  t.is(keys(job), "id kind lease_id lease_expires_at attempt merge");
  t.is(keys(job.merge), "project_key file_path stored incoming");
  t.is(keys(job.merge.stored), "sha256 content source_env updated_at");
  t.like(job.merge.stored, { sha256: sha256(TEXTS.stored), content: TEXTS.stored });
  t.deepEqual((await server.http("GET /health")).json.merge.claude_cli, claude_cli);

  const { json } = await post(`${id}/result`, { lease_id: job.lease_id, merge: { content: TEXTS.merged } });
  t.deepEqual(json, { id, state: "done", applied: true, follow_up: null });
  t.is(await read(), TEXTS.merged);
  t.like(
    server.leaves().find(({ action }) => action === "job_result"),
    { v: 1 },
  );
});

test("a long poll is answered when a job is queued", async (t) => {
  const { server, longPoll } = await start(t);
  const { answer } = await longPoll();
  t.is((await queueJob(server)).id, (await answer).json.job.id);
});

for (const [when, end] of [
  ["its wait is over", (server) => server.advance(25_000)],
  ["the server stops", (server) => server.stop()],
]) {
  test(`a long poll is answered with no job when ${when}`, async (t) => {
    const { server, longPoll } = await start(t);
    const { answer } = await longPoll();
    await end(server);
    t.like(await answer, { status: 200, text: '{"job":null}' });
  });
}

test("a long poll tells a worker that it was revoked", async (t) => {
  const { server, worker, longPoll } = await start(t);
  const { answer } = await longPoll();
  await server.root.enrollment.revokeDevice({ deviceId: worker.id });
  t.is((await answer).status, 401);
  t.regex((await answer).text, /revoked/);
});

test("jobs are listed and retried", async (t) => {
  const { server, worker } = await start(t);
  const { id } = await queueJob(server);
  t.is((await server.http(`POST /v1/jobs/${id}/retry`)).status, 409);
  await failForGood(server, worker);
  const { jobs } = (await server.http("GET /v1/jobs?state=failed")).json;
  t.is(keys(jobs[0]), SUMMARY);
  t.deepEqual((await server.http("GET /v1/jobs?state=done")).json, { jobs: [] });
  const { json } = await server.http(`POST /v1/jobs/${id}/retry`);
  t.is(keys(json), SUMMARY);
  t.like(json, { id, state: "queued", attempt: 0, error: null });
});

test("bad requests get protocol 1's statuses, and leave the job leased", async (t) => {
  const { server, post } = await start(t);
  const { id } = await queueJob(server);
  const { lease_id } = (await post("claim", { kinds: ["merge"] })).json.job;
  const merge = { content: "text\n" };
  for (const [status, path, body] of [
    [400, "claim", { kinds: [], wait_seconds: 31 }],
    [400, "claim", { kinds: [], wait_seconds: -1 }],
    [400, "claim", { kinds: [], lease_seconds: 29 }],
    [400, "claim", { kinds: [], lease_seconds: 601 }],
    [400, `${id}/result`, { lease_id }],
    [400, `${id}/result`, { lease_id, merge, error: "both" }],
    [400, `${id}/result`, { lease_id, evaluate: { findings: [], details: {} } }],
    [400, `${id}/result`, { lease_id, merge: { content: "\ud800" } }],
    [404, "job_none/result", { lease_id, merge }],
    [409, `${id}/result`, { lease_id: "lse_other", merge }],
  ]) {
    t.is((await post(path, body)).status, status, JSON.stringify(body));
  }
  t.is((await server.http("GET /v1/jobs?state=odd")).status, 400);
  t.is((await server.http("POST /v1/jobs/job_none/retry")).status, 404);
  t.is((await mergeHealth(server)).queue.leased, 1);
});
