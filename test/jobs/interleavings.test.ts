import test from "ava";
import fc from "fast-check";
import { MINUTE_MS } from "../../src/platform/clock.js";
import { sha256 } from "../../src/sdk/index.js";
import { handleJob } from "../../src/worker/handle-job.js";
import { noteOf } from "../support/notes.js";
import { claim, fail, leaseOf, passTime, startQueue } from "./queue.js";

const DEVICES = 3;
const FIRST = "# Notes\n";
/** It keeps both texts, which resolves any clash. */
const model = { ask: async ({ data }) => ({ kind: "answered", text: data.first + data.second }) };

const WEIGHTS = {
  add: 6,
  reword: 3,
  remove: 2,
  pull: 4,
  claim: 4,
  finish: 4,
  fail: 1,
  release: 1,
  wait: 1,
  retry: 1,
};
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
  const [added, removed, reworded, held] = [[], [], [], []];
  const isOwnLine = (line) => added.includes(line);
  function newLine() {
    // With no word in common, no line can be taken for an edit of another.
    added.push(`${sha256(`${added.length}`).slice(0, 8)}\n`);
    return added.at(-1);
  }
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
    add: (device, n) => edit(device, (lines) => lines.splice(1 + (n % lines.length), 0, newLine())),
    // Two devices that reword the same line make a clash.
    async reword(device) {
      await actions.pull(device);
      disks[(device + 1) % DEVICES] = disks[device];
      for (const writer of [device, (device + 1) % DEVICES]) {
        await edit(writer, (lines) => {
          const at = lines.findLastIndex(isOwnLine);
          if (at >= 0) reworded.push(...lines.splice(at, 1, newLine()));
        });
      }
    },
    remove: (device, n) =>
      edit(device, (lines) => {
        if (isOwnLine(lines[n % lines.length])) removed.push(...lines.splice(n % lines.length, 1));
      }),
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

  /** Throws unless the note holds, once, every line that nobody took out, and none that was removed. */
  async function check() {
    const content = await note.read();
    const count = (line) => content.split(line).length - 1;
    const kept = added.filter((line) => !removed.includes(line) && !reworded.includes(line));
    const wrong = [...kept.filter((line) => count(line) !== 1), ...removed.filter((line) => count(line) > 0)];
    if (wrong.length > 0) throw new Error(`lost, repeated or revived:\n${wrong.join("")}in:\n${content}`);
  }

  /** Ends the note's open jobs, so that the next run claims only its own. */
  const end = () => note.remove();
  await actions.add(0, 0);
  disks.fill(disks[0]);
  return { actions, check, end };
}

test("however pushes, pulls and results interleave, no line is ever missing, repeated or revived", async (t) => {
  const { server, worker } = await startQueue(t);
  let runs = 0;
  await fc.assert(
    fc.asyncProperty(steps, async (steps) => {
      const { actions, check, end } = await simulate(server, worker, `${runs++}.md`);
      for (const [name, device, n] of steps) {
        await actions[name](device, n);
        await check();
      }
      await end();
    }),
    { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 40) },
  );

  const results = server.leaves().filter(({ action }) => action === "job_result");
  t.true(results.some(({ subject }) => subject.follow_up));
  t.true(results.some(({ actor, subject }) => actor.kind === "server" && subject.state === "done"));
  t.true(results.some(({ actor, subject }) => actor.kind === "device" && subject.stored_sha256));
});
