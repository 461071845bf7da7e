import test from "ava";
import { merge, resolveClashes } from "../../src/merge/index.js";
import { sha256 } from "../../src/sdk/index.js";
import {
  claim,
  fail,
  jobLeaves,
  jobOf,
  mergeHealth,
  passTime,
  queueJob,
  RETRY_DELAYS_MS,
  settle,
  startQueue,
  TEXTS,
} from "./queue.js";

const builtIn = ({ merge: { base, stored, incoming } }) =>
  merge({ base, stored: stored.content, incoming: incoming.content }).content;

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

const withAnswer = (answer) => resolveClashes(TEXTS.flagged, () => answer);
const APOLOGY = "Sorry, I can't help with that.";

for (const [what, result] of Object.entries({
  "is an apology": APOLOGY,
  "is blank": " \n",
  "is one side": TEXTS.incoming,
  "drops a line outside the clash": TEXTS.merged.replace("Deploy on Fridays.\n", ""),
  "rewords a line outside the clash": TEXTS.merged.replace("Fridays", "Mondays"),
  "adds a preamble": `Here is the merge:\n${TEXTS.merged}`,
  "adds a closing line": `${TEXTS.merged}Anything else?\n`,
  "empties the clash": withAnswer(""),
  "puts an apology in place of the clash": withAnswer(APOLOGY),
  "garbles the clash": withAnswer("Linux them Run macOS on."),
  "leaves half of the markers": TEXTS.flagged.replace("[recall-clash: end]\n", ""),
})) {
  test(`a result that ${what} is a failed attempt, and leaves the note as it was`, async (t) => {
    const { server, worker, note, job } = await startWithLeasedJob(t);
    t.like(await settle(worker, job, result), { state: "queued", applied: false });
    t.is(await note.read(), TEXTS.flagged);
    t.regex((await jobOf(server, job.id)).error, /^the result /);
    t.truthy((await mergeHealth(server)).lastMergeError);
  });
}

for (const [what, texts, result] of [
  [
    "only the negated side",
    ["Ask first.\n", "Deploy on Fridays.\n", "Never deploy on Fridays.\n"],
    "Never deploy on Fridays.\n",
  ],
  [
    "one side as a YAML comment",
    ["CI", "Linux", "macOS"].map((os) => `---\nname: on ${os}\n---\n`),
    "---\nname: on Linux # name: on macOS\n---\n",
  ],
]) {
  test(`a result with ${what} is a failed attempt`, async (t) => {
    const [base, stored, incoming] = texts;
    const { worker, job } = await startWithLeasedJob(t, { base, stored, incoming });
    t.like(await settle(worker, job, result), { state: "queued", applied: false });
  });
}

test("a note that is nothing but a clash cannot be replaced by an apology", async (t) => {
  const { worker, job } = await startWithLeasedJob(t, {
    base: "Cone 5.",
    stored: "Cone 6.",
    incoming: "Cone 7.",
  });
  t.like(await settle(worker, job, APOLOGY), { state: "queued", applied: false });
});

test("an answer may add words and lines of its own", async (t) => {
  const { worker, note, job } = await startWithLeasedJob(t);
  const result = withAnswer("Run them on Linux first.\n\nThen run them on macOS.\nBoth must pass.");
  t.like(await settle(worker, job, result), { applied: true });
  t.is(await note.read(), result);
});

test("a clash in frontmatter takes only that field", async (t) => {
  const describedAs = (text) => `---\ndescription: ${text}\n---\n`;
  const [base, stored, incoming] = ["CI", "Linux", "macOS"].map((system) => describedAs(`Runs on ${system}`));
  const { server, worker, job } = await startWithLeasedJob(t, { base, stored, incoming });
  t.like(await settle(worker, job, describedAs("Runs on Linux: macOS")), { state: "queued" });
  await passTime(server, RETRY_DELAYS_MS[0]);
  t.like(await settle(worker, await claim(worker), describedAs("Runs on Linux and macOS")), {
    applied: true,
  });
});

test("a result that leaves the clash flagged ends the job, and adds no version", async (t) => {
  const { server, worker, note, job } = await startWithLeasedJob(t);
  const history = await server.root.sync.listVersions(note.ref);
  t.like(await settle(worker, job, TEXTS.flagged), { state: "done", applied: true, followUp: undefined });
  t.deepEqual(await server.root.sync.listVersions(note.ref), history);
});

test("if the note has moved on and still holds the clash, a follow-up carries the result", async (t) => {
  const { worker, note, job } = await startWithLeasedJob(t);
  await note.append("newer\n");
  const { followUp, ...answer } = await settle(worker, job, TEXTS.merged);
  t.like(answer, { state: "done", applied: false });
  const next = await claim(worker);
  t.like(next, {
    id: followUp,
    merge: {
      base: TEXTS.flagged,
      stored: { content: TEXTS.merged },
      incoming: { content: await note.read() },
    },
  });
  await settle(worker, next, builtIn(next));
  t.is(await note.read(), `${TEXTS.merged}newer\n`);
});

