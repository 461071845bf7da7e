import { statSync } from "node:fs";
import test from "ava";
import { MINUTE_MS } from "../../src/platform/clock.js";
import { queueJob } from "../jobs/queue.js";
import { scrape } from "../support/metrics.js";
import { startServer } from "../support/server.js";

const FILE = { projectKey: "secret-project", filePath: "secret-file.md" };

test("metrics need the root token or the admin scope", async (t) => {
  const server = await startServer(t);
  const statusFor = async (credential) =>
    (await server.http("GET /metrics", undefined, { credential })).status;
  t.is(await statusFor(null), 401);
  t.is(await statusFor((await server.enroll()).credential), 403);
  t.is(await statusFor((await server.enroll({ scope: "admin" })).credential), 200);
  t.regex((await server.http("GET /metrics")).headers.get("content-type"), /^text\/plain; version=0.0.4/);
});

test("metrics count requests, commits and merges, and neither they nor health name a note", async (t) => {
  const server = await startServer(t);
  const before = await scrape(server);
  await server.root.sync.push({ ...FILE, content: "one\n" });
  await server.root.sync.push({ ...FILE, content: "two\n" });
  await t.throwsAsync(server.root.sync.push({ ...FILE, filePath: "../secret" }));
  await server.http("GET /secret-path");

  const after = await scrape(server);
  t.like(after, {
    'recall_requests_total{call="Push",outcome="ok"}': 2,
    'recall_requests_total{call="Push",outcome="invalid_argument"}': 1,
    'recall_requests_total{call="unknown",outcome="not_found"}': 1,
    'recall_request_duration_seconds_count{call="Push"}': 3,
    'recall_merges_total{outcome="clean"}': 1,
    'recall_merges_total{outcome="clash"}': 0,
    recall_commit_writes_sum: before.recall_commit_writes_sum + 2,
    recall_log_leaves: server.leaves().length,
    recall_backup_age_seconds: Number.POSITIVE_INFINITY,
    recall_wal_bytes: statSync(`${server.dbPath}-wal`).size,
    recall_storage_failed: 0,
    recall_unsent_bytes: 0,
  });

  t.notRegex(Object.keys(after).join() + (await server.http("GET /health")).text, /secret/);
});

test("metrics give the queue, and the age of its oldest job and of the backup", async (t) => {
  const server = await startServer(t, { env: { RECALL_BACKUP_INTERVAL_HOURS: "24" } });
  await server.enroll({ scope: "worker" });
  await queueJob(server);
  await server.advance(MINUTE_MS);

  t.like(await scrape(server), {
    'recall_jobs{state="queued"}': 1,
    'recall_jobs{state="failed"}': 0,
    recall_oldest_queued_job_age_seconds: 60,
    recall_backup_age_seconds: 60,
  });
});

test("a merge counts once, though its batch ran again after a refusal and was then sent again", async (t) => {
  const server = await startServer(t);
  const { projectKey, filePath } = FILE;
  await server.root.sync.push({ ...FILE, content: "one\n" });
  const files = [
    { filePath, content: "two\n", pushId: "merged" },
    { filePath: "../refused.md", content: "" },
  ];
  for (let sent = 0; sent < 2; sent++) await server.root.sync.batchPush({ projectKey, files });
  t.is((await scrape(server))['recall_merges_total{outcome="clean"}'], 1);
});
