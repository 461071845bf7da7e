import { type Clock, SECOND_MS, sleep, systemClock } from "../platform/clock.js";
import { type LeasedJob, type RecallClient, RecallError } from "../sdk/index.js";
import { isPassing } from "../sdk/recall-error.js";
import type { Model } from "./claude.js";
import { reconcile } from "./reconcile.js";

export const DEFAULT_TIMEOUT_MS = 45_000;

/** Between tries at delivering a result. It is short, so that a brief outage does not use up the lease. */
const REDELIVERY_MS = 2 * SECOND_MS;

export interface JobOptions {
  client: Pick<RecallClient, "jobs">;
  model: Model;
  /** For all of a job's questions to the model together. */
  timeoutMs?: number;
  clock?: Clock;
  /** Aborting it hands back a job that still waits for the model. */
  signal?: AbortSignal;
}

export type JobOutcome =
  | { kind: "settled"; state: string; applied: boolean; resolved: number; flagged: string[] }
  /** The model gave no answer. The server counts a failed attempt, and offers the job again later. */
  | { kind: "failed"; state: string; why: string }
  | { kind: "released" }
  /** The lease ran out first, so the job is someone else's and nothing was changed. */
  | { kind: "lost" };

/** Merges a leased job and reports the result. If it throws, the lease runs out and the job is tried again. */
export async function handleJob(job: LeasedJob, options: JobOptions): Promise<JobOutcome> {
  const { client, signal } = options;
  try {
    const outcome = await mergeInTime(job, options);
    if (outcome.kind === "merged") {
      const { content, resolved, flagged } = outcome;
      const { state, applied } = await deliver(job, { merge: { content } }, options);
      return { kind: "settled", state, applied, resolved, flagged };
    }
    if (signal?.aborted) {
      await client.jobs.releaseJob({ jobId: job.id, leaseId: job.leaseId });
      return { kind: "released" };
    }
    const { state } = await deliver(job, { error: outcome.why }, options);
    return { ...outcome, state };
  } catch (error) {
    if (error instanceof RecallError && error.reason === "lease_lost") return { kind: "lost" };
    throw error;
  }
}

/** Keeps trying for as long as the server is away and the lease lasts. A worker that is stopping tries once more. */
async function deliver(
  { id: jobId, leaseId, leaseExpiresAt }: LeasedJob,
  report: { merge: { content: string } } | { error: string },
  { client, clock = systemClock, signal }: JobOptions,
) {
  for (;;) {
    try {
      return await client.jobs.settleJob({ jobId, leaseId, ...report });
    } catch (error) {
      if (!isPassing(error) || signal?.aborted || clock.now() >= Date.parse(leaseExpiresAt)) throw error;
      await sleep(clock, REDELIVERY_MS, signal);
    }
  }
}

async function mergeInTime({ merge }: LeasedJob, options: JobOptions) {
  const { model, timeoutMs = DEFAULT_TIMEOUT_MS, clock = systemClock, signal } = options;
  if (!merge?.stored || !merge.incoming) throw new Error("the job is not a merge; update this worker");
  const input = { base: merge.base, stored: merge.stored.content, incoming: merge.incoming.content };

  const deadline = new AbortController();
  const cancel = clock.after(timeoutMs, () => deadline.abort());
  try {
    return await reconcile(
      input,
      model,
      signal ? AbortSignal.any([signal, deadline.signal]) : deadline.signal,
    );
  } finally {
    cancel();
  }
}
