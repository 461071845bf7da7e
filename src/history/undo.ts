import { findClashes } from "../merge/clash.js";
import { splitNote } from "../merge/fields.js";
import { restoreEndings } from "../merge/line-endings.js";
import { splitLines } from "../merge/lines.js";
import { merge } from "../merge/merge.js";
import { Draft, isShown } from "./draft.js";
import { Fates } from "./fates.js";
import { keepFrames } from "./frames.js";
import { type History, isStamp, keyOf, type Version } from "./model.js";
import { render, settleClashes } from "./render.js";
import { isState, owedIn, type Scope, scopeOf } from "./scope.js";
import { type Trace, trace } from "./trace.js";

/** What a note is without some of its versions. */
export interface Undone {
  /** Missing if there is no note. */
  content?: string;
  /** The path that it had before they renamed it, unless someone else has renamed it since. */
  formerPath?: string;
  /** They renamed the note at this path onto another, which an undo cannot part from it. */
  joinedPath?: string;
  /** It has more clashes than it had. */
  makesClash: boolean;
  /** Lines with their words that stay unflagged, because what others wrote depends on them. */
  kept: string[];
  /** The lines that they wrote, whether or not the note still had them. */
  written: string[];
  /** The versions that it takes back. */
  reverts: number[];
}

/**
 * Takes out the lines that blame gives to these versions, and puts back what they removed or reworded, newest first.
 * All else stays. Where someone has since changed their words, the result has a clash. None may be forgotten.
 */
export function undo(history: History, wanted: Set<number>): Undone {
  const { versions } = history;
  const undone = takeBack(history, scopeOf(versions, wanted));
  const revives = undone.content !== undefined && !versions.findLast(isState)?.sha256;
  const owed = revives ? owedIn(versions) : [];
  const all = new Set([...wanted, ...owed]);
  return all.size > wanted.size ? takeBack(history, scopeOf(versions, all)) : undone;
}

function takeBack(history: History, scope: Scope): Undone {
  const { versions, read } = history;
  const { ids, again } = scope;
  const textOf = (version?: Version) => (version?.sha256 ? read(version.sha256) : undefined);
  const last = versions.findLast(isState);
  const traced = trace(history, last?.id ?? 0, scope);
  const fates = new Fates(traced, scope, versions);

  const pushes = new Set(versions.filter(({ id }) => ids.has(id)).map(({ seq }) => seq));
  const isTheirs = ({ seq }: Version) => pushes.has(seq);
  const counted = versions.filter((version) => !fates.isCancelled(version));
  const states = counted.filter(isState);
  const joinedPath = states.find((version) => isTheirs(version) && isJoin(versions, version))?.renamedFrom;
  const noNote: Undone = {
    formerPath: joinedPath ? undefined : formerPathOf(states, isTheirs),
    joinedPath,
    makesClash: false,
    kept: [],
    written: traced.lines
      .filter((line) => line.how === "written" && fates.isTheirs(line))
      .map(({ text }) => text),
    reverts: [...ids, ...again].sort((a, b) => a - b),
  };

  const earlier = new Set(versions.filter(({ id }) => again.has(id)).map(({ seq }) => seq));
  const first = states.findIndex((state) => isTheirs(state) || earlier.has(state.seq));
  if (first < 0) return { ...noNote, content: textOf(last) };
  const deletion = states[states.findLastIndex(({ sha256 }) => sha256 !== "") + 1];
  if (deletion && !isTheirs(deletion)) return noNote;
  const before = states[first - 1];
  if (!joinedPath && again.size === 0 && isOnlyTheirsSince(counted, before, isTheirs))
    return { ...noNote, content: textOf(before) };

  const { content, kept } = withoutTheirs(traced, fates);
  if (ids.size === 0 && content === traced.text.content) return { ...noNote, content: textOf(last) };
  const creation = states.findLast(({ sha256 }, at) => at <= first && sha256 && !states[at - 1]?.sha256);
  if (creation && !fates.stands(creation.id) && !saysAnything(content)) return noNote;

  const model =
    textOf(versions.findLast((version) => isState(version) && version.sha256 && !version.forgotten)) ?? "";
  if (last?.sha256 && content === traced.text.content) return { ...noNote, content: model, kept };
  return {
    ...noNote,
    content: content && restoreEndings(content, { base: model, stored: model, incoming: model }),
    makesClash: findClashes(content).length > findClashes(model).length,
    kept,
  };
}

/** Whether the note can simply get back the very bytes of a version, since nothing else has happened to it. */
function isOnlyTheirsSince(
  versions: Version[],
  before: Version | undefined,
  isTheirs: (version: Version) => boolean,
): boolean {
  const since = versions.filter(
    (version) => version.id > (before?.id ?? 0) && (isState(version) || version.reverts),
  );
  if (!since.every(isTheirs) || before?.forgotten) return false;
  // A stale edit may have added or removed the same line as a version that has been undone.
  const hashes = new Map<number | undefined, string>(versions.map(({ id, sha256 }) => [id, sha256]));
  const isFresh = ({ baseId }: Version, at: number) =>
    (hashes.get(baseId) ?? "") === (since[at - 1] ?? before)?.sha256;
  return !before?.sha256 || since.every(isFresh);
}

function withoutTheirs({ text, removals }: Trace, fates: Fates): { content: string; kept: string[] } {
  const drafts = [new Draft(text, fates)];
  for (const removal of removals.toReversed()) {
    const draft = drafts.at(-1) as Draft;
    // Someone has begun the note anew since they deleted it. The two become one, as when two machines create one path.
    const isBegunAnew =
      removal.version.sha256 === "" &&
      [...draft].some(isShown) &&
      !removal.from.some((line) => draft.has(line));
    if (isBegunAnew) drafts.push(new Draft({ content: "", lines: [] }, fates));
    drafts.at(-1)?.putBack(removal);
  }

  const kept: string[] = [];
  const contents = drafts.map((draft) => {
    const headings = keepFrames(draft).map(({ line }) => line.text);
    settleClashes(draft, fates);
    const { content, unmarked } = render(draft);
    kept.push(...headings, ...unmarked);
    return content;
  });
  return {
    content: contents.reduce((incoming, stored) => merge({ base: undefined, stored, incoming }).content),
    kept,
  };
}

/** What Claude Code stamps on a note, and the keys above that, are nobody's writing. */
function saysAnything(content: string): boolean {
  const { yaml, body } = splitNote(content);
  const fields = splitLines(yaml).filter((line) => !isStamp(line) && !line.endsWith(":"));
  return [...fields, ...splitLines(body)].some(keyOf);
}

function formerPathOf(states: Version[], isTheirs: (version: Version) => boolean): string | undefined {
  const renames = states.filter(({ renamedFrom }) => renamedFrom);
  const former = renames[renames.findLastIndex((rename) => !isTheirs(rename)) + 1]?.renamedFrom;
  return former === renames.at(-1)?.filePath ? undefined : former;
}

/** Whether a rename came to a path that held a note. */
function isJoin(versions: Version[], { id, filePath, renamedFrom }: Version): boolean {
  if (!renamedFrom) return false;
  const last = versions.findLast(
    (other) => other.id < id && other.filePath === filePath && other.kind !== "sent",
  );
  return Boolean(last?.sha256);
}
