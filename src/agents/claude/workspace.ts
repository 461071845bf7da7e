import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { serverUrl } from "../../client/home/settings.js";
import { INDEX, openWorkspace, type Workspace } from "../../client/workspace/workspace.js";
import { listDirectory, pathInside, placeOf } from "../../platform/files.js";
import { claudeHome, type Machine } from "./machine.js";
import type { Project } from "./project.js";
import { readRecords } from "./records.js";
import { isVouchedFor } from "./trust.js";

/** Claude Code may keep a team's notes and its own logs here, and neither is the owner's memory. */
const SKIP_FOLDERS = ["team", "logs"];

const isInside = (root: string, dir: string) => pathInside(placeOf(root), placeOf(dir)) !== undefined;

/** All that a session in this checkout syncs. */
export function workspaceOf(project: Project): Workspace {
  const folder = { ...keyOf(project), dir: project.dir, skipFolders: SKIP_FOLDERS };
  return openWorkspace(project.env, folder, sharingOf(project));
}

/** A directory that was named by hand, with the key that was named for it or with a checkout's. */
export function workspaceAt(dir: string, key: string | Project, machine: Machine, shared = false): Workspace {
  const [env, folder, sharing] =
    typeof key === "string"
      ? [machine.env, { projectKey: key }, { env: machine.env }]
      : [key.env, keyOf(key), sharingOf(key)];
  if (isMemoryDir(dir, machine))
    return openWorkspace(env, { ...folder, dir, skipFolders: SKIP_FOLDERS }, sharing);
  return openWorkspace(env, { ...folder, dir }, shared ? sharing : undefined);
}

/** A key from a variable is shared on purpose, so the server is given no remote to check. */
function keyOf({ key, keySource, remote }: Project) {
  return { projectKey: key, remote: keySource === "variable" ? "" : remote };
}

const sharingOf = (project: Project) => ({ env: project.ownEnv, closed: whyClosed(project) });

/** A repository that was trusted with its own notes must still neither read nor write those of every project. */
function whyClosed({ claims, env, ownEnv, dir, root }: Project): string | undefined {
  const claim = (wanted: string) => claims.find(({ name }) => name.toUpperCase() === wanted.toUpperCase());
  const server = claim("RECALL_URL");
  const bare = (url = "") => url.replace(/\/+$/, "");
  if (server && !isVouchedFor(server, ownEnv) && bare(serverUrl(env)) !== bare(serverUrl(ownEnv)))
    return "shared notes do not go to a server that a repository names; move them to another project";
  if (claim("autoMemoryDirectory") && isInside(root, dir))
    return "shared notes are not kept inside a checkout; move them to another project";
  return undefined;
}

/** Whether it lies where Claude Code keeps memory, or checkouts have used it for that and it lies in none of them. */
function isMemoryDir(dir: string, machine: Machine): boolean {
  const isUsual = /^[^/]+\/memory$/.test(pathInside(join(claudeHome(machine), "projects"), dir) ?? "");
  const records = readRecords(dir, machine);
  const isUsed = records.length > 0 && !records.some(({ root }) => isInside(root, dir));
  return isUsual || isUsed;
}

/**
 * Gives a directory that holds only shared notes an empty index. Claude Code would otherwise write one that lists
 * them, and that would go to machines which have other ones.
 */
export function keepSharedOutOfIndex({ dir, folders, idle }: Workspace): void {
  const names = listDirectory(dir).filter((name) => !name.startsWith("."));
  const isShared = (name: string) => [...folders, ...idle].some((folder) => folder.name === name);
  if (names.length > 0 && names.every(isShared) && !existsSync(join(dir, INDEX)))
    writeFileSync(join(dir, INDEX), "", { flag: "a" });
}
