import type { Command } from "commander";
import { readNoteVersion } from "../../client/workspace/history.js";
import { findNote } from "../../client/workspace/workspace.js";
import { examples, positiveInteger } from "../options.js";
import { findTarget, type TargetOptions, targetOptions } from "../target.js";
import { printJson, say } from "../terminal.js";
import { versionJson } from "../version-json.js";

export function define(command: Command): void {
  targetOptions(examples(command, "recall show MEMORY.md", "recall show MEMORY.md 12 > old.md"))
    .description(
      "Prints a note as the server has it, or one of its versions. A file or a pipe gets its exact bytes; " +
        "on a terminal, control characters are spelled out.",
    )
    .argument("<file>", "the note, as a path in the directory")
    .argument("[version]", "from 'recall log FILE' (default: the current one)", positiveInteger)
    .option("--json", "print JSON")
    .action(show);
}

async function show(file: string, versionId: number | undefined, options: TargetOptions): Promise<void> {
  const target = findTarget(options);
  const { version, text } = await readNoteVersion(target, findNote(target, file), versionId);
  if (options.json) printJson({ version: versionJson(version), content: text });
  else if (process.stdout.isTTY) for (const line of text.replace(/\r?\n$/, "").split(/\r?\n/)) say(line);
  else process.stdout.write(text);
}
