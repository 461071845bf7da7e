import { closeSync, existsSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import { listDirectory } from "../../platform/files.js";
import { shellWord } from "../../platform/text.js";
import { claudeHome, type Machine } from "./machine.js";

/** A transcript names its directory within the first few records. */
const HEAD_BYTES = 64 * 1024;

/** The directory that a transcript's session was started in. */
export function launchDirOf(transcript: string): string | undefined {
  const head = Buffer.alloc(HEAD_BYTES);
  const descriptor = openSync(transcript, "r");
  try {
    const text = head.toString("utf8", 0, readSync(descriptor, head));
    const cwd = /"cwd":\s*("(?:[^"\\]|\\.)*")/.exec(text)?.[1];
    return cwd && JSON.parse(cwd);
  } finally {
    closeSync(descriptor);
  }
}

/** A session's transcript, if it is on this machine, and the command that reopens it. */
export function findTranscript(
  session: string,
  machine: Machine,
): { path: string; command: string } | undefined {
  // Anyone who can write a note chooses the id, and it is about to be a file's name and a command's argument.
  if (!/^\w[\w-]*$/.test(session)) return undefined;
  const projects = join(claudeHome(machine), "projects");
  const path = listDirectory(projects)
    .map((name) => join(projects, name, `${session}.jsonl`))
    .find(existsSync);
  if (!path) return undefined;

  // Claude Code looks for a session among those of the directory that it is started in.
  const dir = launchDirOf(path);
  const cd = dir ? `cd ${shellWord(dir)}${machine.platform === "win32" ? ";" : " &&"} ` : "";
  return { path, command: `${cd}claude --resume ${session}` };
}
