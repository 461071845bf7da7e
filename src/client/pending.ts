import { join } from "node:path";
import type { Disk } from "../sync/disk.js";
import { localDisk } from "../sync/local-disk.js";
import { findPending, type Pending } from "../sync/pending.js";
import { recallHome } from "./home.js";
import { stateFile, type Target } from "./state-file.js";

export function diskOf(env: NodeJS.ProcessEnv, { dir }: Target): Disk {
  return localDisk(dir, join(recallHome(env), "set-aside"));
}

/** What is waiting, held or clashing in a directory. Quick: it takes no lock and makes no request. */
export function pendingIn(env: NodeJS.ProcessEnv, target: Target): Pending {
  return findPending(diskOf(env, target), stateFile(env, target).load(), target.skipFolders);
}
