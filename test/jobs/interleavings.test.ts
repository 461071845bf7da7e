import test from "ava";
import fc from "fast-check";
import { MINUTE_MS } from "../../src/platform/clock.js";
import { sha256 } from "../../src/sdk/index.js";
import { handleJob } from "../../src/worker/handle-job.js";
import { noteOf } from "../support/notes.js";
import { claim, fail, leaseOf, passTime, startQueue } from "./queue.js";

const DEVICES = 3;
const FIRST = "# Notes\n";
const model = { ask: async () => ({ kind: "failed", why: "there is no model" }) };

const WEIGHTS = { add: 8, remove: 2, pull: 4, claim: 4, finish: 4, fail: 1, release: 1, wait: 1, retry: 1 };
const steps = fc.array(
  fc.tuple(
    fc.oneof(...Object.entries(WEIGHTS).map(([name, weight]) => ({ arbitrary: fc.constant(name), weight }))),
    fc.nat(DEVICES - 1),
    fc.nat(50),
  ),
  { minLength: 1, maxLength: 50, size: "max" },
);

/** Devices that edit one note, and a worker that is slow, fails and comes back late. */
async function simulate(server, worker, filePath) {
  const note = noteOf(server.root, filePath);
  await note.push(FIRST);
  const disks = Array(DEVICES).fill(FIRST);
  const [added, removed, held] = [[], [], []];
  const take = (n) => held.splice(n % held.length, 1)[0];
  const jobs = async (...states) =>
    (await server.root.jobs.listJobs({})).jobs.filter(
      (job) => job.filePath === filePath && states.includes(job.state),
    );
  const unlessLost = (error) => {
    if (error.reason !== "lease_lost") throw error;
  };

  async function edit(device, change) {
    const lines = disks[device].split(/(?<=\n)/);
    change(lines);
    if (lines.join("") === disks[device]) return;
    await note.push(lines.join(""), sha256(disks[device]));
    disks[device] = lines.join("");
  }

  const actions = {
    add: (device, n) =>
      edit(device, (lines) => {
        // With no word in common, no line can be taken for an edit of another.
        added.push(`${sha256(`${added.length}`).slice(0, 8)}\n`);
        lines.splice(1 + (n % lines.length), 0, added.at(-1));
      }),
    remove: (device, n) => edit(device, (lines) => removed.push(...lines.splice(1 + (n % lines.length), 1))),
    async pull(device) {
      disks[device] = await note.read();
    },
    async claim() {
      const job = await claim(worker);
      if (job) held.push(job);
    },
    finish: (_, n) => held.length && handleJob(take(n), { client: worker, model }),
    fail: (_, n) => held.length && fail(worker, take(n)).catch(unlessLost),
    release: (_, n) => held.length && worker.jobs.releaseJob(leaseOf(take(n))).catch(unlessLost),
    // Half the time the worker is silent meanwhile, and the server drains the queue.
    wait: (_, n) => (n % 2 ? passTime(server, 30 * MINUTE_MS) : server.advance(3 * MINUTE_MS)),
    async retry() {
      for (const { id } of await jobs("failed")) await server.root.jobs.retryJob({ jobId: id });
    },
  };

  async function finish() {
    while ((await jobs("queued", "leased", "failed")).length > 0) {
      await passTime(server, 30 * MINUTE_MS);
      await actions.retry();
      await actions.claim();
      while (held.length > 0) await actions.finish(0, 0);
    }
    return { content: await note.read(), kept: added.filter((line) => !removed.includes(line)), removed };
  }
  return { actions, finish };
}

test("however pushes, pulls and results interleave, no line is lost, repeated or revived", async (t) => {
  const { server, worker } = await startQueue(t);
  let runs = 0;
  await fc.assert(
    fc.asyncProperty(steps, async (steps) => {
      const { actions, finish } = await simulate(server, worker, `${runs++}.md`);
      for (const [name, device, n] of steps) await actions[name](device, n);
      const { content, kept, removed } = await finish();
      const lines = content.split(/(?<=\n)/);
      const wrong = kept.filter((line) => lines.filter((other) => other === line).length !== 1);
      wrong.push(...removed.filter((line) => lines.includes(line)));
      if (wrong.length > 0) throw new Error(`lost, repeated or revived:\n${wrong.join("")}in:\n${content}`);
    }),
    { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 40) },
  );

  const results = server.leaves().filter(({ action }) => action === "job_result");
  t.true(results.some(({ subject }) => subject.follow_up));
  t.true(results.some(({ actor, subject }) => actor.kind === "server" && subject.stored_sha256));
  t.true(results.some(({ actor, subject }) => actor.kind === "device" && subject.stored_sha256));
});
