// A note syncs with one key. The saved states are the record of which: there is one for each folder and its key.
import { dirname, join } from "node:path";
import { isSamePlace, pathInside, placeOf } from "../../platform/files.js";
import { allItems } from "../../sdk/pages.js";
import { isDenied, RecallError } from "../../sdk/recall-error.js";
import { isAmong } from "../../sync/only.js";
import { SHARED_FOLDERS, SHARED_NAMES } from "../folder-kinds.js";
import { isGranted, saveMembership } from "../home/membership.js";
import { readPerson, savePerson } from "../home/person.js";
import {
  type Folder,
  removeState,
  type SavedFolder,
  savedFolder,
  savedFolders,
  syncedFolders,
} from "../home/state-file.js";
import { ProblemError } from "../problems.js";
import type { Server } from "../server.js";
import { holdsNotes, type IdleFolder, NEEDS_SHARED, scanFolder, type Workspace } from "./workspace.js";

type Env = NodeJS.ProcessEnv;

const syncedAt = (saved: SavedFolder | undefined) => saved?.state.lastSyncAt ?? "";

function covers(outer: Folder, inner: Folder): boolean {
  const way = pathInside(placeOf(outer.dir), placeOf(inner.dir));
  if (way && !isAmong(outer.only, `${way}/`)) return false;
  const names = way?.toLowerCase().split("/");
  if (!names || names.some((name) => name.startsWith("."))) return false;
  return !outer.skipFolders?.includes(names[0] ?? "");
}

/**
 * The other folders that have synced files which this one would: its own directory under another key, or one inside
 * or around it. Each is `outdated` if it holds no note, or if its directory has since synced with this folder's key.
 */
function overlapping(env: Env, folder: Folder): { other: Folder; outdated: boolean }[] {
  const saved = savedFolder(env, folder);
  // This spares most syncs the reading of every state.
  const skipsAsBefore = (saved?.folder.skipFolders ?? []).every((name) => folder.skipFolders?.includes(name));
  if (saved?.folder.isChecked && skipsAsBefore) return [];

  return syncedFolders(env).flatMap((theirs) => {
    const other = theirs.folder;
    const isHere = isSamePlace(other.dir, folder.dir);
    if (isHere && other.projectKey === folder.projectKey) return [];
    // A shared folder's project skips it, though the state that the project saved last may not say so yet.
    if (folder.name && !folder.isOutside && isSamePlace(other.dir, dirname(folder.dir))) return [];
    if (!covers(folder, other) && !covers(other, folder)) return [];
    return { other, outdated: (isHere && syncedAt(theirs) < syncedAt(saved)) || !holdsNotes(env, other) };
  });
}

const mixing = (wanted: Folder, other: Folder) =>
  new ProblemError({ kind: isSamePlace(wanted.dir, other.dir) ? "otherKey" : "nested", wanted, other });

/** Throws, as a sync would, if some of the directory's notes belong to another project than the one named. */
export function withOwnKey(workspace: Workspace): Workspace {
  const [folder] = workspace.folders;
  const found = overlapping(workspace.env, folder).find(({ outdated }) => !outdated);
  if (found) throw mixing(folder, found.other);
  return workspace;
}

/** The same before a sync, but a project may have been renamed to this key. Returns the states to be removed. */
export async function checkKey({ env, client, membership }: Server, folder: Folder, signal?: AbortSignal) {
  // Only a checkout's folder has a `remote`, be it empty. Its notes are private, whatever its origin or settings say.
  if (!folder.name && folder.remote !== undefined && isGranted(membership, folder.projectKey))
    throw new Error(
      `${folder.projectKey} holds a team's notes, and no checkout may have it; choose another key with: recall link KEY`,
    );
  const wasRenamed = ({ projectKey }: Folder) =>
    client.sync.findBases({ projectKey }, { signal }).then(
      () => false,
      (error) => error instanceof RecallError && error.renamedTo === folder.projectKey,
    );
  const found = overlapping(env, folder);
  for (const { other } of found.filter(({ outdated }) => !outdated))
    if (!(isSamePlace(other.dir, folder.dir) && (await wasRenamed(other)))) throw mixing(folder, other);
  return found.map(({ other }) => other);
}

