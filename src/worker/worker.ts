import { isoTime, sleep } from "../platform/clock.js";
import { VERSION } from "../protocol/version.js";
import { backoffMs } from "../sdk/backoff.js";
import {
  createRecallClient,
  type ErrorReason,
  type LeasedJob,
  type RecallClient,
  RecallError,
} from "../sdk/index.js";
import type { WorkerOptions } from "./config.js";
import { enroll, identityPath } from "./enroll.js";
import { handleJob } from "./handle-job.js";

const AGENT = `recall-worker/${VERSION} (${process.platform}-${process.arch})`;

/** Refusals that no retry will change. */
const FINAL: Partial<Record<ErrorReason, string>> = {
  device_revoked: "this worker was revoked",
  unknown_device: "the server does not know this worker",
  forbidden: "this device does not have the worker scope",
};

/**
 * Enrolls if it has to, then merges jobs until `signal` aborts, through any outage of the server. It resolves once
 * each job that it holds is settled or handed back, and throws if the server will never accept it again.
 */
export async function runWorker(options: WorkerOptions): Promise<void> {
  const { url, allowCleartext } = options.config;
  // Enrolling, claiming and delivering each retry in their own way, so the SDK must not.
  const connection = { url, allowCleartext, agent: AGENT, clock: options.clock, retries: 0 };

  const anonymous = createRecallClient(connection);
  const credential = await enroll(anonymous, AGENT, options).finally(anonymous.close);
  if (!credential) return;

  const client = createRecallClient({ ...connection, credential });
  const refused = new AbortController();
  const signal = AbortSignal.any([options.signal, refused.signal]);
  const held = new Set<Promise<void>>();
  try {
    for await (const job of claimJobs(client, options)) {
      const work = handleAndLog(job, client, { ...options, signal }).finally(() => held.delete(work));
      held.add(work);
    }
  } finally {
    refused.abort();
    await Promise.all(held);
    client.close();
  }
}

async function handleAndLog(job: LeasedJob, client: RecallClient, options: WorkerOptions): Promise<void> {
  const { config, log } = options;
  try {
    const { kind, ...details } = await handleJob(job, { ...options, client, timeoutMs: config.timeoutMs });
    const level = kind === "failed" ? "warn" : "info";
    log[level]({ job: job.id, attempt: job.attempt, ...details }, `job ${kind}`);
  } catch (error) {
    log.error({ job: job.id, error: String(error) }, "job not settled; it returns when its lease runs out");
  }
}

/** Every job that the server leases to this worker, over as many streams as it takes. */
async function* claimJobs(client: RecallClient, options: WorkerOptions): AsyncGenerator<LeasedJob> {
  const { config, model, clock, log, signal } = options;
  const { maxLeases, leaseSeconds } = config;
  let report: { claudeCli: object; until: number } | undefined;

  for (let failures = 0; !signal.aborted; ) {
    if (!report || clock.now() >= report.until) {
      const status = await model.status(signal);
      if (signal.aborted) return;
      if (status.error) log.warn(`clashes will stay flagged: ${status.error}`);
      const claudeCli = { ...status, checkedAt: isoTime(clock.now()) };
      report = { claudeCli, until: clock.now() + config.statusIntervalMs };
    }

    const stream = new AbortController();
    try {
      const request = { maxLeases, leaseSeconds, claudeCli: report.claudeCli };
      let messages = 0;
      for await (const { job } of client.jobs.claimJobs(request, {
        signal: AbortSignal.any([signal, stream.signal]),
      })) {
        if (messages++ === 0) log.info({ url: config.url }, "waiting for jobs");
        // Not on the first message, or a stream that always breaks after it would never back off.
        else failures = 0;
        if (job) yield job;
        // The model's status is sent only when a stream opens. A heartbeat shows that this one is idle, so reopen it now.
        else if (messages > 1 && clock.now() >= report.until) break;
      }
      if (clock.now() < report.until) await sleep(clock, backoffMs(failures++), signal);
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof RecallError)) throw error;
      const final = FINAL[error.reason];
      if (final) {
        const remedy = `to enroll it again, delete ${identityPath(config.dir)}`;
        throw new Error(`${final}, so it has stopped; ${remedy}`, { cause: error });
      }
      const waitMs = backoffMs(failures++, error);
      log.warn({ reason: error.reason, waitMs }, error.message);
      await sleep(clock, waitMs, signal);
    } finally {
      stream.abort();
    }
  }
}
