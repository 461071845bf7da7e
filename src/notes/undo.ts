import { patchBetween } from "../history/patch.js";
import { MAX_PAGE_BYTES } from "../protocol/limits.js";
import { EMPTY_SHA256 } from "../protocol/sha256.js";
import type { Author } from "../store/authors.js";
import { readContent } from "../store/contents.js";
import { deleteFile, fileSubject, writeFile } from "../store/files.js";
import { pathOf } from "../store/note-ids.js";
import { writtenBy } from "../store/sessions.js";
import type { Reader } from "../store/sql.js";
import type { Transaction } from "../store/transaction.js";
import { addVersion, type FileRef, type Stamp } from "../store/versions.js";
import { carryBan } from "./bans.js";
import { findCopies } from "./copies.js";
import { closeSettledJobs } from "./jobs.js";
import { stalePreview } from "./once.js";
import { describe, type NoteDiff } from "./sessions.js";
import { isChange, isLeaving, type Plan, planUndo, type Step, type UndoQuery } from "./undo-plan.js";

// An undo never rewrites history. It adds versions under a session of its own, so it can be undone in its turn.

export interface UndoRequest extends UndoQuery {
  /** The projects of the caller's own person that its limits keep it from. */
  outside: string[];
  /** Empty, or what a dry run has named. */
  preview: string;
  sourceEnv: string;
  author: Author;
}

/** Named for its preview, so that a repeat of the request finds what the first one wrote. */
const sessionFor = (preview: string) => `undo-${preview.slice(0, 12)}`;

export function previewUndo(db: Reader, request: UndoRequest) {
  const plan = planUndo(db, request);
  const outside = new Set(writtenBy(db, plan.who, request.outside, -1).map(({ projectKey }) => projectKey));
  return {
    session: "session" in plan.who ? plan.who.session : "",
    diffs: diffsOf(db, plan),
    unreached: [...plan.unreached, ...findCopies(db, plan, request.projectKeys)],
    unreachedProjectCount: outside.size,
    preview: plan.preview,
    hasSteps: plan.steps.length > 0,
  };
}

export function undoSession(
  tx: Transaction,
  request: UndoRequest,
): { diffs: NoteDiff[]; undoSession: string } {
  const { preview, sourceEnv, author, projectKeys } = request;
  const earlier = { session: sessionFor(preview), person: author.person };
  if (preview && writtenBy(tx, earlier, projectKeys, -1).some(({ reverts }) => reverts)) {
    const diffs: NoteDiff[] = [];
    const fit = withinPage();
    describe(tx, earlier, projectKeys, (diff) => diffs.push(fit(diff)));
    return { diffs, undoSession: earlier.session };
  }

  const plan = planUndo(tx, request);
  if (preview && preview !== plan.preview) throw stalePreview();
  const diffs = diffsOf(tx, plan);
  const session = sessionFor(plan.preview);
  const sender = { sourceEnv, author: { ...author, session } };
  // Departures come first, since one note may go back to the path that another leaves.
  for (const step of plan.steps) if (isLeaving(step) || !step.text) leave(tx, step, sender);
  for (const step of plan.steps) if (step.text) arrive(tx, step, sender);
  return { diffs, undoSession: plan.steps.length > 0 ? session : "" };
}

export const PREVIEW_UNDO = { module: import.meta.url, run: previewUndo };
export const UNDO_SESSION = { module: import.meta.url, run: undoSession };

type Sender = Pick<UndoRequest, "sourceEnv" | "author">;

function leave(tx: Transaction, { noteId, from, to, text, reverts }: Step, sender: Sender): void {
  const path = from ?? to;
  const facts = text ? { renamedTo: to.filePath } : { reverts };
  deleteFile(tx, path, { ...record(tx, path, undefined, { ...sender, ...facts }), noteId });
  closeSettledJobs(tx, path);
}

function arrive(tx: Transaction, step: Step, sender: Sender): void {
  const { noteId, to, text, reverts } = step;
  if (!text) return;
  const lastPath = pathOf(tx, noteId);
  const renamedFrom = lastPath === to.filePath ? undefined : lastPath;
  // Nothing of those versions was left in the note. That they are undone must still be on record.
  const isForHistory = !isChange(step);
  const stamp = { ...record(tx, to, text.sha256, { ...sender, reverts }, isForHistory), noteId, renamedFrom };
  if (isForHistory) {
    addVersion(tx, to, "sent", text, { ...stamp, base: text.sha256 });
    return;
  }
  if (renamedFrom) carryBan(tx, to, renamedFrom);
  writeFile(tx, to, "undo", text, stamp);
  closeSettledJobs(tx, to);
}

function record(
  tx: Transaction,
  file: FileRef,
  sha256: string | undefined,
  stamp: Sender & Pick<Stamp, "reverts" | "renamedTo">,
  isForHistory = false,
): Stamp {
  const subject = {
    ...fileSubject(file),
    deleted: !sha256,
    stored_sha256: sha256 ?? EMPTY_SHA256,
    session: stamp.author.session,
    reverts: stamp.reverts ?? [],
    history_only: isForHistory || undefined,
  };
  return { ...stamp, seq: tx.record({ action: "undo", subject }) };
}

function diffsOf(db: Reader, { steps }: Plan): NoteDiff[] {
  const fit = withinPage();
  return steps.filter(isChange).map(({ from, to, text, makesClash }) =>
    fit({
      ...to,
      renamedFrom: from?.filePath === to.filePath ? undefined : from?.filePath,
      created: !from,
      deleted: !text,
      clash: makesClash,
      ...patchBetween(from ? readContent(db, from.sha256) : "", text?.content ?? ""),
    }),
  );
}

/** The answer to an undo is one page, so that it is of one moment. Half of that is for patches, and the rest for names. */
function withinPage(): (diff: NoteDiff) => NoteDiff {
  let room = MAX_PAGE_BYTES / 2;
  return (diff) => {
    const bytes = Buffer.byteLength(diff.patch);
    if (bytes > room) return { ...diff, patch: "", patchOmitted: true };
    room -= bytes;
    return diff;
  };
}
