import { type ClaimJobRequest, JobService } from "../../../../gen/recall/v1/job_service_pb.js";
import { isoTime, SECOND_MS } from "../../../platform/clock.js";
import { LEASE_SECONDS, MAX_LEASES } from "../../../protocol/limits.js";
import { checkWellFormed } from "../../../protocol/names.js";
import { invalid, Refusal } from "../../../protocol/refusal.js";
import { hashed, readContent } from "../../../store/contents.js";
import { countLeases, dueJob, findJob, type JobRow, listJobs, type Side } from "../../../store/jobs.js";
import type { Reader } from "../../../store/sql.js";
import type { Transaction } from "../../../store/transaction.js";
import { sourceOf } from "../../auth/caller.js";
import type { Context } from "../../context.js";
import { type Call, type Operation, operationsOf } from "../../operation.js";
import { isQueueFull } from "./merge-status.js";
import { drainQueue, expireLeases, mergeJob, settleOpenJob } from "./server-merge.js";
import { applyResult, cutToBytes, failAttempt, leaseJob, releaseJob, retryJob } from "./transitions.js";

const MAX_WAIT_SECONDS = 30;
const MAX_LISTED = 200;
const MAX_REPORT_BYTES = 200;
const STATES = ["queued", "leased", "done", "failed"];

type Claim = Pick<ClaimJobRequest, "leaseSeconds" | "claudeCli">;

export function jobService(context: Context): Operation[] {
  const { store, clock, merges, wakeups } = context;

  function heardFrom(call: Call, { claudeCli }: Claim): void {
    const cut = (text: string | undefined) => text && cutToBytes(text, MAX_REPORT_BYTES);
    merges.lastClaim = {
      at: clock.now(),
      agent: cut(call.header("user-agent")),
      claudeCli: claudeCli
        ? { ...claudeCli, checkedAt: cut(claudeCli.checkedAt), error: cut(claudeCli.error) }
        : merges.lastClaim?.claudeCli,
    };
  }

  function claimer(call: Call, { leaseSeconds = LEASE_SECONDS.usual }: Claim, maxLeases: number) {
    const { min, max } = LEASE_SECONDS;
    if (leaseSeconds < min || leaseSeconds > max) throw invalid(`lease_seconds must be ${min} to ${max}`);
    const holder = call.caller.device?.id ?? "";
    const claimable = () => {
      const job = dueJob(store.db, isoTime(clock.now()));
      return job && !call.signal.aborted && countLeases(store.db, holder) < maxLeases ? job : undefined;
    };
    return {
      ready: () => claimable() !== undefined,
      async claim() {
        // A worker that polls but takes no merges is not one to wait for.
        if (maxLeases > 0) merges.lastAskedAt = clock.now();
        await expireLeases(context);
        if (!claimable()) return undefined;
        return call.write((tx) => {
          const job = claimable();
          return job && toLeasedJob(tx, leaseJob(tx, job, { holder, ms: leaseSeconds * SECOND_MS }));
        });
      },
    };
  }

  function reportError(tx: Transaction, job: JobRow, error: string): JobRow {
    merges.failed("a worker could not merge a job; see 'recall jobs list'");
    return failAttempt(tx, job, error);
  }

  function reportMerge(tx: Transaction, call: Call, job: JobRow, content: string): JobRow {
    // Two edits can empty a file between them. Short of that, an empty merge is a worker's fault.
    if (isBlank(content) && !isBlank(mergeJob(tx, job).content)) {
      return reportError(tx, job, "the merge was empty, though its versions were not");
    }
    const settled = applyResult(tx, job, hashed(content), sourceOf(call.caller, ""));
    if (settled.state === "failed")
      merges.failed("a file kept changing during its merge; see 'recall jobs list'");
    else merges.succeeded("worker");
    return settled;
  }

  return operationsOf(JobService, {
    async *claimJobs(request, call) {
      if (request.maxLeases > MAX_LEASES) throw invalid(`max_leases is at most ${MAX_LEASES}`);
      const { ready, claim } = claimer(call, request, request.maxLeases || 1);
      if (call.signal.aborted) return;
      merges.openStreams++;
      // Not in a `finally`: a generator whose reader has gone may never be resumed.
      call.signal.addEventListener("abort", () => merges.openStreams--, { once: true });

      yield* wakeups.follow(call, "jobs", ready, async () => {
        heardFrom(call, request);
        return { job: await claim() };
      });
    },

    async claimJob(request, call) {
      if (request.waitSeconds > MAX_WAIT_SECONDS)
        throw invalid(`wait_seconds is at most ${MAX_WAIT_SECONDS}`);
      const takesMerges = request.kinds.includes("merge");
      const { ready, claim } = claimer(call, request, takesMerges ? Number.POSITIVE_INFINITY : 0);
      heardFrom(call, request);
      const deadline = clock.now() + request.waitSeconds * SECOND_MS;
      let job = await claim();
      // Another worker may win the job that woke this one.
      for (let woken = true; !job && woken; job = await claim()) {
        await wakeups.until(
          call,
          "jobs",
          Math.min(deadline - clock.now(), MAX_WAIT_SECONDS * SECOND_MS),
          ready,
        );
        woken = ready();
      }
      return { job };
    },

    async settleJob({ jobId, leaseId, merge, error }, call) {
      if ((merge === undefined) === (error === undefined))
        throw invalid("give exactly one of merge and error");
      checkWellFormed("content", merge?.content ?? "");
      await expireLeases(context);
      const { id, state, applied, followUp } = await call.write((tx) => {
        const job = jobUnderLease(tx, call, jobId, leaseId);
        if (job.state !== "leased") return job;
        return merge ? reportMerge(tx, call, job, merge.content) : reportError(tx, job, error ?? "");
      });
      return { id, state, applied, followUp };
    },

    async releaseJob({ jobId, leaseId }, call) {
      await call.write((tx) => {
        const job = jobUnderLease(tx, call, jobId, leaseId);
        if (job.state === "leased") releaseJob(tx, job);
      });
      return {};
    },

    async listJobs({ state }) {
      if (state !== undefined && !STATES.includes(state))
        throw invalid(`state must be one of ${STATES.join(", ")}`);
      await expireLeases(context);
      return { jobs: listJobs(store.db, state, MAX_LISTED).map(toJob) };
    },

    async retryJob({ jobId }, call) {
      const job = await call.write((tx) => {
        const job = requireJob(tx, jobId);
        if (job.state !== "failed") {
          throw new Refusal(
            "job_not_failed",
            `only a failed job can be retried, and this one is ${job.state}`,
          );
        }
        settleOpenJob(context, tx, job);
        if (isQueueFull(tx)) throw new Refusal("overloaded", "the queue is full; retry once it has shrunk");
        return retryJob(tx, job);
      });
      await drainQueue(context);
      return { job: toJob(job) };
    },
  });
}

