import { z } from "zod";
import { JobService } from "../../../gen/recall/v1/job_service_pb.js";
import { SyncService } from "../../../gen/recall/v1/sync_service_pb.js";
import { EMPTY_SHA256 } from "../../protocol/sha256.js";
import { count, flag, id, text, time } from "../leaf.js";
import type { JobFacts, Ledger } from "../ledger.js";
import { must } from "../violation.js";
import { action, file, OWNER, type Role, type Stamp, sha256 } from "./action.js";

const { method: sync } = SyncService;

const WRITERS: Role[] = [...OWNER, "sync"];

/** A push and a delete come from the same calls, and have the same keys. */
const change = {
  by: WRITERS,
  subject: {
    ...file,
    deleted: flag,
    stored_sha256: sha256,
    base_sha256: sha256.nullable(),
    merged: flag,
    merge_job: id.nullable(),
    /** A rename is a delete that names the new path, unless the note was deleted already, then a push that names the old. */
    renamed_from: id.optional(),
    renamed_to: id.optional(),
    /** The push added its text to the history, and left the file as it was. */
    history_only: z.literal(true).optional(),
    /** The agent session that the writer named. */
    session: id.optional(),
  },
  route: "POST /sync",
  rpcs: [sync.push, sync.batchPush],
};

export const NOTE_ACTIONS = {
  push: action({
    ...change,
    replay(ledger, push, stamp) {
      must(!push.deleted && !push.renamed_to, "a push cannot delete");
      if (push.history_only) {
        must(!(push.merged || push.merge_job || push.renamed_from), "a push for the history changes no file");
        return;
      }
      must(!(push.merged && push.merge_job), "a push cannot be both merged and queued");
      if (push.merge_job) {
        const before = ledger.project(push.project_key).files.get(push.file_path)?.sha256;
        const texts = before ? { before, after: push.stored_sha256 } : undefined;
        ledger.queueJob(push.merge_job, push, { texts });
      }
      ledger.setFile(push, stamp);
    },
  }),

  delete: action({
    ...change,
    replay(ledger, subject, stamp) {
      const { deleted, stored_sha256, merged, merge_job, renamed_to } = subject;
      must(
        deleted && stored_sha256 === EMPTY_SHA256 && !merged && !merge_job,
        "a delete stores and merges nothing",
      );
      must(!(subject.renamed_from || subject.history_only), "a delete brings no text");
      ledger.setFile(subject, stamp);
      if (renamed_to) ledger.moveJobs(subject, renamed_to);
      for (const job of ledger.openJobs(subject.project_key, subject.file_path)) ledger.end(ledger.jobs, job);
    },
  }),

  pull: action({
    by: WRITERS,
    subject: { project_key: id },
    route: "GET /sync",
    rpcs: [sync.pull, sync.watch],
  }),

  /** `version_id` is null when the file is deleted because it did not exist at the restored time. */
  restore: action({
    by: WRITERS,
    subject: {
      ...file,
      deleted: flag,
      stored_sha256: sha256,
      version_id: count.nullable(),
      session: id.optional(),
    },
    rpcs: [sync.restoreFile, sync.restoreProject],
    replay(ledger, subject, stamp) {
      must(subject.deleted === (subject.version_id === null), "a restore names a version unless it deletes");
      ledger.setFile(subject, stamp);
    },
  }),

  /** One note of an undo, under the undo's own `session`. It takes back the versions in `reverts`. */
  undo: action({
    by: WRITERS,
    subject: {
      ...file,
      deleted: flag,
      stored_sha256: sha256,
      session: id,
      reverts: z.array(count),
      /** Those versions had left nothing in the file, which stayed as it was. */
      history_only: z.literal(true).optional(),
    },
    rpcs: [sync.undoSession],
    replay(ledger, subject, stamp) {
      must(!subject.deleted || subject.stored_sha256 === EMPTY_SHA256, "an undo that deletes stores nothing");
      if (!subject.history_only) ledger.setFile(subject, stamp);
    },
  }),

  /** `remote` is a path, `host:path`, or `root commit SHA256`. */
  project_link: action({
    by: [...WRITERS, "host"],
    subject: { project_key: id, remote: id },
    rpcs: [sync.linkProject, sync.push, sync.batchPush, sync.pull, sync.watch],
    replay: (ledger, { project_key, remote }) => ledger.project(project_key).remotes.add(remote),
  }),

  /** A carry from a project to itself ends an earlier one. */
  project_carry: action({ by: WRITERS, subject: { from: id, to: id }, rpcs: [sync.linkProject] }),
};

