import { existsSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { serverUrl } from "../../client/home/settings.js";
import { savedFolder } from "../../client/home/state-file.js";
import { INDEX, openWorkspace, type Sharing, type Workspace } from "../../client/workspace/workspace.js";
import { isInside, isSamePlace, listDirectory, pathInside, placeOf } from "../../platform/files.js";
import { shellWord } from "../../platform/text.js";
import { HIDDEN_HOST } from "../../protocol/remotes.js";
import { alsoSynced } from "./also.js";
import { discoverProjects } from "./discover.js";
import { claudeHome, type Machine, thisMachine } from "./machine.js";
import type { Project } from "./project.js";
import { type CheckoutRecord, readRecords } from "./records.js";
import { isVouchedFor } from "./settings.js";

/** Claude Code may keep a team's notes and its own logs here, and neither is the owner's memory. */
const SKIP_FOLDERS = ["team", "logs"];

/** All that a session in this checkout syncs. */
export function workspaceOf(project: Project): Workspace {
  const folder = { ...keyOf(project), dir: project.dir, skipFolders: SKIP_FOLDERS };
  return openWorkspace(project.env, folder, withOutside(sharingOf(project), thisMachine()));
}

/** A directory that was named by hand, with the key that was named for it or with a checkout's. */
export function workspaceAt(dir: string, key: string | Project, machine: Machine, shared = false): Workspace {
  const [env, folder, sharing] =
    typeof key === "string"
      ? [machine.env, { projectKey: key }, { env: machine.env }]
      : [key.env, keyOf(key), sharingOf(key)];
  if (isMemoryDir(dir, machine))
    return openWorkspace(env, { ...folder, dir, skipFolders: SKIP_FOLDERS }, withOutside(sharing, machine));
  return openWorkspace(env, { ...folder, dir }, shared ? sharing : undefined);
}

/** A key from a variable is shared on purpose, so the server is given no remote to check. */
export function keyOf({ key, keySource, remote, host, remotes }: Project) {
  if (keySource === "variable") return { projectKey: key, remote: "" };
  const isGuess = keySource === "remote" && remotes.origin?.isProxied;
  return { projectKey: key, remote, remoteHost: isGuess ? HIDDEN_HOST : host };
}

function withOutside(sharing: Sharing, machine: Machine): Sharing {
  return { ...sharing, outside: alsoSynced({ ...machine, env: sharing.env }) };
}

const sharingOf = (project: Project) => ({ env: project.ownEnv, closed: whyClosed(project) });

/** A repository, even one that is trusted with its own notes, must neither read nor write those of every project. */
function whyClosed({ claims, env, ownEnv, dir, root, checkout }: Project): string | undefined {
  const claim = (wanted: string) => claims.find(({ name }) => name.toUpperCase() === wanted.toUpperCase());
  const server = claim("RECALL_URL");
  const bare = (url = "") => url.replace(/\/+$/, "");
  if (server && !isVouchedFor(server, ownEnv) && bare(serverUrl(env)) !== bare(serverUrl(ownEnv)))
    return "shared notes do not go to a server that a repository names; move them to another project";
  // They would be one `git add` from being published. A home that is itself a repository is the owner's own affair.
  const isRisky = () => checkout.gitConfig && !isInside(root, claudeHome({ ...thisMachine(), env: ownEnv }));
  if (isInside(root, dir) && (claim("autoMemoryDirectory") || isRisky()))
    return "shared notes are not kept inside a checkout; move them to another project";
  return undefined;
}

function isUsualMemoryDir(dir: string, machine: Machine): boolean {
  const projects = join(claudeHome(machine), "projects");
  const ways = [pathInside(projects, dir), pathInside(placeOf(projects), placeOf(dir))];
  return ways.some((way) => /^[^/]+\/memory$/.test(way ?? ""));
}

/** Whether it lies where Claude Code keeps memory, or checkouts have used it for that, and it lies in none of them. */
function isMemoryDir(dir: string, machine: Machine): boolean {
  const records = readRecords(dir, machine);
  return (
    (isUsualMemoryDir(dir, machine) || records.length > 0) && !records.some(({ root }) => isInside(root, dir))
  );
}

/** The checkouts whose memory a directory is. Until it has synced, that includes those with no record yet. */
export function checkoutsUsing({ env, dir, folders }: Workspace, machine: Machine): CheckoutRecord[] {
  const records = readRecords(dir, machine);
  if (records.length > 0 || !isUsualMemoryDir(dir, machine) || savedFolder(env, folders[0])) return records;
  return discoverProjects(machine, { cwd: process.cwd() }).projects.filter((project) =>
    isSamePlace(project.dir, dir),
  );
}

/**
 * The directory that a command run in `cwd` is about. Inside a memory directory that is the checkout which uses it, and
 * not a new project made of the notes' own folder. The same goes for the rest of Claude Code's folder for a project.
 */
export function checkoutFor(cwd: string, machine: Machine): string {
  const dir = memoryDirAround(cwd, machine);
  if (!dir) return cwd;
  const root = checkoutOf(dir, machine);
  if (root) return root;
  throw new Error(
    `this is a memory directory of Claude Code's, and its checkout was not found; run this there, or give --dir ${shellWord(dir)} --project KEY`,
  );
}

function memoryDirAround(dir: string, machine: Machine): string | undefined {
  if (isMemoryDir(dir, machine)) return dir;
  if (isUsualMemoryDir(join(dir, "memory"), machine)) return join(dir, "memory");
  return dir === dirname(dir) ? undefined : memoryDirAround(dirname(dir), machine);
}

/** The checkout that uses a directory as its memory now, if one does. */
export function checkoutOf(dir: string, machine: Machine): string | undefined {
  const roots = readRecords(dir, machine).map(({ root }) => root);
  const { projects } = discoverProjects(machine, { cwd: process.cwd(), roots });
  return projects.find((project) => isSamePlace(project.dir, dir))?.root;
}

/**
 * Gives a directory that holds only shared notes an empty index. Claude Code would otherwise write one that lists
 * them, and that would go to machines which have other ones.
 */
export function keepSharedOutOfIndex({ dir, folders, idle }: Workspace): void {
  const names = listDirectory(dir).filter((name) => !name.startsWith("."));
  const isShared = (name: string) =>
    [...folders, ...idle].some((folder) => folder.name === name && !folder.isOutside);
  if (names.length > 0 && names.every(isShared) && !existsSync(join(dir, INDEX)))
    writeFileSync(join(dir, INDEX), "", { flag: "a" });
}
