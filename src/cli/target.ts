import { resolve } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { Checkout } from "../agents/claude/checkout.js";
import { refreshHookProgram } from "../agents/claude/hook-program.js";
import { firstHints } from "../agents/claude/local-key.js";
import { thisMachine } from "../agents/claude/machine.js";
import { explainPause } from "../agents/claude/pause.js";
import { findProject, type Project, recordCheckout } from "../agents/claude/project.js";
import { surveyServer } from "../agents/claude/survey.js";
import { checkoutFor, checkoutsUsing, workspaceAt, workspaceOf } from "../agents/claude/workspace.js";
import { savedFolder } from "../client/home/state-file.js";
import { ProblemError } from "../client/problems.js";
import { ownFolders, withOwnKey } from "../client/workspace/pairing.js";
import { holdsNotes, onServer, type Target, type Workspace } from "../client/workspace/workspace.js";
import { isInside, isSamePlace } from "../platform/files.js";
import { shellWord } from "../platform/text.js";
import type { CommonOptions } from "./options.js";
import { warn } from "./terminal.js";

export interface TargetOptions extends CommonOptions {
  dir?: string;
  project?: string;
  shared?: boolean;
}

/** An unset shell variable must not quietly stand for the checkout's own directory or key. */
export function notEmpty(text: string): string {
  if (text === "") throw new InvalidArgumentError("Give a value, or leave the option out.");
  return text;
}

export function targetOptions(command: Command): Command {
  return command
    .option("--dir <dir>", "the directory of notes (default: this checkout's Claude Code memory)", notEmpty)
    .option("--project <key>", "the project key (default: RECALL_PROJECT_KEY, or this checkout's)", notEmpty)
    .option("--shared", "with --dir, also keep your global/ and machine/ notes there");
}

export function allOption(): Option {
  const option = new Option("--all", "every project that Claude Code has on this machine");
  return option.conflicts(["dir", "project", "shared"]);
}

/** The options that make a suggested command act on the same directory. */
export function flagsFor({ dir, project, shared }: TargetOptions): string {
  const flag = (name: string, value?: string) => (value ? ` ${name} ${shellWord(value)}` : "");
  return flag("--dir", dir) + flag("--project", project) + (shared ? " --shared" : "");
}

/** The project of the checkout that a command was run in, or in whose memory directory. */
export function projectAt(cwd = process.cwd()): Project {
  const machine = thisMachine();
  return findProject(checkoutFor(cwd, machine), machine);
}

/**
 * The directory that a command acts on, taking from the checkout whatever the options leave open. It only reads.
 * Throws, with the remedy, if the checkout must not sync or the directory is another project's memory.
 */
export function findWorkspace(options: TargetOptions, checkout = process.cwd()): Workspace {
  const machine = thisMachine();
  const dir = options.dir && resolve(options.dir);

  function byHand(dir: string, key: string | Project): Workspace {
    const workspace = workspaceAt(dir, key, machine, options.shared);
    const user = checkoutsUsing(workspace, machine).find(({ key }) => key !== workspace.projectKey);
    if (!user) return workspace;
    throw new ProblemError({ kind: "otherKey", wanted: workspace, other: { dir, projectKey: user.key } });
  }

  const named = options.project ?? machine.env.RECALL_PROJECT_KEY;
  if (dir && named) return byHand(dir, named);

  const project = projectAt(checkout);
  if (options.project && options.project !== project.key) {
    throw new Error(
      `this checkout's project is ${project.key}, and its notes are not mixed with those of ${options.project}; give that ` +
        `project's own directory with --dir, or change this checkout's key with: recall link ${shellWord(options.project)}`,
    );
  }
  const otherwise = dir ? " (or give both --dir and --project)" : "";
  if (project.pause) throw new Error(explainPause(project.pause, project) + otherwise);
  if (!dir) refuseSyncedDirectory(project);
  if (!dir || isSamePlace(dir, project.dir)) return workspaceOf(project);
  if (project.keySource === "local") throw new Error("give the directory's project with --project KEY");
  return byHand(dir, project);
}

/** The checkout that the command was run in, if these notes are about it. */
export function checkoutOf({ projectKey }: Workspace): Checkout | undefined {
  const { key, checkout } = projectAt();
  return key === projectKey ? checkout : undefined;
}

/** Returns whether the checkout is new here. */
export async function putOnRecord(project: Project): Promise<boolean> {
  const machine = thisMachine();
  // Only then may this be the first command since an upgrade, and comparing the programs is slow.
  if (!project.records.isBeside) await refreshHookProgram(machine.env);
  return recordCheckout(project, machine);
}

/** A directory that syncs by `--dir` holds notes, and is no checkout with a memory of its own. */
function refuseSyncedDirectory({ root, env, keySource, records }: Project): void {
  if (keySource !== "local" || records.before) return;
  const folder = ownFolders(env, () => {}).find(({ dir }) => isInside(dir, root));
  if (folder) {
    const flags = flagsFor({ dir: folder.dir, project: folder.projectKey });
    throw new Error(`the notes here sync with ${folder.projectKey}; run this again with${flags}`);
  }
}

/**
 * The same for a command that is about to sync. It also puts the checkout on record as a user of its directory, and the
 * first time tells what else the server has for it.
 */
export async function useWorkspace(
  options: TargetOptions & { allowCleartext?: boolean },
  checkout = process.cwd(),
): Promise<Workspace> {
  if (!options.dir && !options.project) {
    const [project, machine] = [projectAt(checkout), thisMachine()];
    refuseSyncedDirectory(project);
    const isNew = await putOnRecord(project);
    if (isNew && !project.pause) firstHints(project, machine).forEach(warn);
    project.faults.forEach(warn);
    const { allowCleartext } = options;
    if (!project.pause && !options.all)
      (await surveyServer(project, machine, { allowCleartext })).hints.forEach(warn);
  }
  return findWorkspace(options, checkout);
}

/**
 * The same for a command that needs no directory. A project that is not the directory's own is the server's alone.
 * So is any project for a command that `syncs` on the side, if that would be the first upload of a `--dir`.
 */
export function findTarget(options: TargetOptions, { syncs = false } = {}): Target {
  const { project: key, dir } = options;
  if (key && !dir) {
    const project = findProject(process.cwd(), thisMachine());
    if (project.pause || project.key !== key)
      return onServer(project.pause ? project.ownEnv : project.env, key);
  }
  try {
    const workspace = withOwnKey(findWorkspace(options));
    const { env, projectKey, folders } = workspace;
    const isNew = dir && !savedFolder(env, folders[0]) && holdsNotes(env, folders[0]);
    return isNew && syncs ? onServer(env, projectKey) : workspace;
  } catch (error) {
    if (key && error instanceof ProblemError) return onServer(process.env, key);
    throw error;
  }
}
