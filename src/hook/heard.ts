// How far a session has heard of each folder's changes. To lose any of this only means that something is said twice,
// so it is written without the wait for the disk that a hook cannot afford.
import { mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as v from "valibot";
import { recallHome } from "../client/home/saved-file.js";
import { type Folder, statePath } from "../client/home/state-file.js";
import { lastChangeIn } from "../client/workspace/news.js";
import type { Workspace } from "../client/workspace/workspace.js";
import { DAY_MS } from "../platform/clock.js";
import { listDirectory, readText } from "../platform/files.js";
import { sha256 } from "../protocol/sha256.js";
import type { HookEvent } from "./event.js";

/** A session's file outlives it, so that a resumed session hears what it missed. Past this many, the old ones go. */
const MAX_SESSIONS = 200;
const KEPT_MS = 7 * DAY_MS;

const NUMBERS = v.record(v.string(), v.number());

export function readNumbers(path: string): Record<string, number> {
  try {
    return v.parse(NUMBERS, JSON.parse(readText(path) ?? "{}"));
  } catch {
    return {};
  }
}

export function writeNumbers(path: string, numbers: Record<string, number>): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(path, JSON.stringify(numbers), { mode: 0o600 });
}

export function heardBy({ sessionId: session, caller }: HookEvent, { env, dir }: Workspace) {
  const file = recallHome(env, "heard", `${sha256(`${session}\0${dir}`).slice(0, 32)}.json`);
  const heard = readNumbers(file);
  const announced = (folder: Folder) => statePath(env, folder, "announced");
  return {
    /**
     * A new session has read the notes as they are, and so has nothing to hear. But of an announced folder it hears
     * all that no session of its agent on this machine was told.
     */
    upTo(folder: Folder): number {
      heard[folder.projectKey] ??= folder.isAnnounced
        ? (readNumbers(announced(folder))[caller] ?? 0)
        : lastChangeIn(env, folder);
      return heard[folder.projectKey] ?? 0;
    },
    advance(folder: Folder, upTo: number): void {
      heard[folder.projectKey] = upTo;
    },
    markAnnounced: (folder: Folder, upTo: number) =>
      writeNumbers(announced(folder), { ...readNumbers(announced(folder)), [caller]: upTo }),
    save: () => writeNumbers(file, heard),
  };
}

export function forgetOldSessions(env: NodeJS.ProcessEnv): void {
  const dir = recallHome(env, "heard");
  const names = listDirectory(dir);
  for (const name of names.length > MAX_SESSIONS ? names : []) {
    const changedAt = statSync(join(dir, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (changedAt < Date.now() - KEPT_MS) rmSync(join(dir, name), { force: true });
  }
}