const isBlank = (text: string) => text.trim() === "";

function requireJob(db: Reader, id: string): JobRow {
  const job = findJob(db, id);
  if (!job)
    throw new Refusal("not_found", "there is no such job; 'recall jobs list' shows those that there are");
  return job;
}

/** The job, if the caller holds it under this lease, or if this lease has already ended it. */
function jobUnderLease(tx: Transaction, call: Call, id: string, leaseId: string): JobRow {
  const job = requireJob(tx, id);
  const held = job.holder === call.caller.device?.id && (job.leaseExpiresAt ?? "") > isoTime(tx.now);
  if (job.leaseId !== leaseId || (job.state === "leased" && !held)) {
    throw new Refusal("lease_lost", "this lease has run out or is not the job's current one; claim again");
  }
  return job;
}

function toJob({ id, state, projectKey, filePath, attempt, createdAt, updatedAt, error, followUp }: JobRow) {
  return { id, kind: "merge", state, projectKey, filePath, attempt, createdAt, updatedAt, error, followUp };
}

function toLeasedJob(db: Reader, job: JobRow) {
  const { id, leaseId, leaseExpiresAt, attempt, projectKey, filePath, baseSha256 } = job;
  const withContent = (side: Side) => ({ ...side, content: readContent(db, side.sha256) });
  const [stored, incoming] = [withContent(job.stored), withContent(job.incoming)];
  const base = baseSha256 && readContent(db, baseSha256);
  return {
    id,
    kind: "merge",
    leaseId,
    leaseExpiresAt,
    attempt,
    merge: { projectKey, filePath, stored, incoming, base },
  };
}
