// What every tool starts from: the checkout as it is now, and its notes as the server has them.
import { isAbsolute, join } from "node:path";
import { thisMachine } from "../agents/claude/machine.js";
import { explainPause } from "../agents/claude/pause.js";
import { findProject, type Project, recordCheckout } from "../agents/claude/project.js";
import { surveyServer } from "../agents/claude/survey.js";
import { isSurveyed } from "../agents/claude/surveyed.js";
import { checkoutFor, keepSharedOutOfIndex, workspaceOf } from "../agents/claude/workspace.js";
import { FOLDER_KINDS, FOLDER_NAMES, type FolderName } from "../client/folder-kinds.js";
import { type Folder, shownPath } from "../client/home/state-file.js";
import { didYouMean } from "../client/near-name.js";
import { ofKind, type Problem } from "../client/problems.js";
import { checkSyncs } from "../client/workspace/edit.js";
import { withOwnKey } from "../client/workspace/pairing.js";
import { clearNotices } from "../client/workspace/status.js";
import { type Report, syncWorkspace } from "../client/workspace/sync.js";
import {
  couldHold,
  findNote,
  type LocalNote,
  scanFolder,
  type Workspace,
} from "../client/workspace/workspace.js";
import { SECOND_MS } from "../platform/clock.js";
import { expandHome, pathInside } from "../platform/files.js";
import { printable } from "../platform/text.js";

/** For each sync. A server that is silent is then left alone for as long again. */
const SYNC_MS = 5 * SECOND_MS;
/** Codex and Gemini CLI have no hook after a turn that would send what is left. */
const RETRY_MS = 30 * SECOND_MS;

const NO_ANSWER = "the server did not answer in time";

/** What the owner started the server with. No tool can change it. */
export interface Scope {
  directory: string;
  searchAll: boolean;
}

export interface Call extends Scope {
  session: string;
  project: Project;
  workspace: Workspace;
  /** Why the sync before this call failed, if it did. The disk then stands in for the server. */
  failure?: string;
  /** What the latest sync has left. */
  problems: Problem[];
}

/** Runs a tool. Its answer, or its refusal, starts with word of the deletes that have not held. */
export async function runCall(scope: Scope, session: string, run: (call: Call) => Promise<string>) {
  const call = await startCall(scope, session);
  const withNews = async (answer: string) => {
    const declined = ofKind(call.problems, "declined");
    await clearNotices(call.workspace, declined);
    const lines = declined.map(
      ({ path }) =>
        `[${printable(path)} was not deleted, because another machine had edited it. Call read_note, and delete it again if you still mean to.]`,
    );
    return [...lines, answer].join("\n");
  };
  return run(call).then(withNews, async (cause) => {
    throw new Error(await withNews(cause.message), { cause });
  });
}

/** The project is found afresh each time, so that a rule that the owner adds holds from the next call on. */
async function startCall(scope: Scope, session: string): Promise<Call> {
  const machine = thisMachine();
  let project = findProject(checkoutFor(scope.directory, machine), machine);
  await recordCheckout(project, machine);
  if (project.pause)
    throw new Error(
      `Recall is off here, so go on without these tools, and tell the user why: ${explainPause(project.pause, project)}`,
    );

  const signal = AbortSignal.timeout(SYNC_MS);
  if (!isSurveyed(project) && !isSilent()) ({ project } = await surveyServer(project, machine, { signal }));
  const workspace = workspaceOf(project);
  const { report, failure } = await trySync(workspace, signal);
  // The failure may be that these notes are another project's.
  if (failure) withOwnKey(workspace);
  keepSharedOutOfIndex(workspace);
  return { ...scope, session, project, workspace, failure, problems: report?.problems ?? [] };
}

interface Outcome {
  report?: Report;
  failure?: string;
}

let timedOutAt = -Infinity;

/** A model makes several calls at once, and each must not wait in turn for a server that is silent. */
async function trySync(workspace: Workspace, signal: AbortSignal): Promise<Outcome> {
  if (isSilent()) return { failure: NO_ANSWER };
  try {
    return { report: await syncWorkspace(workspace, { signal }, { retries: 1 }) };
  } catch (error) {
    if (!signal.aborted) return { failure: (error as Error).message };
    timedOutAt = performance.now();
    return { failure: NO_ANSWER };
  }
}

const isSilent = () => performance.now() - timedOutAt < SYNC_MS;

let retry: NodeJS.Timeout | undefined;

