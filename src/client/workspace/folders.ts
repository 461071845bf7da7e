import { type Disk, localDisk } from "../../sync/disk.js";
import { showingOnly } from "../../sync/only.js";
import { scan } from "../../sync/scan.js";
import { newState } from "../../sync/state.js";
import { FOLDER_KINDS, type FolderName } from "../folder-kinds.js";
import { recallHome } from "../home/saved-file.js";
import type { Folder } from "../home/state-file.js";

type Env = NodeJS.ProcessEnv;

/** Which files on the disk a folder is. */
type Files = Pick<Folder, "dir" | "only" | "skipFolders">;

/** A folder that is kept out of the project, and does not sync either. */
export interface IdleFolder extends Pick<Folder, "dir" | "only" | "isOutside" | "isAnnounced"> {
  name: FolderName;
  /** The cause and the remedy. */
  reason: string;
  /** How it synced until now, if all that it lacks is `--shared`. */
  formerly?: Folder;
  /** It is the team's, and this machine's access to it has ended. */
  isLeft?: boolean;
}

export const isIdle = (folder: Folder | IdleFolder): folder is IdleFolder => "reason" in folder;

/** A folder of that kind. `keyName` is the part of its key after the colon. */
export function namedFolder(name: FolderName, dir: string, keyName: string): Folder & { name: FolderName } {
  const { prefix, purpose, caution, ...traits } = FOLDER_KINDS[name];
  return { ...traits, name, dir, projectKey: prefix + keyName };
}

export function diskOf(env: Env, { dir, only }: Files): Disk {
  return showingOnly(only, localDisk(dir, recallHome(env, "set-aside")));
}

export function scanFolder(env: Env, folder: Files) {
  return scan(diskOf(env, folder), newState(), folder.skipFolders ?? []);
}

/** A directory that cannot be listed may hold anything. */
export function holdsNotes(env: Env, folder: Files): boolean {
  try {
    const { notes, blocked } = scanFolder(env, folder);
    return notes.size + blocked.length > 0;
  } catch {
    return true;
  }
}
