import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { sha256 } from "../protocol/sha256.js";
import { readSaved, writeSaved } from "../sync/saved-file.js";
import { newState, type StateStore, type SyncState } from "../sync/state.js";
import { recallHome } from "./home.js";

/** A directory of notes, and the project that it syncs with. */
export interface Target {
  dir: string;
  projectKey: string;
  /** The repository's full remote path, if the key came from it. */
  remote?: string;
  /** Top-level folders, in lowercase, that are not part of the project. */
  skipFolders?: readonly string[];
  /** Set if `dir` is a shared folder inside a project's directory. */
  folder?: "global" | "machine";
}

/** A note's path as the owner knows it: from the project's directory. */
export function shownPath({ folder }: Target, filePath: string): string {
  return folder ? `${folder}/${filePath}` : filePath;
}

const REMEDY = "remove it; the next sync finds its place again and loses nothing";

const stateDir = (env: NodeJS.ProcessEnv) => join(recallHome(env), "state");

/** The same file however the directory is reached, and whether or not it exists just now. */
export function statePath(env: NodeJS.ProcessEnv, { dir, projectKey }: Target): string {
  return join(stateDir(env), `${sha256(`${realPath(dir)}\0${projectKey}`).slice(0, 32)}.json`);
}

export function stateFile(env: NodeJS.ProcessEnv, target: Target): StateStore {
  const path = statePath(env, target);
  // Field by field: a caller's target may carry more, such as an environment with secrets in it.
  const { dir, projectKey, remote, skipFolders, folder } = target;
  return {
    load: () => readSaved<{ state: SyncState }>(path, REMEDY)?.state ?? newState(),
    save: (state) => writeSaved(path, { target: { dir, projectKey, remote, skipFolders, folder }, state }),
  };
}

/** Every directory and project that this machine has synced. */
export function syncedTargets(env: NodeJS.ProcessEnv): Target[] {
  const names = existsSync(stateDir(env)) ? readdirSync(stateDir(env)) : [];
  return names
    .filter((name) => name.endsWith(".json"))
    .flatMap((name) => readSaved<{ target: Target }>(join(stateDir(env), name), REMEDY)?.target ?? [])
    .sort((a, b) => a.projectKey.localeCompare(b.projectKey) || a.dir.localeCompare(b.dir));
}

function realPath(path: string): string {
  if (existsSync(path) || dirname(path) === path) return realpathSync.native(path);
  return join(realPath(dirname(path)), basename(path));
}
