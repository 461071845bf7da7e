import { resolve } from "node:path";
import type { Command } from "commander";
import { thisMachine } from "../claude/machine.js";
import { explainPause } from "../claude/pause.js";
import { findProject, LOCAL_KEY_HINT, moveIn } from "../claude/project.js";
import { projectTarget } from "../claude/targets.js";
import type { Target } from "../client/state-file.js";
import { warn } from "./output.js";

export interface ResolvedTarget extends Target {
  /** The environment to connect with: it has what the owner confirmed of the repository's settings. */
  env: NodeJS.ProcessEnv;
}

export interface TargetOptions {
  dir?: string;
  project?: string;
}

export function targetOptions(command: Command): Command {
  return command
    .option("--dir <dir>", "the directory of notes (default: this checkout's Claude Code memory)")
    .option("--project <key>", "the project key (default: RECALL_PROJECT_KEY, or this checkout's)");
}

/** Takes whatever the options leave open from this checkout. Throws, with the remedy, if that must not sync. */
export async function resolveTarget(options: TargetOptions, env: NodeJS.ProcessEnv): Promise<ResolvedTarget> {
  const named = options.project ?? env.RECALL_PROJECT_KEY;
  if (options.dir && named) return { dir: resolve(options.dir), projectKey: named, env };

  const machine = { ...thisMachine(), env };
  const project = findProject(process.cwd(), machine);
  const { pause } = project;
  const isNew = !options.dir && !options.project && (await moveIn(project, machine));
  if (pause) {
    const otherwise = options.dir || options.project ? " (or give both --dir and --project)" : "";
    throw new Error(explainPause(pause, project) + otherwise);
  }
  const isLocal = project.keySource === "local";
  if (options.dir && isLocal) throw new Error("give the directory's project with --project KEY");
  if (isNew && isLocal) warn(LOCAL_KEY_HINT);

  return {
    ...projectTarget(project),
    ...(options.dir && { dir: resolve(options.dir) }),
    ...(options.project && { projectKey: options.project, remote: undefined }),
    env: project.env,
  };
}
