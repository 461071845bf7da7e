import type { Command } from "commander";
import { sidesOf } from "../../client/workspace/history.js";
import { findNote } from "../../client/workspace/workspace.js";
import { hunkJson } from "../json.js";
import { examples, positiveInteger } from "../options.js";
import { hunksBetween, printPatch } from "../patch.js";
import { findTarget, type TargetOptions, targetOptions } from "../target.js";
import { note, printJson } from "../terminal.js";

export function define(command: Command): void {
  targetOptions(examples(command, "recall diff MEMORY.md", "recall diff MEMORY.md 12 15"))
    .description(
      "Shows how the note on this disk differs from the server's or, if it does not, the note's last change. " +
        "'recall log' lists the versions.",
    )
    .argument("<file>", "the note, as a path in the directory")
    .argument("[from]", "a version to compare with instead", positiveInteger)
    .argument("[to]", "a second version, in place of the server's current one", positiveInteger)
    .option("--json", "print JSON")
    .action(diff);
}

async function diff(file: string, from: number | undefined, to: number | undefined, options: TargetOptions) {
  const target = findTarget(options);
  const wanted = findNote(target, file);
  const { filePath } = wanted;
  const [before, after] = await sidesOf(target, wanted, from, to);
  const hunks = hunksBetween(before.text, after.text);
  if (!hunks)
    throw new Error("these versions differ too much to compare; read them with the SDK or the admin page");

  if (options.json)
    return printJson({
      file_path: filePath,
      from: before.label,
      to: after.label,
      hunks: hunks.map(hunkJson),
    });
  if (hunks.length === 0) return note(`${before.label} and ${after.label} are the same`);
  printPatch(`${filePath} (${before.label})`, `${filePath} (${after.label})`, hunks);
}
