import { join } from "node:path";
import { readSettings } from "./settings.js";
import type { Target } from "./state-file.js";

/** The folders whose notes belong to no one project: those for all projects, and those for this machine. */
export const SHARED_FOLDERS = ["global", "machine"] as const;
export type SharedFolder = (typeof SHARED_FOLDERS)[number];

/** A shared folder that cannot sync, with the cause and the remedy. */
export interface Idle {
  folder: SharedFolder;
  dir: string;
  reason: string;
}

/** A directory of notes: its project, and the shared folders inside it. */
export interface Memory {
  /** The environment to connect with. */
  env: NodeJS.ProcessEnv;
  project: Target;
  shared: Target[];
  idle: Idle[];
}

const UNNAMED = {
  global:
    "this machine does not know whose notes for all projects to use; run 'recall connect --global NAME'",
  machine: "this machine has no name; run 'recall connect', or set RECALL_SOURCE_ENV",
};

/** These keys hold the shared folders, so no checkout may have one. */
export function isReservedKey(key: string): boolean {
  return /^\s*(global|machine):/i.test(key);
}

/**
 * The shared folders are named by `ownEnv`, in which a repository has had no say. With `closed`, which is the reason,
 * they do not sync.
 */
export function memoryOf(
  project: Target,
  env: NodeJS.ProcessEnv,
  { ownEnv = env, closed }: { ownEnv?: NodeJS.ProcessEnv; closed?: string } = {},
): Memory {
  if (isReservedKey(project.projectKey)) return { env, project, shared: [], idle: [] };

  const settings = readSettings(ownEnv);
  const names = {
    global: ownEnv.RECALL_GLOBAL_NAME?.trim() || settings.globalName,
    machine: ownEnv.RECALL_SOURCE_ENV?.trim() || settings.machineName,
  };
  const skipFolders = [...(project.skipFolders ?? []), ...SHARED_FOLDERS];
  const memory: Memory = { env, project: { ...project, skipFolders }, shared: [], idle: [] };
  for (const folder of SHARED_FOLDERS) {
    const dir = join(project.dir, folder);
    if (names[folder] && !closed)
      memory.shared.push({ folder, dir, projectKey: `${folder}:${names[folder]}` });
    else memory.idle.push({ folder, dir, reason: closed ?? UNNAMED[folder] });
  }
  return memory;
}

export function targetsOf({ project, shared }: Memory): Target[] {
  return [project, ...shared];
}

/** Where a note syncs to, from its path in the directory. Throws if it lies in a folder that does not sync. */
export function locate(
  { project, shared, idle }: Memory,
  path: string,
): { target: Target; filePath: string } {
  const holds = ({ folder }: { folder?: string }) => path.startsWith(`${folder}/`);
  const reason = idle.find(holds)?.reason;
  if (reason) throw new Error(reason);
  const target = shared.find(holds);
  return target
    ? { target, filePath: path.slice(path.indexOf("/") + 1) }
    : { target: project, filePath: path };
}
