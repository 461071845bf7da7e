import { readIndex, unloadedLines } from "../agents/claude/memory-index.js";
import {
  formatNote,
  meaningfulLines,
  type NewText,
  plainText,
  stamped,
} from "../agents/claude/note-format.js";
import { FOLDER_KINDS } from "../client/folder-kinds.js";
import { shownPath } from "../client/home/state-file.js";
import { explain, pathsOf } from "../client/problems.js";
import { editNote } from "../client/workspace/edit.js";
import {
  indexLineFor,
  linksTo,
  withIndexLine,
  withNewHook,
  withoutIndexLine,
} from "../client/workspace/index-lines.js";
import { INDEX, type LocalNote, readTexts } from "../client/workspace/workspace.js";
import { containsInOrder, groupBy } from "../merge/match.js";
import { isAboutUser, summaryOf } from "../merge/summary.js";
import { isoTime, systemClock } from "../platform/clock.js";
import { count, endingOf } from "../platform/text.js";
import { checkText } from "../protocol/names.js";
import { TEAM_FOLDER } from "../protocol/people.js";
import { type Call, locate, namesakeOf, noSuchNote, send } from "./call.js";
import { howSeen, markSeen } from "./session.js";

/** Far more than a model writes in one go, and well within what can be sent. */
const MAX_TEXT_BYTES = 1024 * 1024;
const MAX_QUOTED_LINES = 20;
const MAX_QUOTED_CHARACTERS = 200;

const now = () => isoTime(systemClock.now());

export async function save(call: Call, input: Omit<NewText, "session" | "modified">): Promise<string> {
  const { workspace, session } = call;
  const note = locateListed(call, input.path);
  checkText("content", input.content, MAX_TEXT_BYTES);
  checkText("description", input.description, MAX_TEXT_BYTES);
  if (!input.content.trim())
    throw new Error("content is empty; give the note's text, or remove the note with delete_note");

  const { before, after } = await editNote(workspace, session, note, ({ note: old, index }) => {
    const modified = now();
    const text = formatNote({ ...input, path: note.filePath, session, modified }, old);
    checkShareable(note, text);
    const isSame = old !== undefined && stamped(old, modified) === text;
    if (old !== undefined && !isSame) checkSeen(call, note, old, text);
    return { note: isSame ? old : text, index: listing(index ?? firstIndex(call, note), note, old, text) };
  });
  markSeen(call, note, after.note ?? "");
  const lost = [...linesLost(before.note, after.note), ...linesLost(before.index, after.index)];
  const done = `${before.note === undefined ? "Saved" : "Replaced"} ${note.path}.`;
  return finish(call, note, [done, ...whoMisses(call, note)].join("\n"), lost);
}

/** A model may add to a note that it has not read. A text from an earlier reading would undo what others did since. */
function checkSeen(call: Call, note: LocalNote, old: string, text: string): void {
  const seen = howSeen(call, note, old);
  const onlyAdds = containsInOrder(meaningfulLines(text), meaningfulLines(old));
  if (seen === "whole" || (seen === "unread" && onlyAdds)) return;
  const state = seen === "earlier" ? "has changed since you saw it" : "exists";
  const { length } = linesLost(old, text);
  const harm = length > 0 ? `lose ${count(length, "line")}` : "have its lines moved";
  throw new Error(
    `nothing was saved: ${note.path} ${state}${onlyAdds ? "" : `, and would ${harm}`}. ` +
      "Call read_note, then change it with edit_note or save it with what should stay. For another topic, choose another path.",
  );
}

/** `recall promote` asks before it shares such a note, and a tool has nobody to ask. */
function checkShareable({ folder, filePath }: LocalNote, text: string): void {
  if (folder.name !== TEAM_FOLDER || !isAboutUser(text)) return;
  throw new Error(
    `nothing was saved: a note of type user is about your user, and the whole team reads ${TEAM_FOLDER}/. ` +
      `Save it as ${filePath}, outside that folder. If the user wants it shared, they can run 'recall promote FILE --to team'.`,
  );
}

/** Says so where a note reaches fewer readers than the model would think. */
function whoMisses({ project }: Call, note: LocalNote): string[] {
  const name = namesakeOf(note);
  return [
    name &&
      `Here ${name}/ is a folder of this project's own, and not memory for ${FOLDER_KINDS[name].purpose}.`,
    project.keySource === "local" &&
      !note.folder.name &&
      "Other machines will not get this note, because this directory is in no repository with an origin. " +
        "If it is for all of the user's projects, save it under global/. Otherwise tell the user, who can start you in a checkout, or run 'recall link KEY' here.",
  ].filter((line) => typeof line === "string");
}

export async function edit(
  call: Call,
  input: { path: string; old_text: string; new_text: string },
): Promise<string> {
  const note = locate(call, input.path);
  checkText("new_text", input.new_text, MAX_TEXT_BYTES);
  checkText("old_text", input.old_text, MAX_TEXT_BYTES);
  const [passage, replacement] = [plainText(input.old_text), plainText(input.new_text)];
  if (passage === replacement)
    throw new Error("old_text and new_text are the same; give the text that the passage should have");

  const { before, after } = await editNote(call.workspace, call.session, note, ({ note: old, index }) => {
    if (old === undefined) throw noSuchNote(call, note);
    const text = stamped(replaced(old, passage, replacement, note.path), now());
    checkShareable(note, text);
    if (note.filePath === INDEX) return { note: text, index };
    if (!text.trim()) throw new Error(`that would leave ${note.path} empty; remove it with delete_note`);
    return { note: text, index: index && isRedescribed(old, text) ? listing(index, note, old, text) : index };
  });
  if (howSeen(call, note, before.note ?? "") === "whole") markSeen(call, note, after.note ?? "");
  const done = [`Edited ${note.path}.`, ...whoMisses(call, note)].join("\n");
  return finish(call, note, done, linesLost(before.index, after.index));
}

