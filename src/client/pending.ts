import { join } from "node:path";
import type { Disk } from "../sync/disk.js";
import { localDisk } from "../sync/local-disk.js";
import { findPending, type Pending } from "../sync/pending.js";
import { newState, type Skipped } from "../sync/state.js";
import { combine } from "./combine.js";
import { recallHome } from "./home.js";
import { type Idle, type Memory, targetsOf } from "./memory.js";
import { stateFile, type Target } from "./state-file.js";

export function diskOf(env: NodeJS.ProcessEnv, { dir }: Pick<Target, "dir">): Disk {
  return localDisk(dir, join(recallHome(env), "set-aside"));
}

/** What is waiting, held or clashing in a directory. Quick: it takes no lock and makes no request. */
export function pendingIn(env: NodeJS.ProcessEnv, target: Target): Pending {
  return findPending(diskOf(env, target), stateFile(env, target).load(), target.skipFolders);
}

/** The same for a project together with its shared folders. */
export function pendingOf(memory: Memory): Pending {
  const { env, idle } = memory;
  const pending = combine(targetsOf(memory).map((target) => [target, pendingIn(env, target)]));
  return { ...pending, skipped: [...pending.skipped, ...stranded(env, idle)] };
}

/** Of the folders that cannot sync, those that hold notes. The others are no loss. */
export function stranded(env: NodeJS.ProcessEnv, idle: Idle[]): Skipped[] {
  return idle
    .filter((folder) => findPending(diskOf(env, folder), newState()).waiting.length > 0)
    .map(({ folder, reason }) => ({ path: `${folder}/`, reason }));
}
