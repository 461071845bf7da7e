import { RecallError } from "../../src/sdk/index.js";
import { handleJob } from "../../src/worker/handle-job.js";

/** The ways in which a model answers about a clash. */
const REPLIES = [
  [6, ({ first, second }) => ({ kind: "answered", text: first + second })],
  [1, ({ first }) => ({ kind: "answered", text: first })],
  [1, () => ({ kind: "answered", text: "CONTRADICTION" })],
  [1, () => ({ kind: "failed", why: "the model is rate limited" })],
];

/** What a worker of somebody's own might hand in, in place of a merge. */
const BAD_RESULTS = [
  () => "Sorry, I can't help with that.\n",
  () => "",
  ({ stored }) => stored.content,
  ({ incoming }) => incoming.content,
];

/** The real worker's handling of a job, with a model that the seed plays, and with its claims made a step apart. */
export async function createWorker({ server, random, say, count }) {
  const client = await server.enroll({ scope: "worker" });
  const model = { ask: async ({ data }) => random.weighted(REPLIES)(data) };
  const leases = [];

  /** Ends one of the jobs that it holds. That job's lease may have run out, or a restore may have undone it. */
  async function finish(handle) {
    if (leases.length === 0) return false;
    const [job] = leases.splice(random.below(leases.length), 1);
    try {
      await handle(job);
    } catch (error) {
      if (!(error instanceof RecallError && ["not_found", "lease_lost"].includes(error.reason))) throw error;
    }
  }

  async function settleJob(request) {
    const outcome = await client.jobs.settleJob(request);
    say(`job ${outcome.state}`, request.merge?.content);
    if (outcome.followUp) count("follow-up jobs");
    return outcome;
  }

  return {
    hasWork: () => leases.length > 0,
    die: () => leases.splice(0),

    async claim() {
      const { job } = await client.jobs.claimJob({ kinds: ["merge"], leaseSeconds: 120 });
      if (job) leases.push(job);
      return job !== undefined;
    },

    settle: () =>
      finish(async (job) => {
        const watched = { jobs: { ...client.jobs, settleJob } };
        const { applied, resolved } = await handleJob(job, { client: watched, model, clock: server.clock });
        if (applied && resolved > 0) count("clashes settled by the worker");
      }),

    settleBadly: () =>
      finish(async ({ id, leaseId, merge }) => {
        await settleJob({ jobId: id, leaseId, merge: { content: random.pick(BAD_RESULTS)(merge) } });
        count("bad worker results");
      }),
  };
}
