import test from "ava";
import { sha256 } from "../../src/sdk/index.js";
import { claim, fail, failForGood, jobLeaves, jobOf, queueJob, settle, startQueue, TEXTS } from "./queue.js";

async function startWithLeasedJob(t, texts = TEXTS) {
  const { server, worker } = await startQueue(t);
  const note = await queueJob(server, "note.md", texts);
  return { server, worker, note, job: await claim(worker) };
}

test("a result becomes the file, under the worker's name, and a repeat changes nothing", async (t) => {
  const { server, worker, note, job } = await startWithLeasedJob(t);
  const first = await settle(worker, job, TEXTS.merged);
  t.like(first, { id: job.id, state: "done", applied: true, followUp: undefined });
  t.like(server.leaves().at(-1).subject, { job_id: job.id, stored_sha256: sha256(TEXTS.merged) });

  t.deepEqual(await settle(worker, job, "something else\n"), first);
  t.deepEqual(await fail(worker, job), first);
  t.deepEqual(jobLeaves(server), ["job_claim by worker-1", "job_result by worker-1"]);
  t.like((await server.root.sync.getFile(note.ref)).file, { content: TEXTS.merged, sourceEnv: worker.name });
});

test("a repeated error costs one attempt", async (t) => {
  const { server, worker, job } = await startWithLeasedJob(t);
  t.deepEqual(await fail(worker, job), await fail(worker, job));
  t.is(jobLeaves(server).length, 2);
});

test("an empty merge is a failed attempt", async (t) => {
  const { server, worker, note, job } = await startWithLeasedJob(t);
  t.like(await settle(worker, job, " \n"), { state: "queued", applied: false });
  t.regex((await jobOf(server, job.id)).error, /empty/);
  t.is(await note.read(), TEXTS.incoming);
});

test("two edits that empty a file between them may merge to nothing", async (t) => {
  const { worker, job } = await startWithLeasedJob(t, { base: "a\nb\n", stored: "a\n", incoming: "b\n" });
  t.like(await settle(worker, job, ""), { state: "done", applied: true });
});

test("a result that the file already equals is applied without a write", async (t) => {
  const { server, worker, note, job } = await startWithLeasedJob(t);
  await note.push(TEXTS.merged, sha256(TEXTS.incoming), { sourceEnv: "by hand" });
  t.like(await settle(worker, job, TEXTS.merged), { applied: true, followUp: undefined });
  t.is((await server.root.sync.getFile(note.ref)).file.sourceEnv, "by hand");
});

test("a push on the current file turns the result into a follow-up, based on the parent's incoming", async (t) => {
  const { worker, note, job } = await startWithLeasedJob(t);
  const newer = `${TEXTS.incoming}newer\n`;
  await note.push(newer, sha256(TEXTS.incoming));
  const { followUp, ...answer } = await settle(worker, job, TEXTS.merged);
  t.like(answer, { state: "done", applied: false });
  t.is(await note.read(), newer);
  t.like(await claim(worker), {
    id: followUp,
    merge: { base: TEXTS.incoming, stored: { content: TEXTS.merged }, incoming: { content: newer } },
  });
});

test("follow-ups go three deep, and a retry merges the kept result with the file as it is then", async (t) => {
  const { server, worker } = await startQueue(t);
  const note = await queueJob(server);
  const append = async (line) => note.push(`${await note.read()}${line}\n`, sha256(await note.read()));
  const answers = [];
  let job;
  for (let depth = 0; depth <= 3; depth++) {
    job = await claim(worker);
    await append(depth);
    answers.push(await settle(worker, job, `result ${depth}\n`));
  }
  t.deepEqual(
    answers.map(({ state }) => state),
    ["done", "done", "done", "failed"],
  );

  await append("later");
  await server.root.jobs.retryJob({ jobId: job.id });
  t.like((await claim(worker)).merge, {
    base: job.merge.incoming.content,
    stored: { content: "result 3\n" },
    incoming: { content: await note.read() },
  });
});

test("a second and a third stale push each settle the open job first, and a late result is a repeat", async (t) => {
  const { server, worker, note, job } = await startWithLeasedJob(t);
  await note.push("base\ndesk\n", sha256(TEXTS.base));
  const { mergeJob } = await note.push("base\nphone\n", sha256(TEXTS.base));
  t.like(await settle(worker, job, "late\n"), { state: "done", applied: true });
  t.deepEqual(jobLeaves(server), ["job_claim by worker-1", "job_result by server", "job_result by server"]);
  t.like(await claim(worker), {
    id: mergeJob,
    merge: { stored: { content: "laptop\nbase\ncloud\ndesk\n" } },
  });
  t.is(await claim(worker), undefined);
});

test("a retry settles the file's open job first", async (t) => {
  const { server, worker } = await startQueue(t);
  const note = await queueJob(server);
  await failForGood(server, worker);
  const { mergeJob } = await note.push("base\ndesk\n", sha256(TEXTS.base));
  await server.root.jobs.retryJob({ jobId: note.id });
  t.like(await jobOf(server, mergeJob), { state: "done" });
  t.is(await note.read(), "base\ncloud\ndesk\n");
  t.is((await claim(worker)).id, note.id);
});

test("a delete closes the file's job, so that nothing merges into the next file of that name", async (t) => {
  const { server, worker, note, job } = await startWithLeasedJob(t);
  await note.remove();
  await note.push(TEXTS.incoming);
  t.like(await settle(worker, job, TEXTS.merged), { state: "done", applied: false });
  t.is(await note.read(), TEXTS.incoming);
  t.deepEqual(jobLeaves(server), ["job_claim by worker-1"]);
});

test("a delete with a base loses to an edit that waits in an open or a failed job", async (t) => {
  const { server, worker } = await startQueue(t);
  const note = await queueJob(server);
  t.true((await note.remove(sha256(TEXTS.incoming))).declined);
  await failForGood(server, worker);
  t.true((await note.remove(sha256(TEXTS.incoming))).declined);
});

test("a result for a file that has been deleted is not applied", async (t) => {
  const { server, worker } = await startQueue(t);
  const note = await queueJob(server);
  await failForGood(server, worker);
  await note.remove();
  await server.root.jobs.retryJob({ jobId: note.id });
  t.like(await settle(worker, await claim(worker), TEXTS.merged), { state: "done", applied: false });
  t.true((await server.root.sync.pull(note.ref)).files[0].deleted);
});
