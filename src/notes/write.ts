import { hasClash } from "../merge/clash.js";
import { merge } from "../merge/index.js";
import { newId } from "../protocol/ids.js";
import { Refusal } from "../protocol/refusal.js";
import { type Content, hashed, readContent, sizeOfTexts } from "../store/contents.js";
import { type FileRow, findFile, type PushAnswer, writeFile } from "../store/files.js";
import { insertJob, sideOf } from "../store/jobs.js";
import { noteIdAt } from "../store/note-ids.js";
import type { Reader } from "../store/sql.js";
import type { Transaction } from "../store/transaction.js";
import { addVersion, type FileRef, type Stamp } from "../store/versions.js";
import { closeSettledJobs, hasRoomForJob } from "./jobs.js";
import { afterMissedUndos } from "./late-edits.js";
import { mergeCost } from "./merge-cost.js";
import type { Push, Write } from "./push.js";
import { spaceOf } from "./spaces.js";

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

/** What a write meets. */
interface Sides {
  /** Missing if there is no live note. */
  current: FileRow | undefined;
  /** A version of that note, from which `incoming` was made. */
  base: string | undefined;
  /** The text that was sent, unless it is given. */
  incoming?: Content;
  /** For a rename. */
  arrival?: Pick<Stamp, "noteId" | "renamedFrom">;
}

/** Stores a write at its path, merged with the current text if it is stale. A clash is offered to a worker too. */
export function storeWrite(tx: Transaction, push: Write, sides: Sides, policy: MergePolicy): ChangeOutcome {
  const { current, base, incoming = push.text, arrival } = sides;
  const plain = mergeIfStale(tx, sides, incoming, policy);
  const noteId = arrival?.noteId ?? noteIdAt(tx, push);
  const isStale = policy.merges && current?.sha256 !== base && current?.sha256 !== incoming.sha256;
  const undone =
    isStale && base && noteId
      ? afterMissedUndos(tx, { noteId, base, incoming, merged: plain?.text ?? incoming })
      : undefined;
  const merged = undone ? { text: undone, hasClash: hasClash(undone.content) } : plain;
  const text = merged?.text ?? incoming;
  const isQueued =
    merged?.hasClash &&
    // A worker knows nothing of undos, and would put their lines back.
    !undone &&
    // Workers are the owner's, and so are never shown a member's notes.
    !spaceOf(tx, push.projectKey) &&
    policy.hasWorker(tx) &&
    hasRoomForJob(tx, push, sizeOfTexts(tx, [current?.sha256]) + Buffer.byteLength(incoming.content));
  const mergeJob = isQueued ? newId("job") : undefined;

  const seq = recordPush(tx, push, {
    stored_sha256: text.sha256,
    // The log's format lets a push be merged or name a job, but not both.
    merged: merged !== undefined && !isQueued,
    merge_job: mergeJob,
    renamed_from: arrival?.renamedFrom,
  });
  const { projectKey, filePath, sourceEnv, author } = push;
  const stampOf = (stored: Content, renamedFrom?: string): Stamp => {
    // A text that has all that the note had was, for all we know, made from that and not from a guessed base.
    const isFromBase = stored.sha256 === push.text.sha256 && !(push.isBaseGuessed && stored === text);
    const base = isFromBase ? push.base : current?.sha256;
    return { seq, sourceEnv, author, base, noteId: arrival?.noteId, renamedFrom };
  };
  // The sender's next base is what it sent, so that must be in the history too.
  for (const sent of new Set([push.text, incoming])) {
    if (sent.sha256 !== text.sha256) addVersion(tx, push, "sent", sent, stampOf(sent));
  }
  const kind = merged ? "merge" : push.mode === "append" ? "append" : "write";
  const { clash } = writeFile(tx, push, kind, text, stampOf(text, arrival?.renamedFrom));
  if (current?.clash || arrival) closeSettledJobs(tx, push);
  if (mergeJob && current) {
    insertJob(tx, {
      id: mergeJob,
      projectKey,
      filePath,
      baseSha256: base,
      stored: sideOf(current),
      incoming: { sha256: incoming.sha256, sourceEnv, updatedAt: tx.at },
      flaggedSha256: text.sha256,
      depth: 0,
    });
  }
  const { sha256 } = text;
  return {
    answer: { deleted: false, merged: !!merged, updatedAt: tx.at, sha256, declined: false, clash, mergeJob },
    merge: merged && (merged.hasClash ? "clash" : "clean"),
  };
}

export function mergeIfStale(
  tx: Transaction,
  { current, base }: Sides,
  incoming: Content,
  policy: MergePolicy,
) {
  if (!current || current.sha256 === base || current.sha256 === incoming.sha256 || !policy.merges)
    return undefined;
  return tx.compute(
    { module: import.meta.url, run: mergeIncoming },
    { baseSha256: base, storedSha256: current.sha256, incoming: incoming.content },
    mergeCost(tx, [base, current.sha256], incoming.content),
  );
}

export function mergeIncoming(
  db: Reader,
  { baseSha256, storedSha256, incoming }: { baseSha256?: string; storedSha256: string; incoming: string },
): { text: Content; hasClash: boolean } {
  const base = baseSha256 && readContent(db, baseSha256);
  const { content, clashes } = merge({ base, stored: readContent(db, storedSha256), incoming });
  return { text: hashed(content), hasClash: clashes > 0 };
}

interface PushFacts {
  stored_sha256: string;
  merged?: boolean;
  merge_job?: string;
  renamed_from?: string;
  renamed_to?: string;
}

/** Appends the leaf of a write or a delete, and returns its seq. */
export function recordPush(tx: Transaction, push: Push, facts: PushFacts): number {
  const subject = {
    project_key: push.projectKey,
    file_path: push.filePath,
    deleted: !push.text,
    stored_sha256: facts.stored_sha256,
    base_sha256: push.base ?? null,
    merged: facts.merged ?? false,
    merge_job: facts.merge_job ?? null,
    renamed_from: facts.renamed_from,
    renamed_to: facts.renamed_to,
    history_only: push.mode === "history_only" || undefined,
    session: push.author?.session || undefined,
  };
  return tx.record({ action: push.text ? "push" : "delete", subject });
}

/** A path as it is now. */
export function answerFor(tx: Transaction, ref: FileRef): PushAnswer {
  const { deleted = true, sha256 = "", clash = false, updatedAt = tx.at } = findFile(tx, ref) ?? {};
  return { deleted, merged: false, updatedAt, sha256: deleted ? "" : sha256, declined: false, clash };
}

export function staleBase(): Refusal {
  return new Refusal(
    "stale_base",
    "base_sha256 is not the current file; read the file again and redo the edit",
  );
}