/** Whose notes the folder's directory holds. Undefined if it has not synced. */
export function personOf(env: Env, folder: Folder): string | undefined {
  return readPerson(env, folder) ?? (savedFolder(env, folder) ? "" : undefined);
}

/** Throws if the directory holds another person's notes than the credential's, and otherwise records whose they are. */
export async function checkPerson({ env, membership: { person } }: Server, folder: Folder, dryRun = false) {
  if (!dryRun) await saveMembership(env);
  const other = personOf(env, folder);
  if ((other ?? "") === person) return;
  if (other !== undefined && holdsNotes(env, folder))
    throw new ProblemError({ kind: "otherPerson", dir: folder.dir, other, person });
  if (dryRun) return;
  // Without another person's state there is none to remove, and a second hook may be making this one's.
  await (other === undefined ? savePerson(env, folder, person) : handOver(env, [folder], person));
}

/** The folders whose directories have synced as somebody else. */
export function othersFolders(env: Env, person: string, onDamaged: (error: Error) => void): Folder[] {
  const folders = savedFolders(env, onDamaged).map(({ folder }) => folder);
  return folders.filter((folder) => (personOf(env, folder) ?? person) !== person);
}

/** From now on their notes are that person's. A state tells of another person's project, so each starts afresh. */
export async function handOver(env: Env, folders: Folder[], person: string): Promise<void> {
  for (const folder of folders) removeState(env, folder);
  for (const folder of folders) await savePerson(env, folder, person);
}

/** Lets the directory's notes sync with this key from now on, and with no other. The owner must have asked for it. */
export function pairAfresh(env: Env, { dir, projectKey }: Pick<Folder, "dir" | "projectKey">): void {
  for (const { folder } of savedFolders(env))
    if (folder.projectKey !== projectKey && isSamePlace(folder.dir, dir)) removeState(env, folder);
}

/** The project's folder in each directory that has a state. Of two keys for one directory, the last synced counts. */
export function ownFolders(env: Env, onDamaged: (error: Error) => void): Folder[] {
  const all = savedFolders(env, onDamaged).filter(({ folder }) => !folder.name);
  const oldestFirst = all.toSorted((a, b) => (syncedAt(a) < syncedAt(b) ? -1 : 1));
  const latest = new Map(oldestFirst.map(({ folder }) => [placeOf(folder.dir), folder]));
  return all.map(({ folder }) => folder).filter((folder) => latest.get(placeOf(folder.dir)) === folder);
}

/**
 * A copy of a memory directory has the owner's shared notes in it, and no state that says so. Before `global/` first
 * goes to a project as an ordinary folder, it is therefore compared with the shared notes on the server.
 */
export async function copiesOfShared({ env, client }: Server, folder: Folder, signal?: AbortSignal) {
  const copies: IdleFolder[] = [];
  for (const name of SHARED_NAMES.filter((name) => !folder.skipFolders?.includes(name))) {
    const dir = join(folder.dir, name);
    if (!holdsNotes(env, { dir })) continue;
    const files = Object.entries(savedFolder(env, folder)?.state.files ?? {});
    if (files.some(([path, { bases }]) => path.startsWith(`${name}/`) && bases[0])) continue;

    const owner = SHARED_FOLDERS[name].nameIn(env);
    const used = syncedFolders(env).flatMap(({ folder }) => (folder.name === name ? folder.projectKey : []));
    const { notes } = scanFolder(env, { dir });
    for (const projectKey of new Set(owner ? [`${name}:${owner}`, ...used] : used)) {
      const shared = await allItems("files", (pageToken) =>
        client.sync.listFiles({ projectKey, pageToken }, { signal }),
      ).catch((error) => (isDenied(error) ? [] : Promise.reject(error)));
      const same = shared.find(({ filePath }) => notes.has(filePath))?.filePath;
      if (!same) continue;
      copies.push({ name, dir, reason: `${same} in it is one of your shared notes, and ${NEEDS_SHARED}` });
      break;
    }
  }
  return copies;
}
