import { sha256 } from "../../src/sdk/index.js";
import { noteOf } from "../support/notes.js";
import { startServer } from "../support/server.js";

/** Two edits that merge cleanly. */
export const TEXTS = {
  base: "base\n",
  stored: "laptop\nbase\n",
  incoming: "base\ncloud\n",
  merged: "laptop\nbase\ncloud\n",
};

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
  return { ...note, id: answer.mergeJob, answer };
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
