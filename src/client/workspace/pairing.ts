// A note syncs with one key. The saved states are the record of which: there is one for each folder and its key.
import { dirname } from "node:path";
import { pathInside, placeOf } from "../../platform/files.js";
import { type Folder, removeState, savedFolder, savedStates, syncedFolders } from "../home/state-file.js";
import { ProblemError } from "../problems.js";
import { holdsNotes, type Workspace } from "./workspace.js";

type Env = NodeJS.ProcessEnv;

function covers(outer: Folder, inner: Folder): boolean {
  const names = pathInside(placeOf(outer.dir), placeOf(inner.dir))?.toLowerCase().split("/");
  if (!names || names.some((name) => name.startsWith("."))) return false;
  return !outer.skipFolders?.includes(names[0] ?? "");
}

/** The other folders that have synced files which this one would: its own under another key, or one in or around it. */
export function overlapping(env: Env, folder: Folder): Folder[] {
  const isAt = (other: Folder, dir: string) => placeOf(other.dir) === placeOf(dir);
  const isSelf = (other: Folder) => other.projectKey === folder.projectKey && isAt(other, folder.dir);
  // A shared folder's project skips it, though the state that the project saved last may not say so yet.
  const isItsProject = (other: Folder) => folder.name && isAt(other, dirname(folder.dir));
  return syncedFolders(env)
    .filter((other) => !isSelf(other) && !isItsProject(other))
    .filter((other) => covers(folder, other) || covers(other, folder));
}

/** The same, but none for a folder that has synced these files before. That spares most syncs reading every state. */
export function newlyOverlapping(env: Env, folder: Folder): Folder[] {
  const saved = savedFolder(env, folder);
  const isKnown = saved && (saved.skipFolders ?? []).every((name) => folder.skipFolders?.includes(name));
  return isKnown ? [] : overlapping(env, folder);
}

/** Throws, as a sync would, if some of the directory's notes belong to another project than the one named. */
export function withOwnKey(workspace: Workspace): Workspace {
  const { env, folders } = workspace;
  const other = newlyOverlapping(env, folders[0]).find((other) => holdsNotes(env, other));
  if (other) throw new ProblemError({ kind: "otherKey", wanted: workspace, other });
  return workspace;
}

/** Lets the folder's notes sync with its key from now on, and with no other. The owner must have asked for it. */
export function pairAfresh(env: Env, folder: Folder): void {
  for (const other of overlapping(env, folder)) removeState(env, other);
}

/** The project's folder in each directory that has a state. Of two keys for one directory, the last synced counts. */
export function ownFolders(env: Env, onDamaged: (error: Error) => void): Folder[] {
  const all = savedStates(env, onDamaged).filter(({ folder }) => !folder.name);
  const syncedAt = ({ state }: (typeof all)[number]) => Date.parse(state.lastSyncAt ?? "1970");
  const oldestFirst = all.toSorted((a, b) => syncedAt(a) - syncedAt(b)).map(({ folder }) => folder);
  const latest = new Map(oldestFirst.map((folder) => [placeOf(folder.dir), folder]));
  return all.map(({ folder }) => folder).filter((folder) => latest.get(placeOf(folder.dir)) === folder);
}
