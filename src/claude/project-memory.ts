import { existsSync, writeFileSync } from "node:fs";
import { join, sep } from "node:path";
import { type Memory, memoryOf, SHARED_FOLDERS } from "../client/memory.js";
import { serverUrl } from "../client/settings.js";
import type { Target } from "../client/state-file.js";
import { INDEX } from "../sync/note-names.js";
import { type Project, remoteToCheck } from "./project.js";
import { listDirectory, realPath } from "./read-file.js";
import { isVouchedFor } from "./trust.js";

/** Claude Code may keep a team's notes and its own logs here, and neither is the owner's memory. */
const SKIP_FOLDERS = ["team", "logs"];

/** All that a session in this checkout syncs, or the same with `changes` to its project. */
export function memoryOfProject(project: Project, changes: Partial<Target> = {}): Memory {
  const { dir, key, env, ownEnv } = project;
  const target = { dir, projectKey: key, remote: remoteToCheck(project), skipFolders: SKIP_FOLDERS };
  return memoryOf({ ...target, ...changes }, env, { ownEnv, closed: whyClosed(project) });
}

/** A repository that was trusted with its own notes must still neither read nor write those of every project. */
function whyClosed({ claims, env, ownEnv, dir, root }: Project): string | undefined {
  const claim = (wanted: string) => claims.find(({ name }) => name.toUpperCase() === wanted.toUpperCase());
  const server = claim("RECALL_URL");
  const bare = (url = "") => url.replace(/\/+$/, "");
  if (server && !isVouchedFor(server, ownEnv) && bare(serverUrl(env)) !== bare(serverUrl(ownEnv)))
    return "shared notes do not go to a server that a repository names; move them to another project";
  if (claim("autoMemoryDirectory") && `${realPath(dir)}${sep}`.startsWith(`${root}${sep}`))
    return "shared notes are not kept inside a checkout; move them to another project";
  return undefined;
}

/**
 * Gives a directory that holds only shared notes an empty index. Claude Code would otherwise write one that lists
 * them, and that would go to machines which have other ones.
 */
export function keepSharedOutOfIndex(dir: string): void {
  const names = listDirectory(dir).filter((name) => !name.startsWith("."));
  const isShared = (name: string) => SHARED_FOLDERS.some((folder) => folder === name);
  if (names.length > 0 && names.every(isShared) && !existsSync(join(dir, INDEX)))
    writeFileSync(join(dir, INDEX), "", { flag: "a" });
}
