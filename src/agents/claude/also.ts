// The rest of what Claude Code remembers, beside its projects' memory.
import { join, resolve } from "node:path";
import type { OutsideName } from "../../client/folder-kinds.js";
import { readAlso } from "../../client/home/also.js";
import { claudeHome, type Machine } from "./machine.js";

export function outsideDir(name: OutsideName, machine: Machine): string {
  if (name === "instructions") return claudeHome(machine);
  return join(resolve(machine.env.CLAUDE_CODE_REMOTE_MEMORY_DIR || claudeHome(machine)), "agent-memory");
}

/** The folders that are turned on for this machine's Claude Code. Give it an environment that no repository has changed. */
export function alsoSynced(machine: Machine) {
  return readAlso(machine.env, claudeHome(machine)).map((name) => ({ name, dir: outsideDir(name, machine) }));
}
