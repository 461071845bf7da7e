import { type MergeResult, merge } from "../../../merge/index.js";
import { isoTime } from "../../../platform/clock.js";
import { hashed, readContent } from "../../../store/contents.js";
import { enrolledWorker } from "../../../store/devices.js";
import { type FileRef, findLiveFile } from "../../../store/files.js";
import { expiredJobs, findJob, findOpenJob, type JobRow, openJobs } from "../../../store/jobs.js";
import { SERVER, type Transaction } from "../../../store/transaction.js";
import type { Context } from "../../context.js";
import { endAttempt, failAttempt, leaseJob, writeResult } from "./transitions.js";

/** Settles the file's open job with the built-in merge, if it has one. Its worker's late result is then a repeat. */
export function settleOpenJob(context: Pick<Context, "merges">, tx: Transaction, ref: FileRef): boolean {
  const job = findOpenJob(tx, ref);
  if (job) settle(context, tx, job);
  return job !== undefined;
}

/** The built-in merge of a job's two sides. */
export function mergeJob(tx: Transaction, { baseSha256, stored, incoming }: JobRow): MergeResult {
  return merge({
    base: baseSha256 && readContent(tx, baseSha256),
    stored: readContent(tx, stored.sha256),
    incoming: readContent(tx, incoming.sha256),
  });
}

function settle({ merges }: Pick<Context, "merges">, tx: Transaction, job: JobRow): void {
  const file = findLiveFile(tx, job);
  if (!file) {
    endAttempt(tx, job, { state: "done" }, SERVER);
    return;
  }
  const incoming = readContent(tx, job.incoming.sha256);
  const first = mergeJob(tx, job);
  // What would be a follow-up for a worker is done here at once.
  const last =
    file.sha256 === job.incoming.sha256
      ? first
      : merge({ base: incoming, stored: first.content, incoming: readContent(tx, file.sha256) });
  writeResult(tx, job, hashed(last.content), file.sourceEnv, SERVER);
  merges.succeeded(first.clashes + last.clashes > 0 ? "clash" : "clean");
}

/** Counts each lease that has run out as a failed attempt. It writes nothing if there is none. */
export async function expireLeases({ store, clock, merges }: Context): Promise<void> {
  if (expiredJobs(store.db, isoTime(clock.now())).length === 0) return;
  const ended = await store.write(SERVER, (tx) =>
    expiredJobs(tx, isoTime(tx.now)).map((job) =>
      failAttempt(tx, { ...job, leaseId: undefined }, "the lease ran out before a result came"),
    ),
  );
  if (ended.length > 0) merges.failed("a worker's lease ran out; see 'recall jobs list'");
}

/**
 * Finishes the jobs that no worker will, whatever their leases and delays, so that no displaced edit stays out of
 * sight. With merging off and no worker left, it fails them instead, which keeps their input for a retry.
 */
export async function drainQueue(context: Context): Promise<void> {
  const { store, merges, config } = context;
  const abandoned = () =>
    config.mergeEnabled ? !merges.hasActiveWorker(store.db) : !enrolledWorker(store.db);
  if (!abandoned()) return;

  for (const { id } of openJobs(store.db)) {
    await store.write(SERVER, (tx) => {
      const job = findJob(tx, id);
      if ((job?.state !== "queued" && job?.state !== "leased") || !abandoned()) return;
      if (config.mergeEnabled) return settle(context, tx, leaseJob(tx, job, { ms: 0 }));

      const error = "no worker is left, and merging is off";
      endAttempt(tx, job, { state: "failed", leaseId: undefined, error });
      merges.failed(error);
    });
  }
}
