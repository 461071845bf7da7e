import { TooLong, undoneIn } from "../history/model.js";
import { owedIn } from "../history/scope.js";
import { undo } from "../history/undo.js";
import { groupBy } from "../merge/match.js";
import { MAX_APPENDED_BYTES } from "../protocol/limits.js";
import { isWritablePath } from "../protocol/names.js";
import { notFound, Refusal } from "../protocol/refusal.js";
import { type Content, hashed } from "../store/contents.js";
import { type FileRow, findLiveFile } from "../store/files.js";
import { historyOf } from "../store/history.js";
import { homeOf, pathOf } from "../store/note-ids.js";
import {
  type DeviceRef,
  peopleWithDevice,
  type SessionRef,
  undosOf,
  type Written,
  writtenBy,
} from "../store/sessions.js";
import type { Reader } from "../store/sql.js";
import type { FileRef } from "../store/versions.js";
import { TOO_LONG } from "./blame.js";
import { digestOf } from "./once.js";
import { findSession, onePerson } from "./sessions.js";

/** An undo is one transaction, which holds its texts in memory and lists the versions in its leaves. */
const MAX_UNDO = { versions: 100_000, bytes: 250_000_000 };

export interface UndoQuery {
  /** One of the two is empty. */
  session: string;
  device: string;
  since: string;
  person?: string;
  /** The projects that the caller may read, and those of them that it may write. */
  projectKeys: string[];
  writable: string[];
}

/** What an undo makes of one note. */
export interface Step {
  noteId: number;
  /** Missing if the note is deleted. */
  from?: FileRow;
  to: FileRef;
  /** Missing if it is to be deleted, or to stay so. */
  text?: Content;
  makesClash: boolean;
  reverts: number[];
}

export interface Unreached extends FileRef {
  message: string;
}

export interface Plan {
  who: SessionRef | DeviceRef;
  steps: Step[];
  unreached: Unreached[];
  /** The first version that is taken back, and the lines that they all wrote. */
  first?: Written;
  written: string[];
  /** Names these steps, from this state of their notes. */
  preview: string;
}

export function planUndo(db: Reader, query: UndoQuery): Plan {
  const plan: Plan = { who: whose(db, query), steps: [], unreached: [], written: [], preview: "" };
  const versions = withoutOwnUndos(writtenBy(db, plan.who, query.projectKeys, MAX_UNDO.versions + 1));
  plan.first = versions[0];
  let bytes = 0;
  for (const [projectKey, inProject] of groupBy(versions, ({ projectKey }) => projectKey)) {
    const byNote = groupBy(inProject, ({ noteId }) => noteId);
    if (!query.writable.includes(projectKey)) {
      if ([...byNote].every(([noteId, own]) => areUndone(db, noteId, own))) continue;
      plan.unreached.push({
        projectKey,
        filePath: "",
        message: "this credential may not write here; ask someone who may",
      });
      continue;
    }
    for (const [noteId, own] of byNote) {
      bytes += planNote(db, plan, projectKey, noteId, own)?.text?.content.length ?? 0;
      if (bytes > MAX_UNDO.bytes) throw tooMuch();
    }
  }
  shareOutPaths(db, plan);
  plan.preview = digestOf(
    plan.steps.map(({ noteId, from, to, text, reverts }) => [
      from?.seq,
      to,
      text?.sha256,
      reverts,
      undosOf(db, noteId).length,
    ]),
  );
  return plan;
}

function whose(db: Reader, query: UndoQuery): SessionRef | DeviceRef {
  const { device, since, person, projectKeys } = query;
  if (query.session) return findSession(db, query);
  const people = peopleWithDevice(db, device, projectKeys).filter((name) => (person ?? name) === name);
  if (people.length === 0)
    throw notFound(
      "no device or token of that name has written a note; 'recall log' shows who has. For an authkey, give its id from 'recall authkey list'",
    );
  return { device, since, person: onePerson(people, "device") };
}

/** A device that is told to undo its own edits must not, when it is told again, undo that undo. */
function withoutOwnUndos(versions: Written[]): Written[] {
  if (versions.length > MAX_UNDO.versions) throw tooMuch();
  const ids = new Set(versions.map(({ id }) => id));
  return versions.filter(({ reverts }) => !reverts?.some((reverted) => ids.has(reverted)));
}

