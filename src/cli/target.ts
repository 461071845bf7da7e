import { resolve } from "node:path";
import type { Command } from "commander";

/** A directory of notes, and the project that it syncs with. */
export interface Target {
  dir: string;
  projectKey: string;
  /** The repository's full remote path, if the key came from it. */
  remote?: string;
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

export async function resolveTarget(options: TargetOptions, env: NodeJS.ProcessEnv): Promise<Target> {
  const projectKey = options.project ?? env.RECALL_PROJECT_KEY;
  if (!projectKey) throw new Error("give the project with --project KEY");
  return { dir: resolve(options.dir ?? "."), projectKey };
}
