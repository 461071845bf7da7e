import { type Clock, systemClock } from "../platform/clock.js";
import { type LeasedJob, type RecallClient, RecallError } from "../sdk/index.js";
import type { Model } from "./model.js";
import { reconcile } from "./reconcile.js";

export const DEFAULT_TIMEOUT_MS = 45_000;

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
  | { kind: "released" }
  /** The lease ran out first, so the job is someone else's and nothing was changed. */
  | { kind: "lost" };

/** Merges a leased job and reports the result. If it throws, the lease runs out and the job is tried again. */
export async function handleJob(job: LeasedJob, options: JobOptions): Promise<JobOutcome> {
  const { client, signal } = options;
  const lease = { jobId: job.id, leaseId: job.leaseId };
  try {
    const { content, resolved, flagged } = await mergeInTime(job, options);
    if (signal?.aborted && flagged.length > 0) {
      await client.jobs.releaseJob(lease);
      return { kind: "released" };
    }
    const { state, applied } = await client.jobs.settleJob({ ...lease, merge: { content } });
    return { kind: "settled", state, applied, resolved, flagged };
  } catch (error) {
    if (error instanceof RecallError && error.reason === "lease_lost") return { kind: "lost" };
    throw error;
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
