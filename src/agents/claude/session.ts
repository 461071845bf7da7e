// `claude --settings` can move a session's memory, and no file that Recall reads shows it. What a hook learns of that
// is saved for the session's other hooks.
import { readFileSync, rmSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import * as v from "valibot";
import { readSaved, recallHome, writeSaved } from "../../client/home/saved-file.js";
import { isInside, readText } from "../../platform/files.js";
import { sha256 } from "../../protocol/sha256.js";
import type { Machine } from "./machine.js";
import { readIndex } from "./memory-index.js";
import { findProject, type Project } from "./project.js";

export interface SessionEvent {
  event: string;
  sessionId: string;
  /** Where the session was started. */
  directory: string;
  /** A file that Claude Code has just saved, and has marked as one of its memories. */
  savedNote?: string;
}

const SAVED = v.strictObject({ dir: v.string() });
const PS_PATIENCE_MS = 500;

const UNREAD_SETTINGS =
  "this session's --settings could not be read; if they move its memory, that does not sync, so put autoMemoryDirectory in a settings file";

/** The project of a hook's session, with the memory directory that the session really uses. */
export async function findSessionProject(call: SessionEvent, machine: Machine): Promise<Project> {
  const { event, directory, savedNote } = call;
  const file = recallHome(machine.env, "sessions", `${sha256(call.sessionId).slice(0, 32)}.json`);
  const projectWith = (sessionDir?: string) => findProject(directory, { ...machine, sessionDir });

  if (event === "SessionStart") {
    const { dir, faults } = readFlag(directory, machine);
    if (dir) await writeSaved(file, { dir });
    else rmSync(file, { force: true });
    const project = projectWith(dir);
    return { ...project, faults: [...project.faults, ...faults] };
  }

  const saved = readSaved(file, SAVED, "remove it");
  if (saved && event === "SessionEnd") rmSync(file, { force: true });
  const project = projectWith(saved?.dir);
  if (!savedNote || isInside(project.dir, savedNote)) return project;

  const shown = projectWith(directoryOf(savedNote));
  // A session that edits another project's notes has not moved.
  if (!isInside(shown.dir, savedNote) || shown.pause?.kind === "shared") return project;
  await writeSaved(file, { dir: shown.dir });
  return shown;
}

/** A note's memory directory. The note is in a folder of it if the index above says so. */
function directoryOf(note: string): string {
  const [, usual] = /^(.*[/\\]projects[/\\][^/\\]+[/\\]memory)[/\\]/.exec(note) ?? [];
  const dir = dirname(note);
  const isFolder = readIndex(dirname(dir)).some((line) => line.includes(`](${basename(dir)}/`));
  return usual ?? (isFolder ? dirname(dir) : dir);
}

/** The `autoMemoryDirectory` in Claude Code's last `--settings`, which is a file or the JSON itself. */
function readFlag(directory: string, machine: Machine): { dir?: string; faults: string[] } {
  const args = argumentsOfClaude(machine).flatMap((arg) => arg.split(/(?<=^--settings)=/));
  const at = args.lastIndexOf("--settings");
  if (at < 0) return { faults: [] };
  const value = args[at + 1] ?? "";
  try {
    const json = value.trimStart().startsWith("{") ? value : readText(resolve(directory, value));
    const { autoMemoryDirectory: dir } = JSON.parse(json ?? "");
    return { dir: typeof dir === "string" ? dir : undefined, faults: [] };
  } catch {
    return { faults: [UNREAD_SETTINGS] };
  }
}

/** Empty where the system does not show them. */
function argumentsOfClaude({ env, platform }: Machine): string[] {
  const pid = env.CLAUDE_PID ?? "";
  if (!/^\d+$/.test(pid) || platform === "win32") return [];
  try {
    if (platform === "linux") return readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
    const { execFileSync } = process.getBuiltinModule("node:child_process");
    const options = { encoding: "utf8", timeout: PS_PATIENCE_MS } as const;
    // ps joins the arguments with spaces, so only braces show where JSON ends.
    return execFileSync("/bin/ps", ["-ww", "-o", "args=", "-p", pid], options).match(/\{.*\}|\S+/g) ?? [];
  } catch {
    return [];
  }
}
