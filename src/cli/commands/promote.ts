import { type Command, Option } from "commander";
import { SHARED_NAMES, type SharedName } from "../../client/folder-kinds.js";
import { promoteNote } from "../../client/workspace/promote.js";
import { findNote } from "../../client/workspace/workspace.js";
import { examples } from "../options.js";
import { endSync } from "../report.js";
import { type TargetOptions, targetOptions, useWorkspace } from "../target.js";
import { printJson, say } from "../terminal.js";

type Options = TargetOptions & { to: SharedName };

export function define(command: Command): void {
  targetOptions(examples(command, "recall promote prefers-tabs.md", "recall promote paths.md --to machine"))
    .description(
      "Moves a note, with its index line, to global/ (for all your projects) or machine/ (for all projects on " +
        "this machine). The old one is deleted only once the server has the new one.",
    )
    .argument("<file>", "the note, as a path in the directory")
    .addOption(new Option("--to <folder>", "where it goes").choices(SHARED_NAMES).default("global"))
    .option("--json", "print JSON")
    .action(promote);
}

async function promote(file: string, options: Options): Promise<void> {
  const workspace = await useWorkspace(options);
  const from = findNote(workspace, file);
  const { to, report } = await promoteNote(workspace, from, options.to);
  if (options.json) printJson({ from: from.path, to: to.path, project_key: to.projectKey });
  else say(`Moved ${from.path} to ${to.path}. Other projects get it when their next session starts.`);
  await endSync(workspace, report, options);
}