/** Sends what a tool has changed. While that fails it is tried again, for as long as the agent runs. */
export async function send(call: Call): Promise<Outcome> {
  const { workspace, failure } = call;
  const outcome = failure ? { failure } : await trySync(workspace, AbortSignal.timeout(SYNC_MS));
  if (outcome.failure) retryLater(call);
  call.problems = outcome.report?.problems ?? call.problems;
  return outcome;
}

function retryLater(call: Call): void {
  clearTimeout(retry);
  retry = setTimeout(async () => {
    // A checkout that has been paused meanwhile throws, and its next call says so.
    const again = await startCall(call, call.session).catch(() => undefined);
    if (again?.failure) retryLater(call);
  }, RETRY_MS).unref();
}

/** The owner's instructions and their subagents' memory sync too, but are no part of the checkout. */
export const foldersOf = ({ workspace }: Call): Folder[] =>
  workspace.folders.filter(({ isOutside }) => !isOutside);

/** The note that a model means. It forgives what cannot change the meaning, and refuses whatever leads elsewhere. */
export function locate(call: Call, given: string): LocalNote {
  const { dir, idle } = call.workspace;
  const refuse = (why: string) =>
    new Error(
      `${JSON.stringify(given.slice(0, 200))} ${why}; give a note's path as the index lists it, such as deploy.md`,
    );

  const typed = expandHome(given.trim().replaceAll("\\", "/"), thisMachine().home);
  const inside = isAbsolute(typed) ? pathInside(dir, typed) : typed;
  const names = inside?.split("/").filter((name) => name !== "" && name !== ".");
  if (!names || names.includes("..") || /^[a-z]:/i.test(names[0] ?? ""))
    throw refuse("is outside this project's notes");
  if (names.length === 0 || typed.endsWith("/")) throw refuse("is a folder");
  if (printable(typed) !== typed || typed.includes("\t")) throw refuse("holds a control character");

  const path = names.join("/").replace(/(?<!\.md)$/i, ".md");
  // An index writes a space or a bracket in a link as %20 or %28, and its links end in a small ".md".
  const tidy = path.replace(/%(20|23|25|28|29)/g, decodeURIComponent).replace(/\.md$/i, ".md");
  const unused = idle.find((folder) => !folder.isOutside && couldHold(folder, path));
  if (unused)
    throw new Error(
      `${unused.name}/ cannot be used here, so give a path without it, or tell the user: ${unused.reason}`,
    );
  const spelled = tidy === path || pathsOf(call).includes(path) ? path : tidy;
  const note = findNote(call.workspace, join(dir, spelled));
  checkSyncs(note);

  const name = namesakeOf(note);
  if (!name || belongsThere(note, name, pathsOf(call))) return note;
  // It would become a note of the project's, and the model would believe that it had changed the real thing.
  if (FOLDER_KINDS[name].isOutside) throw refuse("is outside this project's notes");
  throw new Error(
    `this project has no team notes, so no teammate would read ${note.path}; give a path without ${name}/, and tell the user that the note is not shared`,
  );
}

/** A project that has a folder of that name may add to it, but not a file that the real one is known by, like CLAUDE.md. */
function belongsThere({ filePath }: LocalNote, name: FolderName, paths: string[]): boolean {
  const only = FOLDER_KINDS[name].only?.map((each) => each.toLowerCase());
  if (only && couldHold({ name, only }, filePath.toLowerCase())) return paths.includes(filePath);
  return paths.some((other) => other.toLowerCase().startsWith(`${name}/`));
}

/** The kind of folder that a note seems by its path to be in, though it is the project's own. */
export function namesakeOf({ folder, filePath }: LocalNote): FolderName | undefined {
  return folder.name ? undefined : FOLDER_NAMES.find((name) => filePath.toLowerCase().startsWith(`${name}/`));
}

/** As an index would link to them. */
const pathsOf = (call: Call) =>
  foldersOf(call).flatMap((folder) =>
    [...scanFolder(call.workspace.env, folder).notes.keys()].map((path) =>
      shownPath({ name: folder.name }, path),
    ),
  );

export function noSuchNote(call: Call, { path }: LocalNote): Error {
  const remedy =
    didYouMean(path, pathsOf(call)) || "; find its path with search_notes, or make it with save_note";
  return new Error(withCaveat(call, `there is no note ${path}${remedy}`));
}

/** An answer from the disk, and that it may be behind. */
export function withCaveat({ failure }: Call, answer: string): string {
  return failure ? `[Not synced, so other machines' changes may be missing: ${failure}]\n${answer}` : answer;
}
