import { notFound, Refusal } from "../protocol/refusal.js";
import { EMPTY_SHA256 } from "../protocol/sha256.js";
import { deleteFile, findFile, findLiveFile } from "../store/files.js";
import { moveJobs } from "../store/jobs.js";
import { findBase, homeOf, joinNotes, noteIdAt, pathOf } from "../store/note-ids.js";
import type { Reader } from "../store/sql.js";
import type { Transaction } from "../store/transaction.js";
import type { FileRef } from "../store/versions.js";
import { carryBan } from "./bans.js";
import type { Write } from "./push.js";
import {
  type ChangeOutcome,
  type MergePolicy,
  mergeIfStale,
  recordPush,
  staleBase,
  storeWrite,
} from "./write.js";

/**
 * Moves the note that the base belongs to, from wherever it is by now, and merges the edits that the sender has not
 * seen. So of two renames the later gives the name, and like any edit a rename brings back a note that was deleted.
 */
export function applyRename(tx: Transaction, push: Write, policy: MergePolicy): ChangeOutcome {
  const { projectKey, filePath, sourceEnv, author } = push;
  const from = { projectKey, filePath: push.renamedFrom };
  const { noteId, sha256: base } = requireBase(tx, from, push.base);
  const home = homeOf(tx, projectKey, noteId);
  const source = home && findLiveFile(tx, home);
  const target = findLiveFile(tx, push);
  const isFresh = source?.filePath === from.filePath && source.sha256 === base && !target;
  if (push.refuseStale && !isFresh) throw staleBase();
  if (home?.filePath === filePath) return storeWrite(tx, push, { current: target, base }, policy);

  const arrival = { noteId, renamedFrom: pathOf(tx, noteId) };
  carryBan(tx, push, arrival.renamedFrom ?? from.filePath);
  if (source) {
    // Each path needs a leaf of its own, since cursors count leaves.
    const departure = { ...push, filePath: source.filePath, text: undefined };
    const seq = recordPush(tx, departure, { stored_sha256: EMPTY_SHA256, renamed_to: filePath });
    deleteFile(tx, source, { seq, sourceEnv, author, renamedTo: filePath });
    moveJobs(tx, source, filePath);
  }
  if (!target) return storeWrite(tx, push, { current: source, base, arrival }, policy);

  // Another note has the name. The two become one that holds every line of both, as when two machines create one path.
  const incoming = mergeIfStale(tx, { current: source, base }, push.text, policy)?.text;
  joinNotes(tx, noteIdAt(tx, target) ?? noteId, noteId);
  return storeWrite(tx, push, { current: target, base: undefined, incoming, arrival }, policy);
}

function requireBase(db: Reader, from: FileRef, base = "") {
  const found = findBase(db, from, [base], { toMerge: true });
  if (found) return found;
  if (!findFile(db, from))
    throw notFound("this project has never had renamed_from; write the note without it");
  throw new Refusal(
    "stale_base",
    "base_sha256 is no version of renamed_from; read that file and rename it again",
  );
}

/** Where the note is that a change was made from. Missing if its base is of no note that is or was at its path. */
export function homeOfBase(db: Reader, push: FileRef & { base?: string }): FileRef | undefined {
  const found = push.base === undefined ? undefined : findBase(db, push, [push.base], { toMerge: true });
  return found && homeOf(db, push.projectKey, found.noteId);
}
