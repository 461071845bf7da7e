import test from "ava";
import { MAX_OPEN_JOBS_PER_NOTE } from "../../src/notes/jobs.js";
import { isoTime } from "../../src/platform/clock.js";
import { sha256 } from "../../src/sdk/index.js";
import { hostOf } from "../support/host.js";
import { noteOf, projectKey } from "../support/notes.js";
import { claim, failForGood, jobLeaves, jobOf, queueJob, settle, startQueue, TEXTS } from "./queue.js";

test("a line outlives thirty pushes by a script that never saw it, and none of them makes a job", async (t) => {
  const { server } = await startQueue(t);
  const note = noteOf(server.root);
  let own = "# Log\n";
  await note.push(own);
  await note.push(`From A\n${own}`, sha256(own));
  for (let run = 0; run < 30; run++) {
    const base = sha256(own);
    own += `run ${run}\n`;
    t.like(await note.push(own, base), { merged: true, mergeJob: undefined });
    t.is(await note.read(), `From A\n${own}`);
  }
  t.deepEqual((await server.root.jobs.listJobs({})).jobs, []);
});

test("while a worker holds a job, every way of reading has both edits, and a pull does not wait", async (t) => {
  const { server, worker } = await startQueue(t);
  const { sync } = server.root;
  const note = await queueJob(server);
  await claim(worker);
  t.is(await note.read(), TEXTS.flagged);
  t.like((await sync.pull({ projectKey, mergeWaitMs: 5000 })).files, [
    { content: TEXTS.flagged, merging: false },
  ]);
  t.is((await sync.search({ text: "Linux macOS" })).matches.length, 1);
});

test("each kind of restore to a moment when a job was open has both edits", async (t) => {
  const { server, worker } = await startQueue(t);
  const host = hostOf(t, server);
  const note = await queueJob(server);
  const at = isoTime(server.clock.now());
  const { path } = await host.json("backup");
  await server.advance(1000);
  await settle(worker, await claim(worker), TEXTS.merged);

  for (const restore of [
    () => server.root.sync.restoreFile(note.ref),
    () => server.root.sync.restoreProject({ projectKey, at }),
    () => host.succeeds("admin", "restore", projectKey, path, "--yes"),
  ]) {
    await restore();
    t.is(await note.read(), TEXTS.flagged);
    await note.push(TEXTS.merged, sha256(TEXTS.flagged));
  }
});

for (const [how, change, text] of [
  ["settles the clash", (note) => note.push(TEXTS.stored, sha256(TEXTS.flagged)), TEXTS.stored],
  ["restores the note", (note, { root }) => root.sync.restoreFile(note.ref), TEXTS.stored],
  ["deletes the note", (note) => note.remove(sha256(TEXTS.flagged)), undefined],
]) {
  test(`a job is closed when someone ${how}, and its late result changes nothing`, async (t) => {
    const { server, worker } = await startQueue(t);
    const note = await queueJob(server);
    const job = await claim(worker);
    await change(note, server);
    t.like(await jobOf(server, job.id), { state: "done" });
    t.like(await settle(worker, job, TEXTS.merged), { state: "done", applied: false, followUp: undefined });
    t.is(await note.read(), text);
  });
}

test("a failed job holds up no delete, and its retry is done at once if the clash is gone", async (t) => {
  const { server, worker } = await startQueue(t);
  const note = await queueJob(server);
  await failForGood(server, worker);
  t.is(await note.read(), TEXTS.flagged);
  t.like(await note.remove(sha256(TEXTS.flagged)), { deleted: true, declined: false });
  t.like((await server.root.jobs.retryJob({ jobId: note.id })).job, { state: "done" });
  t.deepEqual(jobLeaves(server).slice(-2), ["job_retry by operator", "job_result by server"]);
});

test("each new clash in a note gets a job of its own, up to the limit, and the rest stay flagged", async (t) => {
  const { server } = await startQueue(t);
  const note = noteOf(server.root);
  const parts = Array.from({ length: MAX_OPEN_JOBS_PER_NOTE + 1 }, (_, n) => n);
  const text = (valueFor) =>
    parts.map((n) => `## Part ${n}\nThe value of key${n} is ${valueFor(n)}.\n`).join("");
  const base = text(() => "old");
  await note.push(base);
  await note.push(
    text(() => "left"),
    sha256(base),
  );
  for (const part of parts) {
    const { mergeJob } = await note.push(
      text((n) => (n === part ? "right" : "old")),
      sha256(base),
    );
    t.is(mergeJob !== undefined, part < MAX_OPEN_JOBS_PER_NOTE);
  }
  t.is((await note.read()).match(/is right/g).length, parts.length);
});
