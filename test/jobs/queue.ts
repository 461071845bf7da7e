import { merge } from "../../src/merge/index.js";
import { MINUTE_MS } from "../../src/platform/clock.js";
import { sha256 } from "../../src/sdk/index.js";
import { noteOf } from "../support/notes.js";
import { startServer } from "../support/server.js";

const noteSaying = (line) => `# Tests\n${line}\n\nDeploy on Fridays.\n`;

const SIDES = {
  base: noteSaying("Run them on CI."),
  stored: noteSaying("Run them on Linux."),
  incoming: noteSaying("Run them on macOS."),
};
const answer = "Run them on Linux and macOS.";

/** Two edits that clash, the note once they are merged, and the note once an answer has replaced the clash. */
export const TEXTS = { ...SIDES, flagged: merge(SIDES).content, answer, merged: noteSaying(answer) };

/** A server with one worker enrolled, whose calls the test makes itself. */
export async function startQueue(t, options) {
  const server = await startServer(t, options);
  return { server, worker: await server.enroll({ scope: "worker" }) };
}

/** Makes a stale push. The result is the note, with the `id` of the job that this queued, if any. */
export async function queueJob(server, filePath = "note.md", { base, stored, incoming } = TEXTS) {
  const note = noteOf(server.root, filePath);
  await note.push(base);
  await note.push(stored, sha256(base), { sourceEnv: "laptop" });
  const answer = await note.push(incoming, sha256(base), { sourceEnv: "cloud" });
  async function append(line) {
    const text = await note.read();
    return note.push(text + line, sha256(text));
  }
  return { ...note, append, id: answer.mergeJob, answer };
}

export async function claim(worker, request = {}) {
  return (await worker.jobs.claimJob({ kinds: ["merge"], ...request })).job;
}

export const leaseOf = (job) => ({ jobId: job.id, leaseId: job.leaseId });
export const settle = (worker, job, content) =>
  worker.jobs.settleJob({ ...leaseOf(job), merge: { content } });
export const fail = (worker, job, error = "it broke") => worker.jobs.settleJob({ ...leaseOf(job), error });

export async function jobOf(server, id) {
  return (await server.root.jobs.listJobs({})).jobs.find((job) => job.id === id);
}

export const RETRY_DELAYS_MS = [1, 5, 30].map((minutes) => minutes * MINUTE_MS);

/** Lets time pass with a worker that is never silent, and yet takes no job. */
export async function passTime(server, ms) {
  server.context.merges.lastAskedAt = server.clock.now() + ms;
  await server.advance(ms);
}

/** Fails each attempt at the one job that is queued. */
export async function failForGood(server, worker, error = "it broke") {
  for (const delay of RETRY_DELAYS_MS) {
    await fail(worker, await claim(worker), error);
    await passTime(server, delay);
  }
  return fail(worker, await claim(worker), error);
}

/** The leaves about jobs, as "action by actor". */
export function jobLeaves(server) {
  return server
    .leaves()
    .filter(({ action }) => action.startsWith("job_"))
    .map(({ action, actor }) => `${action} by ${actor.name ?? actor.kind}`);
}

export const mergeHealth = async (server) => (await server.root.status.getHealth({})).merge;
