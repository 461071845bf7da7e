import { type ClaimJobRequest, JobService } from "../../../gen/recall/v1/job_service_pb.js";
import { leaseJob, nextJobFor, releaseJob, retryJob, settleJob } from "../../notes/jobs.js";
import { SECOND_MS } from "../../platform/clock.js";
import { LEASE_SECONDS, MAX_LEASES } from "../../protocol/limits.js";
import { checkWellFormed, cutToBytes } from "../../protocol/names.js";
import { invalid } from "../../protocol/refusal.js";
import { readContent } from "../../store/contents.js";
import { countJobs, type JobRow, listJobs, type Side } from "../../store/jobs.js";
import type { Reader } from "../../store/sql.js";
import { sourceOf } from "../auth/access.js";
import type { Context } from "../context.js";
import { type Call, type Operation, operationsOf } from "../operation.js";
import { newestFirst, pageSize } from "./paging.js";

const MAX_WAIT_SECONDS = 30;
const USUALLY_LISTED = 200;
const MAX_REPORT_BYTES = 200;
const STATES = ["queued", "leased", "done", "failed"];

type Claim = Pick<ClaimJobRequest, "leaseSeconds" | "claudeCli">;

/** How the server's health words each kind of failed attempt. */
const FAILURES = {
  error: "a worker could not merge a job",
  unsound: "a worker's result would have harmed its note, and was not used",
  overtaken: "a file kept changing during its merge",
};

export function jobService({ store, clock, merges, wakeups }: Context): Operation[] {
  function reportToHealth(call: Call, { claudeCli }: Claim): void {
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
    const holder = holderOf(call);
    const claimable = () =>
      call.signal.aborted ? undefined : nextJobFor(store.db, holder, maxLeases, clock.now());
    return {
      ready: () => claimable() !== undefined,
      async claim() {
        // A worker may poll for other kinds of job only. It will never take a clash, so it does not count as present.
        if (maxLeases > 0) merges.lastAskedAt = clock.now();
        await merges.expireLeases();
        if (!claimable()) return undefined;
        return call.write((tx) => {
          const job = claimable();
          return job && toLeasedJob(tx, leaseJob(tx, job, holder, leaseSeconds * SECOND_MS));
        });
      },
    };
  }

  return operationsOf(JobService, {
    async *claimJobs(request, call) {
      if (request.maxLeases > MAX_LEASES) throw invalid(`max_leases is at most ${MAX_LEASES}`);
      const { ready, claim } = claimer(call, request, request.maxLeases || 1);
      if (call.signal.aborted) return;
      merges.openStreams++;
      // A generator whose reader has gone may never be resumed, so a `finally` might never run.
      call.signal.addEventListener("abort", () => merges.openStreams--, { once: true });

      yield* wakeups.follow(call, "jobs", ready, async () => {
        reportToHealth(call, request);
        return { job: await claim() };
      });
    },

    async claimJob(request, call) {
      if (request.waitSeconds > MAX_WAIT_SECONDS)
        throw invalid(`wait_seconds is at most ${MAX_WAIT_SECONDS}`);
      const takesMerges = request.kinds.includes("merge");
      const { ready, claim } = claimer(call, request, takesMerges ? Number.POSITIVE_INFINITY : 0);
      reportToHealth(call, request);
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
      await merges.expireLeases();
      const report = merge
        ? { content: merge.content, sourceEnv: sourceOf(call.caller, "") }
        : { error: error ?? "" };
      const { kind, job } = await call.write((tx) =>
        settleJob(tx, { jobId, leaseId, holder: holderOf(call) }, report),
      );
      if (kind === "accepted") merges.succeeded("worker");
      else if (kind !== "repeat") merges.failed(FAILURES[kind]);
      return { id: job.id, state: job.state, applied: job.applied, followUp: job.followUp };
    },

    async releaseJob({ jobId, leaseId }, call) {
      await call.write((tx) => releaseJob(tx, { jobId, leaseId, holder: holderOf(call) }));
      return {};
    },

    async listJobs({ state, ...request }) {
      if (state !== undefined && !STATES.includes(state))
        throw invalid(`state must be one of ${STATES.join(", ")}`);
      await merges.expireLeases();
      const { items, nextPageToken } = newestFirst(
        request,
        (page) => listJobs(store.db, state, page),
        ({ position }) => position,
        pageSize(request.pageSize, { usual: USUALLY_LISTED }),
      );
      return { jobs: items.map(toJob), nextPageToken, total: countJobs(store.db, state) };
    },

    async retryJob({ jobId }, call) {
      const job = await call.write((tx) => retryJob(tx, jobId));
      await merges.drain();
      return { job: toJob(job) };
    },
  });
}

const holderOf = ({ caller: { actor } }: Call) => ("id" in actor ? actor.id : "");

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
