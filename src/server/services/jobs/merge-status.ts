import type { ClaudeCli } from "../../../../gen/recall/v1/job_service_pb.js";
import { type Clock, isoTime, SECOND_MS } from "../../../platform/clock.js";
import { MAX_BODY_BYTES } from "../../../protocol/limits.js";
import { enrolledWorker } from "../../../store/devices.js";
import { queueStatus } from "../../../store/jobs.js";
import type { Reader } from "../../../store/sql.js";

export const MAX_OPEN_JOBS = 1000;
/** Both sides together. A worker could not send back the merge of anything much larger. */
const MAX_JOB_BYTES = 0.8 * MAX_BODY_BYTES;
/** Workers that have not asked for a job for this long, and hold none, are no longer waited for. */
const SILENCE_MS = 120 * SECOND_MS;

export type MergeOutcome = "clean" | "clash" | "worker" | "failed";

/** What this process has seen of merges and workers. None of it outlives a restart. */
export class MergeStatus {
  readonly counts: Record<MergeOutcome, number> = { clean: 0, clash: 0, worker: 0, failed: 0 };
  lastMergeAt: string | undefined;
  lastError: { message: string; at: string } | undefined;
  lastClaim: { at: number; agent?: string; claudeCli?: Omit<ClaudeCli, "$typeName"> } | undefined;
  openStreams = 0;
  /** When a worker last asked for a merge. Workers get as long to return after a start as after a claim. */
  lastAskedAt: number;

  constructor(private readonly clock: Clock) {
    this.lastAskedAt = clock.now();
  }

  succeeded(outcome: Exclude<MergeOutcome, "failed">): void {
    this.counts[outcome]++;
    this.lastMergeAt = isoTime(this.clock.now());
    this.lastError = undefined;
  }

  /** Anyone can read `message` in the server's health, so it must name no project or file. */
  failed(message: string): void {
    this.counts.failed++;
    this.lastError = { message, at: isoTime(this.clock.now()) };
  }

  /** Whether a worker is enrolled, and can be expected to take a job. */
  hasActiveWorker(db: Reader): boolean {
    const worker = enrolledWorker(db);
    if (!worker) return false;
    const lastHeard = Math.max(this.lastAskedAt, Date.parse(worker.createdAt));
    return this.openStreams > 0 || this.clock.now() - lastHeard < SILENCE_MS || queueStatus(db).leased > 0;
  }

  /** Whether a stale push should wait for a worker, rather than be merged here and now. */
  shouldQueue(db: Reader, sides: string[]): boolean {
    const bytes = sides.reduce((sum, side) => sum + Buffer.byteLength(side), 0);
    return bytes <= MAX_JOB_BYTES && this.hasActiveWorker(db) && !isQueueFull(db);
  }
}

export function isQueueFull(db: Reader): boolean {
  const { queued, leased } = queueStatus(db);
  return queued + leased >= MAX_OPEN_JOBS;
}
