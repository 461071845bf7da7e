import type { Change } from "../../gen/recall/v1/sync_service_pb.js";
import { merge } from "../merge/index.js";
import { newId } from "../protocol/ids.js";
import { MAX_PUSH_ID_BYTES } from "../protocol/limits.js";
import { checkFilePath, checkText, checkWellFormed } from "../protocol/names.js";
import { invalid, Refusal } from "../protocol/refusal.js";
import { EMPTY_SHA256, parseSha256, sha256 } from "../protocol/sha256.js";
import { type Content, hashed, readContent, refuseForgotten } from "../store/contents.js";
import {
  deleteFile,
  type FileRow,
  findFile,
  findLiveFile,
  findPush,
  insertPush,
  type PushAnswer,
  writeFile,
} from "../store/files.js";
import { insertJob, openJobsOf, sideOf, updateJob } from "../store/jobs.js";
import type { Reader } from "../store/sql.js";
import type { Transaction } from "../store/transaction.js";
import { addVersion, type FileRef, isVersionOf } from "../store/versions.js";
import { closeSettledJobs, hasRoomForJob } from "./jobs.js";

/** A change that has been checked. */
export interface Push extends FileRef {
  /** Missing for a delete. */
  text?: Content;
  base?: string;
  sourceEnv: string;
  pushId: string;
  refuseStale: boolean;
}

export function parseChange(projectKey: string, sourceEnv: string, change: Omit<Change, "$typeName">): Push {
  const { filePath, content, deleted, baseSha256, pushId, refuseStale } = change;
  checkFilePath(filePath);
  checkText("push_id", pushId, MAX_PUSH_ID_BYTES);
  const base = baseSha256 === undefined ? undefined : parseSha256("base_sha256", baseSha256);
  const push: Push = { projectKey, filePath, base, sourceEnv, pushId, refuseStale, text: undefined };
  if (deleted) return push;

  if (content === undefined)
    throw invalid('content is required unless deleted is true; send "" for an empty file');
  checkWellFormed("content", content);
  push.text = hashed(content);
  return push;
}

/** What the server's settings and workers make of a stale write. */
export interface MergePolicy {
  /** If false, a stale write replaces the file, whose text stays in the history. */
  merges: boolean;
  /** Whether a worker can be expected to take a job. It is asked only once a merge has made a clash. */
  hasWorker(db: Reader): boolean;
}

export interface ChangeOutcome {
  answer: PushAnswer;
  /** Set if a merge was made just now, and not for a repeat that gets its first answer. */
  merge?: "clean" | "clash";
}

/** Applies a push once: its id, if it has one, gets the first answer ever after. */
export function applyChange(tx: Transaction, push: Push, policy: MergePolicy): ChangeOutcome {
  const apply = () =>
    push.text ? applyWrite(tx, push, push.text, policy) : { answer: applyDelete(tx, push) };
  if (push.pushId === "") return apply();

  const fingerprint = sha256(`${push.text?.sha256 ?? "delete"} ${push.filePath}`).slice(0, 32);
  const earlier = findPush(tx, push.projectKey, push.pushId);
  if (earlier?.fingerprint === fingerprint) return { answer: earlier.answer };
  if (earlier)
    throw new Refusal("push_id_reused", "this push_id was used for a different change; make a new one");

  const outcome = apply();
  insertPush(tx, push.projectKey, push.pushId, { fingerprint, answer: outcome.answer });
  return outcome;
}

function applyWrite(tx: Transaction, push: Push, text: Content, policy: MergePolicy): ChangeOutcome {
  const current = findLiveFile(tx, push);
  if (push.refuseStale && current?.sha256 !== push.base) throw staleBase();
  if (push.base !== undefined && push.base !== current?.sha256) refuseForgotten(tx, push.base);
  const isStale = current && current.sha256 !== push.base && current.sha256 !== text.sha256;
  if (isStale && policy.merges) return mergeWrite(tx, push, text, current, policy);

  const { clash } = writeFile(tx, push, "write", text, recordPush(tx, push, text.sha256));
  if (current?.clash) closeSettledJobs(tx, push);
  return {
    answer: { deleted: false, merged: false, updatedAt: tx.at, sha256: text.sha256, declined: false, clash },
  };
}

/** Stores the merge of a stale write with the current file. If that made a clash, it is offered to a worker too. */
function mergeWrite(
  tx: Transaction,
  push: Push,
  text: Content,
  current: FileRow,
  policy: MergePolicy,
): ChangeOutcome {
  // Before the push is stored, or its own text could pass for its base.
  const baseSha256 = push.base !== undefined && isVersionOf(tx, push, push.base) ? push.base : undefined;
  const stored = readContent(tx, current.sha256);
  const base = baseSha256 && readContent(tx, baseSha256);
  const { content, clashes } = merge({ base, stored, incoming: text.content });
  const merged = hashed(content);
  const isQueued = clashes > 0 && policy.hasWorker(tx) && hasRoomForJob(tx, push, [stored, text.content]);
  const mergeJob = isQueued ? newId("job") : undefined;

  // The log's format lets a push be merged or name a job, but not both.
  const stamp = recordPush(tx, push, merged.sha256, { merged: !isQueued, mergeJob });
  // The sender's next base is what it sent, so that must be in the history too.
  if (merged.sha256 !== text.sha256) addVersion(tx, push, "sent", text, stamp);
  writeFile(tx, push, "merge", merged, stamp);
  closeSettledJobs(tx, push);
  if (mergeJob) {
    const { projectKey, filePath, sourceEnv } = push;
    const incoming = { sha256: text.sha256, sourceEnv, updatedAt: tx.at };
    const sides = { baseSha256, stored: sideOf(current), incoming };
    insertJob(tx, { id: mergeJob, projectKey, filePath, ...sides, flaggedSha256: merged.sha256, depth: 0 });
  }
  return {
    answer: { ...answerFor(tx, push), merged: true, mergeJob },
    merge: clashes > 0 ? "clash" : "clean",
  };
}

function applyDelete(tx: Transaction, push: Push): PushAnswer {
  if (push.base !== undefined) {
    const current = findLiveFile(tx, push);
    if (!current) return answerFor(tx, push);
    if (current.sha256 !== push.base) {
      if (push.refuseStale) throw staleBase();
      return { ...answerFor(tx, push), declined: true };
    }
  }
  deleteFile(tx, push, recordPush(tx, push, EMPTY_SHA256));
  // The log reads a delete as closing the file's open jobs, so they get no leaves of their own.
  for (const job of openJobsOf(tx, push)) updateJob(tx, job, { state: "done" });
  return answerFor(tx, push);
}

function recordPush(tx: Transaction, push: Push, storedSha256: string, outcome: Partial<PushAnswer> = {}) {
  const seq = tx.record({
    action: push.text ? "push" : "delete",
    subject: {
      project_key: push.projectKey,
      file_path: push.filePath,
      deleted: !push.text,
      stored_sha256: storedSha256,
      base_sha256: push.base ?? null,
      merged: outcome.merged ?? false,
      merge_job: outcome.mergeJob ?? null,
    },
  });
  return { seq, sourceEnv: push.sourceEnv };
}

function answerFor(tx: Transaction, ref: FileRef): PushAnswer {
  const { deleted = true, sha256 = "", clash = false, updatedAt = tx.at } = findFile(tx, ref) ?? {};
  return { deleted, merged: false, updatedAt, sha256: deleted ? "" : sha256, declined: false, clash };
}

function staleBase(): Refusal {
  return new Refusal(
    "stale_base",
    "base_sha256 is not the current file; read the file again and redo the edit",
  );
}
