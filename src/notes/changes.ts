import { checkNewFilePath } from "../protocol/names.js";
import { notFound } from "../protocol/refusal.js";
import { EMPTY_SHA256, sha256 } from "../protocol/sha256.js";
import { hashed, readContent } from "../store/contents.js";
import { deleteFile, findFile, findLiveFile, type PushAnswer } from "../store/files.js";
import { openJobsOf, updateJob } from "../store/jobs.js";
import { renamedTo } from "../store/note-ids.js";
import type { Reader } from "../store/sql.js";
import type { Transaction } from "../store/transaction.js";
import { addVersion, lastSentBy } from "../store/versions.js";
import { appendTo } from "./append.js";
import { refuseUnlearned } from "./bans.js";
import { once } from "./once.js";
import type { Push, Write } from "./push.js";
import { applyRename, homeOfBase } from "./renames.js";
import { refuseTeamFolder } from "./spaces.js";
import {
  answerFor,
  type ChangeOutcome,
  type MergePolicy,
  recordPush,
  staleBase,
  storeWrite,
} from "./write.js";

export function applyChange(tx: Transaction, push: Push, policy: MergePolicy): ChangeOutcome {
  return once(
    tx,
    push,
    () => fingerprintOf(push),
    () => apply(tx, push, policy),
  );
}

/** Fingerprints are kept for good, so that of a given change must never differ. */
function fingerprintOf({ text, filePath, mode, renamedFrom }: Push): string {
  const how = text && mode ? `\0${mode} ${renamedFrom}` : "";
  return sha256(`${text?.sha256 ?? "delete"} ${filePath}${how}`).slice(0, 32);
}

/** For a writer that keeps no bases: a plain edit without one is taken as made from the last text that it sent. */
export function basedOnLastSent(db: Reader, push: Push): Push {
  if (push.mode || push.base !== undefined || push.refuseStale) return push;
  const file = findFile(db, push);
  // A writer that took the note away from this path is starting another.
  if (file?.deleted && file.sourceEnv === push.sourceEnv) return push;
  const base = lastSentBy(db, push, push);
  return base ? { ...push, base, isBaseGuessed: true } : push;
}

const isWrite = (push: Push): push is Write => push.text !== undefined;

function apply(tx: Transaction, push: Push, policy: MergePolicy): ChangeOutcome {
  refuseUnlearned(tx, push);
  if (!isWrite(push)) return { answer: applyDelete(tx, push) };
  refuseTeamFolder(tx, push);
  switch (push.mode) {
    case "replace":
    case "append":
      return applyToCurrent(tx, push, policy);
    case "renamed_from":
      return applyRename(tx, push, policy);
    case "history_only":
      return { answer: keepInHistory(tx, push) };
    default:
      return applyEdit(tx, push, policy);
  }
}

function applyEdit(tx: Transaction, push: Write, policy: MergePolicy): ChangeOutcome {
  const { base } = push;
  const current = findLiveFile(tx, push);
  if (current?.sha256 === base) return storeWrite(tx, push, { current, base }, policy);
  if (push.refuseStale) throw staleBase();

  const home = homeOfBase(tx, push);
  if (!home || home.filePath === push.filePath)
    return storeWrite(tx, push, { current, base: home && base }, policy);

  const { answer, merge } = storeWrite(
    tx,
    { ...push, ...home },
    { current: findLiveFile(tx, home), base },
    policy,
  );
  // An answer about the old path makes a client that knows nothing of renames drop its file, and pull the new one.
  const { mergeJob } = answer;
  return { answer: { ...answerFor(tx, push), merged: true, mergeJob, renamedTo: home.filePath }, merge };
}

/** A replace or an append is an edit of whatever the note holds, so it is never stale. */
function applyToCurrent(tx: Transaction, push: Write, policy: MergePolicy): ChangeOutcome {
  const current = findLiveFile(tx, push);
  const base = current?.sha256;
  const text =
    push.mode === "append"
      ? hashed(appendTo(tx, base ? readContent(tx, base) : "", push.text.content))
      : push.text;
  return storeWrite(tx, { ...push, text, base }, { current, base }, policy);
}

function keepInHistory(tx: Transaction, push: Write): PushAnswer {
  if (!findFile(tx, push))
    throw notFound("this project has never had that note; write it without history_only");
  const filePath = homeOfBase(tx, push)?.filePath ?? renamedTo(tx, push) ?? push.filePath;
  const kept = { ...push, filePath };
  const seq = recordPush(tx, kept, { stored_sha256: push.text.sha256 });
  addVersion(tx, kept, "sent", push.text, {
    seq,
    sourceEnv: push.sourceEnv,
    author: push.author,
    base: push.base,
  });
  return { ...answerFor(tx, push), renamedTo: filePath === push.filePath ? undefined : filePath };
}

function applyDelete(tx: Transaction, push: Push): PushAnswer {
  const file = findFile(tx, push);
  if (push.base !== undefined && (file?.deleted || file?.sha256 !== push.base)) {
    // A delete loses to an edit that it has not seen, and a rename is one.
    const home = homeOfBase(tx, push) ?? push;
    if (!findLiveFile(tx, home)) return answerFor(tx, push);
    if (push.refuseStale) throw staleBase();
    const renamedTo = home.filePath === push.filePath ? undefined : home.filePath;
    return { ...answerFor(tx, push), declined: true, renamedTo };
  }
  // A path that cannot be written may still hold a note, which can be deleted. It gets no tombstone otherwise.
  if (!file) checkNewFilePath(push.filePath);
  const movedTo = file?.deleted ? renamedTo(tx, file) : undefined;
  if (movedTo) return { ...answerFor(tx, push), renamedTo: movedTo };

  deleteFile(tx, push, {
    seq: recordPush(tx, push, { stored_sha256: EMPTY_SHA256 }),
    sourceEnv: push.sourceEnv,
    author: push.author,
  });
  // The log reads a delete as closing the file's open jobs, so they get no leaves of their own.
  for (const job of openJobsOf(tx, push)) updateJob(tx, job, { state: "done" });
  return answerFor(tx, push);
}
