import type { Command } from "commander";
import { removeNote } from "../../client/workspace/remove.js";
import { examples } from "../options.js";
import { endSync } from "../report.js";
import { findTarget, type TargetOptions, targetOptions } from "../target.js";
import { printJson, say } from "../terminal.js";

export function define(command: Command): void {
  targetOptions(examples(command, "recall rm old-plan.md", "recall rm 'a//b.md' --project acme/app"))
    .description(
      "Deletes a note on the server, and so on every machine. Its history stays, and 'recall restore FILE' " +
        "brings it back.",
    )
    .argument("<file>", "the note, as a path in the directory or as the server spells it")
    .option("--json", "print JSON")
    .action(remove);
}

async function remove(file: string, options: TargetOptions): Promise<void> {
  const target = findTarget(options, { syncs: true });
  const { note, setAside, report } = await removeNote(target, file);
  if (options.json) printJson({ deleted: [note.path], set_aside: setAside });
  else {
    say(`deleted  ${note.path}`);
    if (setAside) say(`Its text here had not been sent, and is kept at ${setAside}.`);
    if (!target.dir)
      say(`This was on the server alone. Directories of ${target.projectKey} follow at their next sync.`);
  }
  await endSync(target, report, options);
}
