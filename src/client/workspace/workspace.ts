// A Workspace is a value, and what can be done with one is functions in this folder, so that a hook loads only those
// that it calls. This file and status.ts make no request and load no SDK.
import { existsSync, mkdirSync } from "node:fs";
import { dirname, join, resolve, sep } from "node:path";
import { isSamePlace, pathInside } from "../../platform/files.js";
import { whenFree } from "../../platform/open-files.js";
import { checkFilePath } from "../../protocol/names.js";
import { TEAM_FOLDER } from "../../protocol/people.js";
import { unfitName } from "../../sync/note-names.js";
import { isAmong } from "../../sync/only.js";
import { readNote, whyUnread } from "../../sync/scan.js";
import {
  isReservedKey,
  kindOfKey,
  type OutsideName,
  SHARED_FOLDERS,
  SHARED_NAMES,
  type SharedName,
} from "../folder-kinds.js";
import { type Folder, shownPath, syncedFolders } from "../home/state-file.js";
import { didYouMean } from "../near-name.js";
import { describeCause } from "../problems.js";
import { diskOf, holdsNotes, type IdleFolder, isIdle, namedFolder, scanFolder } from "./folders.js";
import { outsideFolder } from "./outside-folders.js";
import { teamFolderOf } from "./team-folder.js";

export { INDEX } from "../../sync/note-names.js";
export { diskOf, holdsNotes, type IdleFolder, scanFolder };

type Env = NodeJS.ProcessEnv;

/** A project on the server, and the folders here that go with it. With none, a command acts on the server alone. */
export interface Target {
  /** The environment to connect with. */
  env: Env;
  projectKey: string;
  dir?: string;
  folders: Folder[];
  idle: IdleFolder[];
  /** Looks at the directory afresh. */
  reopen?(): Workspace;
}

/** A directory of notes: the project's own folder, then the shared folders inside it, then those outside. */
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
  /** The agent's own folders that the owner has turned on, and where they are. */
  outside?: { name: OutsideName; dir: string }[];
}

export const NEEDS_SHARED =
  "outside an agent's memory directory those sync only with --shared; add that, or move the folder";

/** It only reads. Without `sharing`, a folder called `global` is part of the project like any other. */
export function openWorkspace(env: Env, project: Folder, sharing?: Sharing): Workspace {
  const others = isReservedKey(project.projectKey) ? [] : otherFolders(env, project, sharing);
  const apart = others.flatMap(({ name, isOutside }) => (name && !isOutside ? name : []));
  const skipFolders = [...(project.skipFolders ?? []), ...apart];
  const isAmbiguous = (path: string) => others.some((folder) => folder.isOutside && couldHold(folder, path));
  const own = { ...project, skipFolders, isAmbiguous, only: kindOfKey(project.projectKey)?.only };
  return {
    ...{ env, projectKey: project.projectKey, dir: project.dir },
    folders: [own, ...others.flatMap((folder) => (isIdle(folder) ? [] : folder))],
    idle: others.filter(isIdle),
    reopen: () => openWorkspace(env, project, sharing),
  };
}

function otherFolders(env: Env, project: Folder, sharing?: Sharing): (Folder | IdleFolder)[] {
  const noTeam = sharing ? sharing.closed : `${TEAM_FOLDER}/ holds the team's notes, and ${NEEDS_SHARED}`;
  const outside = sharing && !sharing.closed ? (sharing.outside ?? []) : [];
  return [
    ...SHARED_NAMES.map((name) => sharedFolder(env, name, join(project.dir, name), sharing)),
    teamFolderOf(env, project, noTeam),
    ...outside.map(({ name, dir }) => outsideFolder(env, sharing?.env ?? env, name, dir)),
  ].filter((folder) => folder !== undefined);
}

