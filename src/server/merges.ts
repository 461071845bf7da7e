import type { ClaudeCli } from "../../gen/recall/v1/job_service_pb.js";
import { expireLeases, settleWithoutWorker } from "../notes/jobs.js";
import { type Clock, isoTime, SECOND_MS } from "../platform/clock.js";
import { newestWorker } from "../store/credentials.js";
import { expiredJobs, oldestOpenJob, queueStatus } from "../store/jobs.js";
import type { Reader } from "../store/sql.js";
import type { Store } from "../store/store.js";
import { SERVER } from "../store/transaction.js";

/** Workers that have not asked for a job for this long, and hold none, are no longer waited for. */
const SILENCE_MS = 120 * SECOND_MS;

type MergeOutcome = "clean" | "clash" | "worker" | "failed";

/**
 * What this process has seen of merges and workers, none of which outlives a restart, and the upkeep of the queue
 * that follows from it. Count a merge only once it is committed: a write may be run twice, or undone.
 */
export class Merges {
  readonly counts: Record<MergeOutcome, number> = { clean: 0, clash: 0, worker: 0, failed: 0 };
  lastMergeAt: string | undefined;
  lastError: { message: string; at: string } | undefined;
  lastClaim: { at: number; agent?: string; claudeCli?: Omit<ClaudeCli, "$typeName"> } | undefined;
  openStreams = 0;
  /** When a worker last asked for a job. It starts at now, which gives workers time to return after a restart. */
  lastAskedAt: number;

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
  ) {
    this.lastAskedAt = clock.now();
  }

  succeeded(outcome: Exclude<MergeOutcome, "failed">): void {
    this.counts[outcome]++;
    this.lastMergeAt = isoTime(this.clock.now());
    // Every error is a worker's, so a merge on the server does not show that it is over.
    if (outcome === "worker") this.lastError = undefined;
  }

  /** Anyone can read `what` in the server's health, so it must name no project or file. */
  failed(what: string, attempts = 1): void {
    this.counts.failed += attempts;
    this.lastError = { message: `${what}; see 'recall jobs list'`, at: isoTime(this.clock.now()) };
  }

  /** Whether a worker is enrolled, and can be expected to take a job. */
  readonly hasWorker = (db: Reader): boolean => {
    const worker = newestWorker(db, isoTime(this.clock.now()));
    if (!worker) return false;
    // Either way, since the clock may have been ahead then.
    const isRecent = (at: number) => Math.abs(this.clock.now() - at) < SILENCE_MS;
    const wasHeard = isRecent(this.lastAskedAt) || isRecent(Date.parse(worker.createdAt));
    return this.openStreams > 0 || wasHeard || queueStatus(db).leased > 0;
  };

  /** Counts each lease that has run out as a failed attempt. It writes nothing if there is none. */
  async expireLeases(): Promise<void> {
    if (expiredJobs(this.store.db, isoTime(this.clock.now())).length === 0) return;
    const expired = await this.store.write(SERVER, expireLeases);
    if (expired > 0) this.failed("a worker's lease ran out", expired);
  }

  /** While no worker can be expected, ends the open jobs, whatever their leases and delays. */
  async drain(): Promise<void> {
    const next = (db: Reader) => (this.hasWorker(db) ? undefined : oldestOpenJob(db));
    while (next(this.store.db)) {
      await this.store.write(SERVER, (tx) => {
        const job = next(tx);
        if (job) settleWithoutWorker(tx, job);
      });
    }
  }
}
