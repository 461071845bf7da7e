import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { thisMachine } from "../claude/machine.js";
import { explainPause } from "../claude/pause.js";
import { findProject, LOCAL_KEY_HINT, moveIn } from "../claude/project.js";
import { memoryOfProject } from "../claude/project-memory.js";
import { type Memory, memoryOf } from "../client/memory.js";
import { warn } from "./output.js";

export interface TargetOptions {
  dir?: string;
  project?: string;
}

export function targetOptions(command: Command): Command {
  return command
    .option("--dir <dir>", "the directory of notes (default: this checkout's Claude Code memory)")
    .option("--project <key>", "the project key (default: RECALL_PROJECT_KEY, or this checkout's)");
}

export function allOption(): Option {
  return new Option("--all", "every project that Claude Code has on this machine").conflicts([
    "dir",
    "project",
  ]);
}

/** Takes whatever the options leave open from the checkout. Throws, with the remedy, if that must not sync. */
export async function resolveMemory(options: TargetOptions, checkout = process.cwd()): Promise<Memory> {
  const machine = thisMachine();
  const named = options.project ?? machine.env.RECALL_PROJECT_KEY;
  if (options.dir && named) return memoryOf({ dir: resolve(options.dir), projectKey: named }, machine.env);

  const project = findProject(checkout, machine);
  const { pause } = project;
  const isNew = !options.dir && !options.project && (await moveIn(project, machine));
  if (pause) {
    const otherwise = options.dir || options.project ? " (or give both --dir and --project)" : "";
    throw new Error(explainPause(pause, project) + otherwise);
  }
  const isLocal = project.keySource === "local";
  if (options.dir && isLocal) throw new Error("give the directory's project with --project KEY");
  if (isNew && isLocal) warn(LOCAL_KEY_HINT);

  return memoryOfProject(project, {
    ...(options.dir && { dir: resolve(options.dir) }),
    ...(options.project && { projectKey: options.project, remote: undefined }),
  });
}