export async function remove(call: Call, { path }: { path: string }): Promise<string> {
  const note = locateListed(call, path);
  const { before, after, setAside } = await editNote(
    call.workspace,
    call.session,
    note,
    ({ note: old, index }) => {
      if (old === undefined) throw noSuchNote(call, note);
      if (howSeen(call, note, old) === "earlier")
        throw new Error(
          `nothing was deleted: ${note.path} has changed since you saw it. Call read_note, and delete it if you still mean to.`,
        );
      return { note: undefined, index: index && withoutIndexLine(index, note.filePath) };
    },
  );
  // The model expects the note's own line to go, but not a link to another that was on it.
  const shared = linesLost(before.index, after.index).filter((line) => line.split("](").length > 2);
  const where = setAside
    ? `The server never had its last text, which is kept in ${setAside}.`
    : "Its text stays in note_history.";
  const index = shownPath(note.folder, INDEX);
  const dead = linksTo(after.index ?? "", note.filePath)
    ? ` ${index} still links to it, on a line about other notes; take that link out with edit_note.`
    : "";
  return finish(call, note, `Deleted ${note.path}. ${where}${dead}`, shared);
}

/** A note that an index lists, and so not an index itself. */
function locateListed(call: Call, path: string): LocalNote {
  const note = locate(call, path);
  if (note.filePath !== INDEX) return note;
  throw new Error(
    `${note.path} is the index, which save_note and delete_note keep up for you; change a line of it with edit_note`,
  );
}

/** The model's passage has plain line endings. The rest of the note keeps its own, whatever they are. */
function replaced(note: string, passage: string, replacement: string, path: string): string {
  const plain = note.replaceAll("\r\n", "\n");
  const at = plain.indexOf(passage);
  if (at < 0)
    throw new Error(
      `${path} does not hold old_text; it may have changed. Call read_note, and copy the passage exactly.`,
    );
  if (plain.includes(passage, at + 1))
    throw new Error(
      `${path} holds old_text more than once; add the lines around it, so that it occurs once.`,
    );
  const skip = (start: number, characters: number) => {
    let end = start;
    for (let left = characters; left > 0; left--) end += note.startsWith("\r\n", end) ? 2 : 1;
    return end;
  };
  const start = skip(0, at);
  return (
    note.slice(0, start) +
    replacement.replaceAll("\n", endingOf(note)) +
    note.slice(skip(start, passage.length))
  );
}

const descriptionOf = (note: string) => summaryOf(note).description;
const isRedescribed = (old: string | undefined, text: string) =>
  descriptionOf(text) !== "" && descriptionOf(old ?? "") !== descriptionOf(text);

function listing(index: string, { filePath }: LocalNote, old: string | undefined, text: string): string {
  return (isRedescribed(old, text) ? withNewHook : withIndexLine)(index, filePath, descriptionOf(text));
}

/** Claude Code lists the notes of a directory that has no index, but adds nothing to one that exists. */
function firstIndex({ workspace }: Call, { folder }: LocalNote): string {
  return [...readTexts(workspace, folder)].reduce(
    (index, [path, text]) => withIndexLine(index, path, indexLineFor(path, descriptionOf(text))),
    "",
  );
}

function linesLost(before = "", after = ""): string[] {
  const kept = groupBy(meaningfulLines(after), (line) => line);
  return meaningfulLines(before).filter((line) => !kept.get(line)?.pop());
}

/** Sends the change, and tells all that the model would not expect: lines that went, a merge, a note that is held. */
async function finish(
  call: Call,
  { path, folder }: LocalNote,
  done: string,
  lost: string[] = [],
): Promise<string> {
  const { report, failure } = await send(call);
  const index = shownPath(folder, INDEX);
  // A shared folder that the server refuses is one problem, under the folder's name.
  const concerns = (other: string) => [path, index, shownPath(folder, "")].includes(other);
  const problems = (report?.problems ?? []).filter(
    (problem) => problem.kind !== "declined" && pathsOf([problem], problem.kind).some(concerns),
  );
  const quoted = lost
    .slice(0, MAX_QUOTED_LINES)
    .map((line) => `> ${line.slice(0, MAX_QUOTED_CHARACTERS).toWellFormed()}`);
  const lines = [
    done,
    failure &&
      `The change is on this machine, and will be sent later, so do not repeat it. For now: ${failure}`,
    report?.changes.merged.includes(path) &&
      "It was merged with an edit from elsewhere; call read_note before you change it again.",
    problems.some(({ kind }) => ["skipped", "held", "damaged"].includes(kind)) &&
      "Some or all of the change is on this machine only.",
    ...problems.map((problem) => `Tell the user: ${explain(problem)}`),
    unloadedLines(readIndex(folder.dir)).length > 0 &&
      `${index} is too long for a session to load its last lines; shorten it, by joining notes or deleting old ones.`,
    lost.length > 0 &&
      `This took out ${count(lost.length, "line")}; put back with edit_note any that should stay:`,
    ...quoted,
    lost.length > quoted.length && "[The others are in note_history.]",
  ];
  return lines.filter(Boolean).join("\n");
}
