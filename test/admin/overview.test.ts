import test from "ava";
import { DAY_MS } from "../../src/platform/clock.js";
import { queueJob, startQueue } from "../jobs/queue.js";
import { createTestClock } from "../support/clock.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

test("the overview counts 30 days in the reader's time zone, and lists clashes", async (t) => {
  const server = await startServer(t, { clock: createTestClock(Date.parse("2027-01-01T23:30:00Z")) });
  const { sync, admin } = server.root;
  const push = (filePath, content, baseSha256) =>
    sync.push({ projectKey: "acme/app", filePath, content, baseSha256 });
  await push("old.md", "too old to count\n");
  await server.advance(40 * DAY_MS);
  const { sha256 } = await push("port.md", "The port is 80.\n");
  await push("port.md", "The port is 81.\n", sha256);
  await push("port.md", "The port is 82.\n", sha256);

  const { days, latest, clashes } = await admin.getOverview({});
  t.is(days.length, 30);
  t.like(
    days.filter(({ edits }) => edits),
    [{ date: "2027-02-10", edits: 2, merges: 1 }],
  );
  t.like((await admin.getOverview({ utcOffsetMinutes: 60 })).days.at(-1), { date: "2027-02-11", edits: 2 });
  t.deepEqual(
    latest.map(({ filePath }) => filePath),
    ["port.md", "old.md"],
  );
  t.deepEqual(
    clashes.map(({ filePath }) => filePath),
    ["port.md"],
  );
  await refused(t, admin.getOverview({ utcOffsetMinutes: 900 }), "invalid_argument");
});

test("jobs and clashes are paged, with their totals", async (t) => {
  const { server } = await startQueue(t);
  for (const filePath of ["a.md", "b.md", "c.md"]) await queueJob(server, filePath);
  const { admin, jobs } = server.root;
  for (const [field, list] of [
    ["clashes", admin.listClashes],
    ["jobs", jobs.listJobs],
  ]) {
    const first = await list({ pageSize: 2 });
    t.like(first, { total: 3, [field]: [{ filePath: "c.md" }, { filePath: "b.md" }] });
    const second = await list({ pageSize: 2, pageToken: first.nextPageToken });
    t.like(second, { total: 3, nextPageToken: "", [field]: [{ filePath: "a.md" }] });
    await refused(t, list({ pageToken: "x" }), "invalid_argument");
  }
  t.is((await jobs.listJobs({ state: "failed" })).total, 0);
});
