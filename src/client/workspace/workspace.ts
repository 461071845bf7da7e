// A Workspace is a value, and what can be done with one is functions in this folder, so that a hook loads only those
// that it calls. This file and status.ts make no request and load no SDK.
import { mkdirSync } from "node:fs";
import { dirname, join, resolve, sep } from "node:path";
import { isSamePlace, pathInside } from "../../platform/files.js";
import { checkFilePath } from "../../protocol/names.js";
import { type Disk, localDisk } from "../../sync/disk.js";
import { readNote, scan, whyUnread } from "../../sync/scan.js";
import { newState } from "../../sync/state.js";
import { type FolderName, isReservedKey, SHARED_FOLDERS, SHARED_NAMES } from "../folder-kinds.js";
import { recallHome } from "../home/saved-file.js";
import { type Folder, syncedFolders } from "../home/state-file.js";
import { describeCause } from "../problems.js";

export { INDEX } from "../../sync/note-names.js";

type Env = NodeJS.ProcessEnv;

/** A shared folder that is kept out of the project, and does not sync either. */
export interface IdleFolder {
  name: FolderName;
  dir: string;
  /** The cause and the remedy. */
  reason: string;
  /** How it synced until now, if all that it lacks is `--shared`. */
  formerly?: Folder;
}

/** A project on the server, and the folders here that go with it. With none, a command acts on the server alone. */
export interface Target {
  /** The environment to connect with. */
  env: Env;
  projectKey: string;
  dir?: string;
  folders: Folder[];
  idle: IdleFolder[];
}

/** A directory of notes: the project's own folder, then the shared folders inside it. */
export interface Workspace extends Target {
  dir: string;
  folders: [project: Folder, ...shared: Folder[]];
}

export function onServer(env: Env, projectKey: string): Target {
  return { env, projectKey, folders: [], idle: [] };
}

export interface Sharing {
  /** The environment that names the shared folders, in which a repository has had no say. */
  env: Env;
  /** Why they must not sync here, if they must not. */
  closed?: string;
}

export const NEEDS_SHARED =
  "outside an agent's memory directory those sync only with --shared; add that, or move the folder";

/** It only reads. Without `sharing`, a folder called `global` is part of the project like any other. */
export function openWorkspace(env: Env, project: Folder, sharing?: Sharing): Workspace {
  const [shared, idle]: [Folder[], IdleFolder[]] = [[], []];
  for (const name of isReservedKey(project.projectKey) ? [] : SHARED_NAMES) {
    const dir = join(project.dir, name);
    if (sharing) {
      const owner = SHARED_FOLDERS[name].nameIn(sharing.env);
      if (owner && !sharing.closed) shared.push({ name, dir, projectKey: `${name}:${owner}` });
      else idle.push({ name, dir, reason: sharing.closed ?? SHARED_FOLDERS[name].unnamed });
    } else if (holdsNotes(env, { dir })) {
      // If it has synced as a shared folder, it holds the owner's own notes, and they must not pass for the project's.
      const synced = syncedFolders(env).map(({ folder }) => folder);
      const formerly = synced.find((other) => isReservedKey(other.projectKey) && isSamePlace(other.dir, dir));
      if (formerly)
        idle.push({ name, dir, reason: `${name}/ holds your shared notes, and ${NEEDS_SHARED}`, formerly });
    }
  }
  const apart = SHARED_NAMES.filter((name) => [...shared, ...idle].some((folder) => folder.name === name));
  const own = { ...project, skipFolders: [...(project.skipFolders ?? []), ...apart] };
  return { env, projectKey: project.projectKey, dir: project.dir, folders: [own, ...shared], idle };
}

export function diskOf(env: Env, { dir }: { dir: string }): Disk {
  return localDisk(dir, recallHome(env, "set-aside"));
}

export function scanFolder(env: Env, folder: Pick<Folder, "dir" | "skipFolders">) {
  return scan(diskOf(env, folder), newState(), folder.skipFolders ?? []);
}

/** A directory that cannot be listed may hold anything. */
export function holdsNotes(env: Env, folder: Pick<Folder, "dir" | "skipFolders">): boolean {
  try {
    const { notes, blocked } = scanFolder(env, folder);
    return notes.size + blocked.length > 0;
  } catch {
    return true;
  }
}

export interface Note {
  /** In the project's directory, as the owner knows it. */
  path: string;
  projectKey: string;
  /** In that project, which for a shared note lacks the folder. */
  filePath: string;
  folder?: Folder;
}

export interface LocalNote extends Note {
  folder: Folder;
}

/** The note that an argument means. `file` is its path in the directory, or leads there from here. */
export function findNote(workspace: Workspace, file: string): LocalNote;
export function findNote(target: Target, file: string): Note;
export function findNote({ projectKey, dir, folders, idle }: Target, file: string): Note {
  const inside = (dir && pathInside(dir, resolve(file))) ?? file.replaceAll(sep, "/");
  const path = inside.replace(/^\.\//, "").normalize("NFC");
  checkFilePath(path);
  const holds = ({ name }: { name?: string }) => name !== undefined && path.startsWith(`${name}/`);
  const reason = idle.find(holds)?.reason;
  if (reason) throw new Error(reason);
  const shared = folders.find(holds);
  if (!shared) return { path, projectKey, filePath: path, folder: folders[0] };
  return { path, projectKey: shared.projectKey, filePath: path.slice(path.indexOf("/") + 1), folder: shared };
}

/** The note's text on this disk, if it is there. */
export function readText({ env }: Target, { path, folder, filePath }: Note): string | undefined {
  const disk = folder && diskOf(env, folder);
  try {
    return disk?.read(filePath) && readNote(disk, filePath).toString();
  } catch (cause) {
    throw new Error(`${path}: ${describeCause(whyUnread(cause), path)}`, { cause });
  }
}

export function requireText(workspace: Workspace, note: Note): string {
  const text = readText(workspace, note);
  if (text !== undefined) return text;
  throw new Error(`there is no ${note.path} in ${workspace.dir}; check the name, or run 'recall sync' first`);
}

export async function writeText({ folder, filePath }: LocalNote, text: string): Promise<void> {
  const { default: writeFileAtomic } = await import("write-file-atomic");
  mkdirSync(dirname(join(folder.dir, filePath)), { recursive: true });
  writeFileAtomic.sync(join(folder.dir, filePath), text);
}

/** The texts of a folder's notes, by path. */
export function readTexts({ env }: Workspace, folder: Folder): Map<string, string> {
  const disk = diskOf(env, folder);
  return new Map(
    [...scanFolder(env, folder).notes].map(([path, { name }]) => [path, readNote(disk, name).toString()]),
  );
}
