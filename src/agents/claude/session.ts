// Claude Code's options can move a session's memory, and no file that Recall reads shows it. What a hook learns of that
// is saved for the session's other hooks.
import { readFileSync, rmSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import * as v from "valibot";
import { readSaved, recallHome, writeSaved } from "../../client/home/saved-file.js";
import { isInside, readText, realPath } from "../../platform/files.js";
import { sha256 } from "../../protocol/sha256.js";
import { findCheckout } from "./checkout.js";
import type { Machine, SessionSettings } from "./machine.js";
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

const SAVED = v.strictObject({
  dir: v.optional(v.string()),
  file: v.optional(v.string()),
  sources: v.optional(v.array(v.string())),
});
const PS_PATIENCE_MS = 500;

const UNREAD_SETTINGS =
  "this session's --settings could not be read; if they move its memory, that does not sync, so put autoMemoryDirectory in a settings file";

/** By a session's id, or by a checkout's root for the last of its sessions that waited for the owner's trust. */
const fileOf = (name: string, { env }: Machine) =>
  recallHome(env, "sessions", `${sha256(name).slice(0, 32)}.json`);

/** The project as that session saw it, since no command is given the session's `--settings`. */
export function withLastSettingsFile(project: Project, machine: Machine): Project {
  const session = readSaved(fileOf(project.root, machine), SAVED, "remove it");
  return session ? findProject(project.root, { ...machine, session }) : project;
}

/** The project of a hook's session, with the memory directory that the session really uses. */
export async function findSessionProject(call: SessionEvent, machine: Machine): Promise<Project> {
  const { event, directory, savedNote } = call;
  const file = fileOf(call.sessionId, machine);
  const projectWith = (session?: SessionSettings) => findProject(directory, { ...machine, session });

  if (event === "SessionStart") {
    const { faults, ...session } = readFlags(directory, machine);
    if (Object.values(session).some(Boolean)) await writeSaved(file, session);
    else rmSync(file, { force: true });
    const project = projectWith(session);
    if (session.file && project.pause?.kind === "untrusted")
      await writeSaved(fileOf(project.root, machine), session);
    return { ...project, faults: [...project.faults, ...faults] };
  }

  const saved = readSaved(file, SAVED, "remove it");
  if (saved && event === "SessionEnd") rmSync(file, { force: true });
  const project = projectWith(saved);
  if (!savedNote || isInside(project.dir, savedNote)) return project;

  const shown = projectWith({ ...saved, dir: directoryOf(savedNote) });
  // A session that edits another project's notes has not moved.
  if (!isInside(shown.dir, savedNote) || shown.pause?.kind === "shared") return project;
  await writeSaved(file, { ...saved, dir: shown.dir });
  return shown;
}

/** A note's memory directory. The note is in a folder of it if the index above says so. */
function directoryOf(note: string): string {
  const [, usual] = /^(.*[/\\]projects[/\\][^/\\]+[/\\]memory)[/\\]/.exec(note) ?? [];
  const dir = dirname(note);
  const isFolder = readIndex(dirname(dir)).some((line) => line.includes(`](${basename(dir)}/`));
  return usual ?? (isFolder ? dirname(dir) : dir);
}

/** Of an option that is given twice, the last counts. `--settings` is a file or the JSON itself. */
function readFlags(directory: string, machine: Machine): SessionSettings & { faults: string[] } {
  const args = argumentsOfClaude(machine).flatMap((arg) => arg.split(/(?<=^--setting(?:s|-sources))=/));
  const flag = (name: string) => (args.includes(name) ? (args[args.lastIndexOf(name) + 1] ?? "") : undefined);
  const sources = flag("--setting-sources")
    ?.split(",")
    .map((source) => source.trim());
  const value = flag("--settings");
  if (value === undefined) return { sources, faults: [] };
  try {
    const file = value.trimStart().startsWith("{") ? undefined : resolve(directory, value);
    const { autoMemoryDirectory: dir } = JSON.parse((file ? readText(file) : value) ?? "");
    if (file && isRepositorys(file, directory, machine)) return { file, sources, faults: [] };
    return { dir: typeof dir === "string" ? dir : undefined, sources, faults: [] };
  } catch {
    return { sources, faults: [UNREAD_SETTINGS] };
  }
}

/** What lies in the home directory is the owner's, even for a session that was started there. */
function isRepositorys(file: string, directory: string, { home }: Machine): boolean {
  const { top, root } = findCheckout(directory);
  const places = [resolve(realPath(dirname(file)), basename(file)), realPath(file)];
  return [top, root].some(
    (dir) => !isInside(dir, realPath(home)) && places.some((place) => isInside(dir, place)),
  );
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
