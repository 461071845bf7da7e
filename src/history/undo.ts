import { findClashes } from "../merge/clash.js";
import { splitNote } from "../merge/fields.js";
import { restoreEndings } from "../merge/line-endings.js";
import { splitLines } from "../merge/lines.js";
import { merge } from "../merge/merge.js";
import { Draft, isShown } from "./draft.js";
import { Fates } from "./fates.js";
import { keepFrames } from "./frames.js";
import { type History, isStamp, keyOf, undoneIn, type Version } from "./model.js";
import { render, settleClashes } from "./render.js";
import { type Trace, trace } from "./trace.js";

/** What a note is without some of its versions. */
export interface Undone {
  /** Missing if there is no note. */
  content?: string;
  /** The path that it had before they renamed it, unless someone else has renamed it since. */
  formerPath?: string;
  /** It has more clashes than it had. */
  makesClash: boolean;
  /** Lines with their words that stay unflagged, because what others wrote depends on them. */
  kept: string[];
  /** The lines of its body that they wrote, whether or not the note still had them. */
  written: string[];
}

/**
 * Takes out the lines that blame gives to these versions, and puts back what they removed or reworded, newest first.
 * All else stays. Where someone has since changed their words, the result has a clash. None may be forgotten.
 */
export function undo(history: History, ids: Set<number>): Undone {
  const { versions, read } = history;
  // The texts that the note has had, in order. A rename's tombstone is not one.
  const states = versions.filter(({ kind, renamedTo }) => kind !== "sent" && !renamedTo);
  const pushes = new Set(versions.filter(({ id }) => ids.has(id)).map(({ seq }) => seq));
  const isTheirs = ({ seq }: Version) => pushes.has(seq);
  const textOf = (version?: Version) => (version?.sha256 ? read(version.sha256) : undefined);

  const current = textOf(states.at(-1));
  const undone = undoneIn(versions, ids);
  const traced = trace(history, states.at(-1)?.id ?? 0, ids);
  const fates = new Fates(traced.lines, ids, undone);
  const written = traced.lines.filter((line) => line.how === "written" && fates.isTheirs(line)).map(({ text }) => text);
  const outcome = { formerPath: formerPathOf(states, isTheirs), makesClash: false, kept: [], written };

  const first = states.findIndex(isTheirs);
  if (first < 0) return { ...outcome, content: current };
  // A note that someone else has deleted stays so.
  const deletion = states[states.findLastIndex(({ sha256 }) => sha256 !== "") + 1];
  if (deletion && !isTheirs(deletion)) return { ...outcome, formerPath: undefined };

  // If nobody else has written since, the note gets back its very bytes.
  const before = states[first - 1];
  const isOneNote = states.slice(first).every(({ baseId }, at) => !baseId || baseId === states[first + at - 1]?.id);
  if (states.slice(first).every(isTheirs) && isOneNote && !before?.forgotten) return { ...outcome, content: textOf(before) };

  const { content, kept } = withoutTheirs(traced, fates);
  const creation = states.findLast((version, at) => version.sha256 && !states[at - 1]?.sha256 && at <= first);
  const isLeftEmpty = !splitLines(content).some(saysSomething(content));
  if (isLeftEmpty && creation && !fates.stands(creation.id)) return outcome;

  const model = current ?? textOf(states.findLast(({ sha256, forgotten }) => sha256 && !forgotten)) ?? "";
  const clashes = (text = "") => findClashes(text).length;
  return {
    ...outcome,
    content: content === traced.text.content && current !== undefined ? current : content && restoreEndings(content, { base: model, stored: model, incoming: model }),
    makesClash: clashes(content) > clashes(model),
    kept,
  };
}

function withoutTheirs({ text, removals }: Trace, fates: Fates): { content: string; kept: string[] } {
  const drafts = [new Draft(text, fates)];
  for (const removal of removals.toReversed()) {
    const draft = drafts.at(-1) as Draft;
    // Someone has begun the note anew since they deleted it. The two become one, as when two machines create one path.
    const isBegunAnew = removal.version.sha256 === "" && [...draft].some(isShown) && !removal.from.some((line) => draft.has(line));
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
  return { content: contents.reduce((incoming, stored) => merge({ base: undefined, stored, incoming }).content), kept };
}

/** What Claude Code stamps on a note, and the keys above that, are nobody's writing. */
function saysSomething(content: string): (text: string) => boolean {
  const parents = new Set(splitLines(splitNote(content).yaml).filter((line) => line.endsWith(":")));
  return (text) => keyOf(text) !== "" && !isStamp(text) && !parents.has(text);
}

function formerPathOf(states: Version[], isTheirs: (version: Version) => boolean): string | undefined {
  const renames = states.filter(({ renamedFrom }) => renamedFrom);
  const former = renames[renames.findLastIndex((rename) => !isTheirs(rename)) + 1]?.renamedFrom;
  return former === renames.at(-1)?.filePath ? undefined : former;
}