const { method: jobs } = JobService;

const kind = z.enum(["merge", "evaluate"]);
/** An evaluation has no file. Version 1 writes null for that in some leaves and "" in others. */
const anyFile = { project_key: text.nullable(), file_path: text.nullable() };

function jobOf(
  ledger: Ledger,
  subject: { job_id: string; kind?: string; project_key: string | null; file_path: string | null },
): JobFacts {
  const { job_id, kind, project_key, file_path } = subject;
  const job = ledger.jobs.get(job_id);
  must(job, `${job_id} ${ledger.ended.has(job_id) ? "is already done" : "was never queued"}`);
  must(
    job.projectKey === (project_key ?? "") &&
      job.filePath === (file_path ?? "") &&
      job.kind === (kind ?? job.kind),
    `${job_id} was queued for something else`,
  );
  return job;
}

/** The server may end any open job's attempt; a worker only its own. */
function endAttempt(job: JobFacts, state: JobFacts["state"], { actor }: Stamp): void {
  must(job.state !== "failed", "the job has already failed");
  must(!("id" in actor) || actor.id === job.holder, "the worker does not hold the job's lease");
  job.state = state;
  job.holder = undefined;
}

export const JOB_ACTIONS = {
  job_claim: action({
    by: ["worker", "server"],
    subject: { job_id: id, kind, attempt: count, lease_expires_at: time, ...anyFile },
    route: "POST /v1/jobs/claim",
    rpcs: [jobs.claimJob, jobs.claimJobs],
    replay(ledger, claim, { actor }) {
      const job = jobOf(ledger, claim);
      const holder = ledger.devices.get(job.holder ?? "") ?? ledger.tokens.get(job.holder ?? "");
      must(job.state !== "failed", "the job has failed, and was not retried");
      must(!holder || holder.revoked, `${job.holder} still holds the job`);
      must(claim.attempt === job.attempt + 1, `attempt ${claim.attempt} follows attempt ${job.attempt}`);
      job.state = "leased";
      job.attempt = claim.attempt;
      job.holder = "id" in actor ? actor.id : undefined;
    },
  }),

  job_result: action({
    by: ["worker", "server"],
    subject: {
      job_id: id,
      project_key: text,
      file_path: text,
      state: z.enum(["queued", "leased", "done", "failed"]),
      stored_sha256: sha256.nullable(),
      follow_up: id.nullable(),
    },
    route: "POST /v1/jobs/{job_id}/result",
    rpcs: [jobs.settleJob],
    replay(ledger, result, stamp) {
      const { state, stored_sha256, follow_up } = result;
      const job = jobOf(ledger, result);
      must(state !== "leased", "a result ends the lease");
      endAttempt(job, state, stamp);
      if (stored_sha256 || follow_up) {
        must(state === "done" && job.kind === "merge", "only a finished merge has a file or a follow-up");
        must(!(stored_sha256 && follow_up), "a result that was written needs no follow-up");
      }
      if (state === "done") ledger.end(ledger.jobs, result.job_id);
      if (stored_sha256) ledger.setFile({ ...result, stored_sha256 }, stamp);
      if (follow_up) ledger.queueJob(follow_up, result);
    },
  }),

  /** The holder handed the job back; its attempt is not counted. */
  job_release: action({
    by: ["worker"],
    subject: { job_id: id, ...file },
    rpcs: [jobs.releaseJob],
    replay(ledger, subject, stamp) {
      const job = jobOf(ledger, subject);
      endAttempt(job, "queued", stamp);
      job.attempt--;
    },
  }),

  job_retry: action({
    by: OWNER,
    subject: { job_id: id, kind, ...anyFile },
    route: "POST /v1/jobs/{job_id}/retry",
    rpcs: [jobs.retryJob],
    replay(ledger, subject) {
      const job = jobOf(ledger, subject);
      must(job.state === "failed", `only a failed job can be retried, and this one is ${job.state}`);
      job.state = "queued";
      job.attempt = 0;
      job.texts = undefined;
    },
  }),

  /** Recall writes none of these, but an imported log may hold them. */
  evaluate: action({
    by: [...OWNER, "server"],
    subject: { evaluation_id: id, job_id: id, projects: z.array(text), contradictions: flag },
    route: "POST /v1/evaluations",
    asks: (body) => ({
      projects: Array.isArray(body.projects) ? [...new Set(body.projects)] : [],
      contradictions: body.contradictions ?? false,
    }),
    replay: (ledger, { job_id }) =>
      ledger.queueJob(job_id, { project_key: "", file_path: "" }, { kind: "evaluate" }),
  }),
};