test("a follow-up's result must keep the newer text", async (t) => {
  const { worker, note, job } = await startWithLeasedJob(t);
  await note.append("newer\n");
  await settle(worker, job, TEXTS.merged);
  t.like(await settle(worker, await claim(worker), TEXTS.merged), { state: "queued", applied: false });
});

test("no result brings back a line that was removed beside its clash", async (t) => {
  const [base, stored, incoming] = ["CI", "Linux", "macOS"].map((os) => `Force-push.\nRun them on ${os}.\n`);
  const revived = `Force-push.\n${TEXTS.answer}\n`;
  const remove = (text) => text.replace("Force-push.\n", "");
  const first = await startWithLeasedJob(t, { base, stored: remove(stored), incoming });
  t.like(await settle(first.worker, first.job, revived), { state: "queued", applied: false });

  const { server, worker, note, job } = await startWithLeasedJob(t, { base, stored, incoming });
  const flagged = await note.read();
  await note.push(remove(flagged), sha256(flagged));
  const { followUp } = await settle(worker, job, revived);
  t.like(await settle(worker, await claim(worker), revived), { state: "queued", applied: false });
  t.regex((await jobOf(server, followUp)).error, /brings back a line/);
  await passTime(server, RETRY_DELAYS_MS[0]);
  const again = await claim(worker);
  await settle(worker, again, builtIn(again));
  t.is(await note.read(), remove(revived));
});

test("follow-ups go three deep, lose nothing when they fail, and can be retried", async (t) => {
  const { server, worker } = await startQueue(t);
  const note = await queueJob(server);
  const finish = async (job) =>
    (
      await settle(
        worker,
        job,
        resolveClashes(builtIn(job), () => TEXTS.answer),
      )
    ).state;
  let job;
  for (const [depth, state] of ["done", "done", "done", "failed"].entries()) {
    job = await claim(worker);
    await note.append(`${depth}\n`);
    t.is(await finish(job), state);
  }
  t.is(await note.read(), `${TEXTS.flagged}0\n1\n2\n3\n`);

  await server.root.jobs.retryJob({ jobId: job.id });
  await finish(await claim(worker));
  await finish(await claim(worker));
  t.is(await note.read(), `${TEXTS.merged}0\n1\n2\n3\n`);
});

const twoClashes = (system, day) => `Run them on ${system}.\n\n# Deploys\nDeploy on ${day}.\n`;

test("an answer to a clash that a person has settled is dropped, and the other one is carried", async (t) => {
  const { worker, note, job } = await startWithLeasedJob(t, {
    base: twoClashes("CI", "Monday"),
    stored: twoClashes("Linux", "Tuesday"),
    incoming: twoClashes("macOS", "Friday"),
  });
  const flagged = await note.read();
  await note.push(
    resolveClashes(flagged, ({ stored }, index) => (index === 0 ? stored : undefined)),
    sha256(flagged),
  );
  await settle(worker, job, twoClashes("Linux and macOS", "Tuesday and Friday"));
  const next = await claim(worker);
  await settle(worker, next, builtIn(next));
  t.is(await note.read(), twoClashes("Linux", "Tuesday and Friday"));
});

test("a note's earlier clash must survive a later job's result, and keeps its own job", async (t) => {
  const base = twoClashes("CI", "Monday");
  const sides = { base, stored: twoClashes("Linux", "Tuesday"), incoming: twoClashes("macOS", "Monday") };
  const { server, worker, note, job: first } = await startWithLeasedJob(t, sides);
  await note.push(twoClashes("CI", "Friday"), sha256(base));
  t.like(await settle(worker, await claim(worker), twoClashes("Linux", "Tuesday and Friday")), {
    state: "queued",
  });

  await passTime(server, RETRY_DELAYS_MS[0]);
  const answers = [undefined, "Deploy on Tuesday and Friday."];
  const second = await claim(worker);
  await settle(
    worker,
    second,
    resolveClashes(builtIn(second), (_, index) => answers[index]),
  );
  await settle(worker, first, twoClashes("Linux and macOS", "Tuesday"));
  const followUp = await claim(worker);
  await settle(worker, followUp, builtIn(followUp));
  t.is(await note.read(), twoClashes("Linux and macOS", "Tuesday and Friday"));
});

test("a delete closes the file's job, so that nothing merges into the next file of that name", async (t) => {
  const { server, worker, note, job } = await startWithLeasedJob(t);
  await note.remove();
  await note.push(TEXTS.flagged);
  t.like(await settle(worker, job, TEXTS.merged), { state: "done", applied: false });
  t.is(await note.read(), TEXTS.flagged);
  t.deepEqual(jobLeaves(server), ["job_claim by worker-1"]);
});
