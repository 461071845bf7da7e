import { plainText } from "../agents/claude/note-format.js";
import { describeFinding } from "../agents/review/findings.js";
import { checkNotes, reviewNotes } from "../agents/review/review.js";
import { textOf } from "../client/workspace/edit.js";
import { listVersions, OtherNotesVersion, sidesOf } from "../client/workspace/history.js";
import { INDEX } from "../client/workspace/workspace.js";
import { hasClash } from "../merge/clash.js";
import { count, printable } from "../platform/text.js";
import { cutToBytes } from "../protocol/names.js";
import { writerIn } from "../protocol/people.js";
import { type Call, locate, noSuchNote, withCaveat } from "./call.js";
import { markSeen } from "./session.js";

/** In bytes, since agents limit a result by its tokens, and those follow bytes more closely than characters. */
const PAGE_BYTES = 16_000;
const MAX_VERSIONS = 30;
const MAX_FINDINGS = 15;

const SETTLE_CLASH =
  "[Two edits of this note disagree. With edit_note, keep what is true and remove the recall-clash markers.]";

/** A page of a text, ending at the end of a line if it has one, and how to get the next. */
function pageOf(whole: string, start: number): { page: string; end: number } {
  const text = plainText(whole);
  if (start > text.length)
    throw new Error(`the text has only ${count(text.length, "character")}; leave the offset out`);
  const most = cutToBytes(text.slice(start), PAGE_BYTES);
  if (start + most.length === text.length) return { page: most, end: text.length };
  const page = most.slice(0, most.lastIndexOf("\n") + 1) || most;
  const end = start + page.length;
  return {
    page: `${page}\n[${count(text.length - end, "more character")} follow. Call again with offset ${end}.]`,
    end,
  };
}

export function read(call: Call, { path, offset = 0 }: { path: string; offset?: number }): string {
  const note = locate(call, path);
  const text = textOf(call.workspace, note);
  if (!text && note.filePath === INDEX) return withCaveat(call, "[The index lists no notes yet.]");
  if (text === undefined) throw noSuchNote(call, note);
  const { page, end } = pageOf(text, offset);
  markSeen(call, note, text, offset, end);
  return withCaveat(call, hasClash(text) ? `${SETTLE_CLASH}\n${page}` : page || "[There is no text here.]");
}

export async function history(
  call: Call,
  input: { path: string; version?: number; offset?: number },
): Promise<string> {
  const { workspace, failure } = call;
  const note = locate(call, input.path);
  if (failure) throw new Error(`the history is on the server, so go on without it: ${failure}`);
  const { items, hasMore } = await listVersions(workspace, note, MAX_VERSIONS);
  if (items.length === 0) {
    if (textOf(workspace, note) === undefined) throw noSuchNote(call, note);
    return `${note.path} has not reached the server yet, so it has no history.`;
  }
  if (input.version) {
    const [{ label, text }] = await sidesOf(workspace, note, input.version, input.version).catch((error) => {
      if (!(error instanceof OtherNotesVersion) && error.reason !== "not_found") throw error;
      throw new Error(
        `version ${input.version} is not one of ${note.path}; call note_history without a version for those that are`,
      );
    });
    return `[${note.path}, ${printable(label)}]\n${pageOf(text, input.offset ?? 0).page}`;
  }
  const lines = items.map(({ id, kind, createdAt, person, sourceEnv, session, renamedFrom }) => {
    const writer = writerIn(note.projectKey, { person, sourceEnv });
    const facts = [
      writer && `by ${writer}`,
      sourceEnv && `on ${sourceEnv}`,
      session && `in session ${session}`,
    ];
    const words = [
      `version ${id}: ${kind} at ${createdAt}`,
      ...facts,
      renamedFrom && `(renamed from ${renamedFrom})`,
    ];
    return printable(words.filter(Boolean).join(" "));
  });
  const older = hasMore ? ["[There are older versions, which the user can list with 'recall log'.]"] : [];
  return [`${note.path}, newest first:`, ...lines, ...older].join("\n");
}

export async function review(call: Call): Promise<string> {
  const { workspace, project, failure } = call;
  const { findings, notes, limits } = await (failure ? checkNotes : reviewNotes)(workspace, project.checkout);
  const lines = [
    `${count(findings.length, "finding")} in ${count(notes, "note")}.`,
    ...findings.slice(0, MAX_FINDINGS).flatMap(describeFinding).map(printable),
    findings.length > MAX_FINDINGS &&
      `[These are the first ${MAX_FINDINGS}. Call again once they are mended.]`,
    findings.length > 0 &&
      "Mend with edit_note or delete_note what you can verify, and ask the user about the rest.",
    ...limits,
  ];
  return withCaveat(call, lines.filter(Boolean).join("\n"));
}
