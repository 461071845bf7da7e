// `recall init --also`: turning on, and off, the folders that lie outside the memory directories.
import { InvalidArgumentError, Option } from "commander";
import { outsideDir } from "../agents/claude/also.js";
import { claudeHome, type Machine } from "../agents/claude/machine.js";
import { OUTSIDE_NAMES, type OutsideName } from "../client/folder-kinds.js";
import { readAlso, saveAlso } from "../client/home/also.js";
import { isIdle, scanFolder } from "../client/workspace/folders.js";
import { outsideFolder } from "../client/workspace/outside-folders.js";
import { count, someOf } from "../platform/text.js";
import { confirm, say } from "./terminal.js";

const FIRST_SYNC =
  "Where the server has another text of the same file, the next sync merges the two, and marks what disagrees. " +
  "To see that first, run 'recall sync --dry-run --diff' in a checkout; to take one side, 'recall sync --prefer server'.";

export function alsoOption(): Option {
  const help =
    "also sync your subagents (their memory) or instructions (CLAUDE.md and rules/), with commas; --remove stops that";
  return new Option("--also <names>", help).argParser(parseNames).conflicts("repo");
}

function parseNames(text: string, earlier: OutsideName[] = []): OutsideName[] {
  const names = text
    .split(",")
    .map((word) => OUTSIDE_NAMES.find((name) => name === word.trim().toLowerCase()));
  if (names.every((name) => name !== undefined)) return [...new Set([...earlier, ...names])];
  throw new InvalidArgumentError(`Give ${OUTSIDE_NAMES.join(", ")}, or both with a comma.`);
}

/** Shows what would leave the machine, and asks. Returns the step that turns those folders on. */
export async function askAlso(names: OutsideName[], machine: Machine, options: { yes?: boolean }) {
  const { env } = machine;
  if (names.length === 0) return async () => {};
  const before = readAlso(env, claudeHome(machine));
  let sends = false;
  for (const name of names) {
    const folder = outsideFolder(env, env, name, outsideDir(name, machine));
    if (isIdle(folder)) throw new Error(`${name} cannot sync: ${folder.reason}`);
    const paths = [...scanFolder(env, folder).notes.keys()];
    const files =
      paths.length > 0
        ? `${count(paths.length, "file")} in ${folder.dir} (${someOf(paths)})`
        : `no file yet in ${folder.dir}`;
    say(`Your ${name} sync with ${folder.projectKey}: ${files}.`);
    sends ||= paths.length > 0 && !before.includes(name);
  }
  if (sends) {
    say(FIRST_SYNC);
    await confirm("Sync these files too?", options);
  }
  return () => saveAlso(env, claudeHome(machine), [...new Set([...before, ...names])]);
}

/** The files stay, here and on the server, and so does what is known of them, for the day that they are turned on again. */
export async function removeAlso(machine: Machine, names: OutsideName[]): Promise<void> {
  const kept = readAlso(machine.env, claudeHome(machine)).filter((name) => !names.includes(name));
  await saveAlso(machine.env, claudeHome(machine), kept);
  say(`Your ${names.join(" and ")} do not sync on this machine. The files stay, here and on the server.`);
}
