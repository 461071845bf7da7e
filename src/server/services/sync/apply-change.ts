import type { Change } from "../../../../gen/recall/v1/sync_service_pb.js";
import { merge } from "../../../merge/index.js";
import { newId } from "../../../protocol/ids.js";
import { MAX_PUSH_ID_BYTES } from "../../../protocol/limits.js";
import { checkFilePath, checkText, checkWellFormed } from "../../../protocol/names.js";
import { invalid, Refusal } from "../../../protocol/refusal.js";
import { EMPTY_SHA256, parseSha256, sha256 } from "../../../protocol/sha256.js";
import { type Content, hashed, readContent, refuseForgotten } from "../../../store/contents.js";
import {
  deleteFile,
  type FileRef,
  type FileRow,
  findFile,
  findLiveFile,
  writeFile,
} from "../../../store/files.js";
import { closeOpenJob, findOpenJob, hasUnmergedEdit, insertJob, sideOf } from "../../../store/jobs.js";
import { findPush, insertPush, type PushAnswer } from "../../../store/pushes.js";
import type { Transaction } from "../../../store/transaction.js";
import { addVersion, isVersionOf } from "../../../store/versions.js";
import type { Context } from "../../context.js";
import { settleOpenJob } from "../jobs/server-merge.js";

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

/** Applies a push once: its id, if it has one, gets the first answer ever after. */
export function applyChange(context: Context, tx: Transaction, push: Push): PushAnswer {
  const apply = () => (push.text ? applyWrite(context, tx, push, push.text) : applyDelete(tx, push));
  if (push.pushId === "") return apply();

  const fingerprint = sha256(`${push.text?.sha256 ?? "delete"} ${push.filePath}`).slice(0, 32);
  const earlier = findPush(tx, push.projectKey, push.pushId);
  if (earlier?.fingerprint === fingerprint) return earlier.answer;
  if (earlier)
    throw new Refusal("push_id_reused", "this push_id was used for a different change; make a new one");

  const answer = apply();
  insertPush(tx, push.projectKey, push.pushId, { fingerprint, answer });
  return answer;
}

function applyWrite(context: Context, tx: Transaction, push: Push, text: Content): PushAnswer {
  const isStale = (file: FileRow | undefined): file is FileRow =>
    file !== undefined && file.sha256 !== push.base && file.sha256 !== text.sha256;

  let current = findLiveFile(tx, push);
  if (push.refuseStale && current?.sha256 !== push.base) throw staleBase();
  if (push.base !== undefined && push.base !== current?.sha256) refuseForgotten(tx, push.base);
  // The same text from a later base can mean more: it may have removed a line that the open job would bring back.
  function outdatesJob(): boolean {
    if (push.base === undefined || push.base === current?.sha256) return false;
    const job = findOpenJob(tx, push);
    return job !== undefined && job.baseSha256 !== push.base;
  }
  if (context.config.mergeEnabled && (isStale(current) || outdatesJob())) {
    // While a job is open the file lacks the displaced edit, which a merge would read as a deletion.
    if (settleOpenJob(context, tx, push)) current = findLiveFile(tx, push);
    if (isStale(current)) return applyStaleWrite(context, tx, push, text, current);
  }
  const { clash } = writeFile(tx, push, "write", text, recordPush(tx, push, text.sha256));
  return { deleted: false, merged: false, updatedAt: tx.at, sha256: text.sha256, declined: false, clash };
}

function applyStaleWrite(
  context: Context,
  tx: Transaction,
  push: Push,
  text: Content,
  current: FileRow,
): PushAnswer {
  // Before the push is stored, or its own text could pass for its base.
  const baseSha256 = push.base !== undefined && isVersionOf(tx, push, push.base) ? push.base : undefined;
  const stored = readContent(tx, current.sha256);

  if (context.merges.shouldQueue(tx, [stored, text.content])) {
    const id = newId("job");
    writeFile(tx, push, "write", text, recordPush(tx, push, text.sha256, { mergeJob: id }));
    const incoming = { sha256: text.sha256, sourceEnv: push.sourceEnv, updatedAt: tx.at };
    const { projectKey, filePath } = push;
    insertJob(tx, { id, projectKey, filePath, baseSha256, stored: sideOf(current), incoming, depth: 0 });
    return { ...answerFor(tx, push), mergeJob: id };
  }

  const { content, clashes } = merge({
    base: baseSha256 && readContent(tx, baseSha256),
    stored,
    incoming: text.content,
  });
  const merged = hashed(content);
  const stamp = recordPush(tx, push, merged.sha256, { merged: true });
  // The sender's next base is what it sent, so that must be in the history too.
  if (merged.sha256 !== text.sha256) addVersion(tx, push, "sent", text, stamp);
  writeFile(tx, push, "merge", merged, stamp);
  context.merges.succeeded(clashes > 0 ? "clash" : "clean");
  return { ...answerFor(tx, push), merged: true };
}

function applyDelete(tx: Transaction, push: Push): PushAnswer {
  if (push.base !== undefined) {
    const current = findLiveFile(tx, push);
    if (!current) return answerFor(tx, push);
    if (current.sha256 !== push.base || hasUnmergedEdit(tx, push)) {
      if (push.refuseStale) throw staleBase();
      return { ...answerFor(tx, push), declined: true };
    }
  }
  deleteFile(tx, push, recordPush(tx, push, EMPTY_SHA256));
  closeOpenJob(tx, push);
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
