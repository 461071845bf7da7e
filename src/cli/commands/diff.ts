import type { Command } from "commander";
import { structuredPatch } from "diff";
import { sidesOf } from "../../client/workspace/history.js";
import { findNote } from "../../client/workspace/workspace.js";
import { SECOND_MS } from "../../platform/clock.js";
import { hunkJson } from "../json.js";
import { examples, positiveInteger } from "../options.js";
import { findTarget, type TargetOptions, targetOptions } from "../target.js";
import { note, printJson, say } from "../terminal.js";

const MAX_DIFF_MS = 5 * SECOND_MS;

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
  const patch = structuredPatch("", "", before.text, after.text, "", "", {
    context: 3,
    timeout: MAX_DIFF_MS,
  });
  if (!patch)
    throw new Error("these versions differ too much to compare; read them with the SDK or the admin page");

  if (options.json)
    return printJson({
      file_path: filePath,
      from: before.label,
      to: after.label,
      hunks: patch.hunks.map(hunkJson),
    });
  if (patch.hunks.length === 0) return note(`${before.label} and ${after.label} are the same`);
  say(`--- ${filePath} (${before.label})`, "bold");
  say(`+++ ${filePath} (${after.label})`, "bold");
  for (const { oldStart, oldLines, newStart, newLines, lines } of patch.hunks) {
    say(`@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`, "cyan");
    for (const line of lines) {
      say(line.replace(/\r$/, ""), line[0] === "+" ? "green" : line[0] === "-" ? "red" : undefined);
    }
  }
}