function sharedFolder(env: Env, name: SharedName, dir: string, sharing?: Sharing) {
  if (sharing) {
    const owner = SHARED_FOLDERS[name].nameIn(sharing.env);
    if (owner && !sharing.closed) return namedFolder(name, dir, owner);
    return { name, dir, reason: sharing.closed ?? SHARED_FOLDERS[name].unnamed };
  }
  if (!holdsNotes(env, { dir })) return undefined;
  // If it has synced as a shared folder, it holds the owner's own notes, and they must not pass for the project's.
  const synced = syncedFolders(env).map(({ folder }) => folder);
  const formerly = synced.find((other) => isReservedKey(other.projectKey) && isSamePlace(other.dir, dir));
  return formerly && { name, dir, reason: `${name}/ holds your shared notes, and ${NEEDS_SHARED}`, formerly };
}

/**
 * Any call may bring word of a grant or a removal, and so change which folders there are. This changes the target
 * itself, so that whoever holds it cannot go on to hand a model the notes of a team that it has left.
 */
export function refreshFolders(target: Target): void {
  const { folders, idle } = target.reopen?.() ?? target;
  Object.assign(target, { folders, idle });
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
export function findNote(target: Target, file: string): Note {
  const { projectKey, dir, folders, idle } = target;
  const inside = dir && pathInside(dir, resolve(file));
  const others: (Folder | IdleFolder)[] = [...idle, ...folders];
  const outside = inside === undefined ? others.find((folder) => leadsInto(folder, file)) : undefined;
  const given = outside ? shownPath(outside, pathInside(outside.dir, resolve(file)) ?? "") : inside;
  const path = (given ?? file.replaceAll(sep, "/")).replace(/^\.\//, "").normalize("NFC");
  checkFilePath(path);

  const filePath = path.slice(path.indexOf("/") + 1);
  function holds(folder: Folder | IdleFolder): boolean {
    if (!couldHold(folder, path)) return false;
    if (!folder.isOutside) return true;
    // The project may have a folder of that name itself. Its note needs the `./` only if both are there.
    const isOnlyProjects = existsSync(join(dir ?? "", path)) && !existsSync(join(folder.dir, filePath));
    return inside === undefined && !file.replaceAll(sep, "/").startsWith("./") && !isOnlyProjects;
  }
  const folder = outside ?? others.find(holds);
  if (!folder)
    return { path: shownPath(folders[0] ?? {}, path), projectKey, filePath: path, folder: folders[0] };
  if (isIdle(folder)) throw new Error(folder.reason);
  return { path, projectKey: folder.projectKey, filePath, folder };
}

/** Whether a note of that folder could be shown with this path. */
export function couldHold({ name, only }: Pick<Folder, "name" | "only">, path: string): boolean {
  return name !== undefined && path.startsWith(`${name}/`) && isAmong(only, path.slice(name.length + 1));
}

function leadsInto({ dir, isOutside, only }: Folder | IdleFolder, file: string): boolean {
  const way = isOutside && pathInside(dir, resolve(file));
  return way ? isAmong(only, way) : false;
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
  const paths = workspace.folders.flatMap((folder) =>
    [...scanFolder(workspace.env, folder).notes.keys()].map((path) => shownPath(folder, path)),
  );
  const remedy = didYouMean(note.path, paths) || "; check the name, or run 'recall sync' first";
  throw new Error(`there is no ${note.path} in ${workspace.dir}${remedy}`);
}

export async function writeText({ folder, filePath }: LocalNote, text: string): Promise<void> {
  const { default: writeFileAtomic } = await import("write-file-atomic");
  const file = join(folder.dir, filePath);
  // Windows would take `a:b.md` for a hidden stream of the file `a`.
  const unfit = !existsSync(file) && unfitName(filePath, diskOf(process.env, folder).rules);
  if (unfit) throw new Error(`${filePath}: ${describeCause(unfit, filePath)}`);
  mkdirSync(dirname(file), { recursive: true });
  whenFree(() => writeFileAtomic.sync(file, text));
}

/** The texts of a folder's notes, by path. */
export function readTexts({ env }: Workspace, folder: Folder): Map<string, string> {
  const disk = diskOf(env, folder);
  return new Map(
    [...scanFolder(env, folder).notes].map(([path, { name }]) => [path, readNote(disk, name).toString()]),
  );
}
