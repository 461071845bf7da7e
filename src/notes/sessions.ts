import { undoneIn } from "../history/model.js";
import { type Patch, patchBetween } from "../history/patch.js";
import { groupBy } from "../merge/match.js";
import { MAX_PAGE_BYTES, MAX_PAGE_ITEMS } from "../protocol/limits.js";
import { invalid, notFound } from "../protocol/refusal.js";
import { readContent } from "../store/contents.js";
import {
  type BasedVersion,
  type SessionRef,
  sessionsBefore,
  sessionsStartingWith,
  undosOf,
  versionsOfSession,
} from "../store/sessions.js";
import type { Reader } from "../store/sql.js";
import type { FileRef } from "../store/versions.js";

// What each agent session wrote. All of it is worked out from versions, and only from those that the caller may read.

/** The most machines, and the most projects, that a session's summary names. */
const MAX_NAMED = 100;
const MAX_SUGGESTED = 5;

/** A change to one note, as the API shows it. */
export interface NoteDiff extends FileRef, Patch {
  renamedFrom?: string;
  created: boolean;
  deleted: boolean;
  patchOmitted?: boolean;
  clash?: boolean;
}

export interface SessionQuery {
  /** An id, or the start of one. */
  session: string;
  person?: string;
  projectKeys: string[];
}

/** The one session that a query names. */
export function findSession(db: Reader, { session: prefix, person, projectKeys }: SessionQuery): SessionRef {
  const found = sessionsStartingWith(db, prefix, projectKeys).filter(
    (ref) => (person ?? ref.person) === ref.person,
  );
  const [first] = found;
  if (!first) throw notFound("there is no such session; 'recall sessions' lists the recent ones");
  const ids = [...new Set(found.map(({ session }) => session))];
  if (ids.length > 1) {
    const some = ids.slice(0, MAX_SUGGESTED).join(", ") + (ids.length > MAX_SUGGESTED ? " and more" : "");
    throw invalid(`several sessions start with that (${some}); give more of the id`);
  }
  return {
    ...first,
    person: onePerson(
      found.map((ref) => ref.person),
      "session",
    ),
  };
}

export function onePerson(people: string[], noun: string): string {
  if (people.length === 1) return people[0] ?? "";
  const names = people.map((person) => person || "owner").join(", ");
  throw invalid(`several people have a ${noun} of that name (${names}); give the person too`);
}

export function listSessions(
  db: Reader,
  page: { before: number; size: number; since: string; projectKeys: string[] },
) {
  const found = [];
  for (const row of sessionsBefore(db, page.before, page.since, page.projectKeys))
    if (found.push(row) > page.size) break;
  const sessions = found.slice(0, page.size).map(({ id, ...ref }) => ({
    lastId: id,
    summary: describe(db, ref, page.projectKeys),
  }));
  return { sessions, hasMore: found.length > page.size };
}

/** A session's summary, and its diffs from an offset on: a page of them, and one to spare. */
export function diffSession(db: Reader, query: SessionQuery & { offset: number }) {
  let room = MAX_PAGE_BYTES;
  const diffs: NoteDiff[] = [];
  const summary = describe(db, findSession(db, query), query.projectKeys, (diff, at) => {
    if (at < query.offset || room < 0 || diffs.length > MAX_PAGE_ITEMS) return;
    // Half a page, so that a diff fits beside the summary.
    const fits = Buffer.byteLength(diff.patch) < MAX_PAGE_BYTES / 2;
    diffs.push(fits ? diff : { ...diff, patch: "", patchOmitted: true });
    if (fits && diffs.length > 1) room -= Buffer.byteLength(diff.patch);
  });
  return { summary, diffs };
}

export const LIST_SESSIONS = { module: import.meta.url, run: listSessions };
export const DIFF_SESSION = { module: import.meta.url, run: diffSession };

/** Sums a session up. Its diffs are handed to `visit` and not kept, since together they may not fit in memory. */
export function describe(
  db: Reader,
  ref: SessionRef,
  projectKeys: string[],
  visit?: (diff: NoteDiff, at: number) => void,
) {
  const versions = versionsOfSession(db, ref, projectKeys);
  const edits = editsIn(versions);
  let [linesAdded, linesRemoved] = [0, 0];
  for (const [at, edit] of edits.entries()) {
    const diff = diffOf(db, edit);
    linesAdded += diff.linesAdded;
    linesRemoved += diff.linesRemoved;
    visit?.(diff, at);
  }
  const named = (key: "sourceEnv" | "projectKey") =>
    [...new Set(versions.map((version) => version[key]))].filter(Boolean).sort().slice(0, MAX_NAMED);
  return {
    ...ref,
    sources: named("sourceEnv"),
    projectKeys: named("projectKey"),
    startedAt: versions[0]?.createdAt,
    endedAt: versions.at(-1)?.createdAt,
    noteCount: new Set(edits.map(({ last }) => last.noteId)).size,
    linesAdded,
    linesRemoved,
    undone: [...groupBy(versions, ({ noteId }) => noteId)].every(([noteId, own]) => {
      const undone = undoneIn(undosOf(db, noteId));
      return own.every(({ id }) => undone.has(id));
    }),
  };
}

/** From the base of one version to the text of another, each version between them being made from the one before. */
interface Edit {
  first: BasedVersion;
  last: BasedVersion;
  renamedFrom?: string;
}

function editsIn(versions: BasedVersion[]): Edit[] {
  const edits: Edit[] = [];
  const open = new Map<number, Edit>();
  for (const push of groupBy(versions, ({ seq }) => seq).values()) {
    const [sent, stored] = [push[0], push.at(-1)];
    // It was for the history alone, or deleted a note that was not there.
    if (!sent || !stored || stored.kind === "sent" || !(stored.sha256 || stored.baseId)) continue;
    // A text without a base seems to be all new. What it really brought shows in its merge.
    const version = sent.baseId ? sent : stored;
    const edit = open.get(version.noteId);
    if (edit && version.sha256 && edit.last.sha256 === version.baseSha256) {
      edit.last = version;
      edit.renamedFrom ??= stored.renamedFrom;
    } else {
      const begun = { first: version, last: version, renamedFrom: stored.renamedFrom };
      edits.push(begun);
      open.set(version.noteId, begun);
    }
  }
  return edits;
}

function diffOf(db: Reader, { first, last, renamedFrom }: Edit): NoteDiff {
  const patchOmitted = last.forgotten || Boolean(first.isBaseForgotten);
  const read = (sha256?: string) => (sha256 && !patchOmitted ? readContent(db, sha256) : "");
  return {
    projectKey: last.projectKey,
    filePath: last.filePath,
    renamedFrom: renamedFrom === last.filePath ? undefined : renamedFrom,
    created: !first.baseId,
    deleted: !last.sha256,
    patchOmitted,
    ...patchBetween(read(first.baseSha256), read(last.sha256)),
  };
}