function areUndone(db: Reader, noteId: number, versions: { id: number }[]): boolean {
  const undone = undoneIn(undosOf(db, noteId));
  return versions.every(({ id }) => undone.has(id));
}

function tooMuch(): Refusal {
  return new Refusal(
    "too_large",
    "that is too much to undo at once; give one project at a time, or a later time first",
  );
}

function planNote(
  db: Reader,
  plan: Plan,
  projectKey: string,
  noteId: number,
  own: Written[],
): Step | undefined {
  const filePath = pathOf(db, noteId);
  // The note is only the tombstone of a path that never had a text.
  if (filePath === undefined) return undefined;
  const leave = (message: string) => void plan.unreached.push({ projectKey, filePath, message });
  try {
    const history = historyOf(db, noteId);
    const erased = new Set(history.versions.flatMap(({ id, forgotten }) => (forgotten ? id : [])));
    for (const { id } of history.versions.filter(({ baseId }) => baseId && erased.has(baseId)))
      erased.add(id);
    const known = own.filter(({ id }) => !erased.has(id));
    const home = homeOf(db, projectKey, noteId);
    const from = home && findLiveFile(db, home);
    if (
      !areUndone(
        db,
        noteId,
        own.filter(({ id }) => erased.has(id)),
      )
    )
      leave("the owner erased texts of this note, so not all that was changed in it is known");
    if (known.length === 0) return undefined;

    const undone = undo(history, new Set(known.map(({ id }) => id)));
    const { content, formerPath, joinedPath, makesClash, kept, written, reverts } = undone;
    const text = content === undefined ? undefined : hashed(content);
    const to = { projectKey, filePath: (text && formerPath) || filePath };
    if (text && text.sha256 !== from?.sha256 && Buffer.byteLength(text.content) > MAX_APPENDED_BYTES)
      return leave("it would be too large to sync; shorten it, and undo again");
    if (text && !isWritablePath(to.filePath))
      return leave("no disk can hold its path; rename it, and undo again");
    if (joinedPath) leave(`${joinedPath} was renamed onto it, and the two stay one note`);
    for (const line of kept)
      leave(`${JSON.stringify(line.slice(0, 200))} stays, since others have built on it`);
    for (const line of written) plan.written.push(line);
    // A deleted note whose path another has taken has nowhere to record that nothing is left to do.
    if (!text && !home) return undefined;
    const step = { noteId, from, to, text, makesClash, reverts };
    const owed = owedIn(history.versions);
    const isOwed = known.some(({ id }) => owed.has(id));
    if (!isChange(step) && areUndone(db, noteId, known) && !(text && isOwed)) return undefined;
    if (!text && !from) leave("it is deleted; if you restore it, undo again");
    plan.steps.push(step);
    return step;
  } catch (error) {
    if (error instanceof TooLong) return leave(TOO_LONG);
    throw error;
  }
}

/** A note goes back to a path only if no other will be there. Otherwise it keeps its name, or stays deleted. */
function shareOutPaths(db: Reader, plan: Plan): void {
  const nameOf = ({ projectKey, filePath }: FileRef) => `${projectKey}\0${filePath}`;
  // A note that has to stay may in its turn be in the way of another.
  for (let isSettled = false; !isSettled; ) {
    isSettled = true;
    const vacated = new Set(
      plan.steps.flatMap((step) => (step.from && isLeaving(step) ? nameOf(step.from) : [])),
    );
    const taken = new Set<string>();
    for (const step of plan.steps.filter(({ from, to, text }) => text && from?.filePath !== to.filePath)) {
      const { from, to } = step;
      const isFree = !taken.has(nameOf(to)) && (vacated.has(nameOf(to)) || !findLiveFile(db, to));
      taken.add(nameOf(to));
      if (isFree) continue;
      isSettled = false;
      const message = from
        ? `it keeps this name, since another note is at ${to.filePath}`
        : "a deleted note stays deleted, since another has its name; rename that one, and undo again";
      plan.unreached.push({ projectKey: to.projectKey, filePath: (from ?? to).filePath, message });
      if (from) step.to = { projectKey: from.projectKey, filePath: from.filePath };
      else plan.steps.splice(plan.steps.indexOf(step), 1);
    }
  }
}

/** Whether a live note is deleted or renamed. */
export const isLeaving = ({ from, to, text }: Step) =>
  from !== undefined && (!text || from.filePath !== to.filePath);

export const isChange = (step: Step) => step.text?.sha256 !== step.from?.sha256 || isLeaving(step);
