import { type Command, Option } from "commander";
import { previewRestore, type Restore, restoreNote, restoreProject } from "../../client/workspace/restore.js";
import { findNote, type Target } from "../../client/workspace/workspace.js";
import { count, someOf } from "../../platform/text.js";
import { examples, positiveInteger, time } from "../options.js";
import { endSync } from "../report.js";
import { findTarget, type TargetOptions, targetOptions } from "../target.js";
import { confirm, printJson, say } from "../terminal.js";

type Options = TargetOptions & { at?: string };

export function define(command: Command): void {
  targetOptions(
    examples(
      command,
      "recall restore MEMORY.md",
      "recall restore MEMORY.md 12",
      "recall restore MEMORY.md --at 2h",
      "recall restore --at 2h",
    ),
  )
    .description(
      "Brings back an earlier version of a note, a deleted note, or the whole project as it was at a time. " +
        "What it replaces stays in the history, so a restore can be undone by another.",
    )
    .argument("[file]", "the note, as a path in the directory")
    .argument("[version]", "from 'recall log FILE' (default: the previous one)", positiveInteger)
    .addOption(
      new Option(
        "--at <time>",
        "restore the note, or with no file every note, to a time or an age such as 2h",
      ).argParser(time),
    )
    .option("--dry-run", "with --at and no file, only say what would change")
    .option("-y, --yes", "do not ask before deleting the notes that are newer than --at")
    .option("--json", "print JSON")
    .action(async (file: string | undefined, version: number | undefined, options: Options) => {
      const { at, dryRun } = options;
      if (file === undefined && !at) command.error("error: give a file, --at, or both");
      if (version && at) command.error("error: give a version or --at, not both");
      if (dryRun && file !== undefined)
        command.error("error: --dry-run is for the whole project; for one note, see 'recall diff'");

      const target = findTarget(options, { syncs: true });
      if (at && dryRun) return print(await previewRestore(target, at), options);
      const done = await (file === undefined
        ? restoreTo(target, at ?? "", options)
        : restoreNote(target, findNote(target, file), { version, at }));
      print(done, options);
      if (!target.dir && !options.json)
        say(`This was on the server alone. Directories of ${target.projectKey} get it at their next sync.`);
      await endSync(target, done.report, options);
    });
}

async function restoreTo(target: Target, at: string, options: Options) {
  const { restored, deleted } = await previewRestore(target, at);
  const question =
    `Restore ${count(restored.length, "note")} of ${target.projectKey} ` +
    `and delete ${count(deleted.length, "newer note")} (${someOf(deleted)})?`;
  if (deleted.length > 0) await confirm(question, options);
  return restoreProject(target, at, options.yes ? undefined : deleted);
}

function print({ restored, deleted, versionId }: Restore, { at, dryRun, json }: Options): void {
  if (json) {
    printJson({ restored, deleted, version_id: versionId });
    return;
  }
  const source = versionId ? ` to version ${versionId}` : "";
  for (const path of restored) say(`${dryRun ? "would restore" : "restored"}  ${path}${source}`);
  for (const path of deleted) say(`${dryRun ? "would delete " : "deleted "}  ${path}`);
  if (restored.length + deleted.length === 0) say(`Every note is already as it was at ${at}.`);
}
