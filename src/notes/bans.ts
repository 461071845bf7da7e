import { Refusal } from "../protocol/refusal.js";
import { findLiveFile } from "../store/files.js";
import { type Ban, findBan, isErasedFrom, putBan } from "../store/forgets.js";
import type { Reader } from "../store/sql.js";
import type { Transaction } from "../store/transaction.js";
import type { FileRef } from "../store/versions.js";
import type { Push } from "./push.js";

// A writer that has not learned of a forget may still hold the secret, so it cannot write that note. One that has
// learned can write anything.

/** Refuses a change whose writer has not learned that its note was forgotten. */
export function refuseUnlearned(db: Reader, push: Push): void {
  const ban = banOn(db, push);
  const isRefused =
    ban && push.forgottenAt !== undefined
      ? push.forgottenAt !== ban.forgottenAt
      : predatesForget(db, push, ban);
  if (!isRefused) return;
  throw new Refusal(
    "forgotten",
    "the owner erased this note from the server, and this change may date from before; remove your copy, and write anything that you still need afresh (a program can send replace, or the note's forgotten_at)",
    { forgottenAt: ban?.forgottenAt },
  );
}

/** A renamed note takes its ban along. The old path keeps it too, for the machines that still have the note there. */
export function carryBan(tx: Transaction, { projectKey, filePath }: FileRef, from: string): void {
  const ban = findBan(tx, { projectKey, filePath: from });
  if (ban) putBan(tx, { ...ban, filePath });
}

/** A rename has two paths, and is held to the later of their bans. */
function banOn(db: Reader, push: Push): Ban | undefined {
  const ban = findBan(db, push);
  const other = push.renamedFrom && findBan(db, { projectKey: push.projectKey, filePath: push.renamedFrom });
  return other && other.forgottenAt > (ban?.forgottenAt ?? "") ? other : ban;
}

/**
 * Whether a change evidently comes from before a forget. This judges a writer that does not say what it has learned,
 * and any writer of a note that has no ban but lost an old version along with another note.
 */
function predatesForget(db: Reader, push: Push, ban: Ban | undefined): boolean {
  const { projectKey, text, base, mode, checkpointSize } = push;
  // None of these passes on a copy that was lying around: they carry no text, or are meant for the note as it is now.
  if (!text || mode === "replace" || mode === "append" || push.refuseStale) return false;
  if (checkpointSize !== undefined && ban?.seq !== undefined && checkpointSize <= ban.seq) return true;

  const source = { projectKey, filePath: push.renamedFrom || push.filePath };
  if (base !== undefined && isErasedFrom(db, source, base)) return true;

  // A client that syncs has dropped its copy by the time that its checkpoint covers the forget, unless a restore made
  // it start over. So an erased text that it sends was written anew.
  const hasSynced = checkpointSize !== undefined && (!ban || ban.seq !== undefined);
  if (hasSynced || push.forgottenAt !== undefined || !isErasedFrom(db, source, text.sha256)) return false;
  return base === undefined || base !== findLiveFile(db, source)?.sha256;
}
