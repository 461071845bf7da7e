import { type Command, Option } from "commander";
import { type Server, withServer } from "../../client/server.js";
import type { Target } from "../../client/state-file.js";
import { syncMemory } from "../../client/sync-memory.js";
import { needsPerson } from "../../sync/report.js";
import { findNote, type Note } from "../note-path.js";
import { examples, positiveInteger, time } from "../options.js";
import { count, printJson, say, someOf } from "../output.js";
import { confirm } from "../prompt.js";
import { flagsFor, printWarnings } from "../sync-summary.js";
import { resolveMemory, type TargetOptions, targetOptions } from "../target.js";

interface Options extends TargetOptions {
  at?: string;
  dryRun?: boolean;
  yes?: boolean;
  json?: boolean;
}

interface Outcome {
  restored: string[];
  deleted: string[];
  versionId?: bigint;
}

export function define(command: Command): void {
  targetOptions(
    examples(command, "recall restore MEMORY.md", "recall restore MEMORY.md 12", "recall restore --at 2h"),
  )
    .description(
      "Brings back an earlier version of a note, a deleted note, or the whole project as it was at a time. " +
        "What it replaces stays in the history, so a restore can be undone by another.",
    )
    .argument("[file]", "the note, as a path in the directory")
    .argument("[version]", "from 'recall log FILE' (default: the previous one)", positiveInteger)
    .addOption(
      new Option("--at <time>", "restore every note, to a time or an age such as 2h").argParser(time),
    )
    .option("--dry-run", "with --at, only say what would change")
    .option("--yes", "do not ask")
    .option("--json", "print JSON")
    .action((file: string | undefined, version: number | undefined, options: Options) => {
      if ((file === undefined) === (options.at === undefined))
        command.error("error: give a file or --at, not both");
      if (options.dryRun && !options.at)
        command.error("error: --dry-run goes with --at; for one note, see 'recall diff'");
      return restore(file, version, options);
    });
}

async function restore(file: string | undefined, version: number | undefined, options: Options) {
  const memory = await resolveMemory(options);
  await withServer(memory.env, async (server) => {
    // Unsent edits go first, or they would be merged into the restored text and never be a version of their own.
    if (!options.dryRun) await syncMemory(server, memory, { sendOnly: true });
    const outcome =
      file === undefined
        ? await restoreProject(server, memory.project, options)
        : await restoreFile(server, findNote(memory, file), version);
    const report = options.dryRun ? undefined : await syncMemory(server, memory);

    if (options.json) printJson(outcome);
    else printOutcome(outcome, options);
    if (report) printWarnings(report, flagsFor(options));
    if (report && needsPerson(report)) process.exitCode = 1;
  });
}

async function restoreFile(
  { client, sourceEnv }: Server,
  { target: { projectKey }, filePath, path }: Note,
  version = 0,
) {
  const { restored } = await client.sync.restoreFile({
    projectKey,
    filePath,
    sourceEnv,
    versionId: BigInt(version),
  });
  const [written, deleted] = restored?.sha256 ? [[path], []] : [[], [path]];
  return { restored: written, deleted, versionId: restored?.id };
}

async function restoreProject({ client, sourceEnv }: Server, { projectKey }: Target, options: Options) {
  const request = { projectKey, sourceEnv, at: options.at };
  const preview = await client.sync.restoreProject({ ...request, dryRun: true });
  if (options.dryRun) return preview;
  // A script has said what it wants, and the restore can be undone. A person gets a look first.
  if (preview.deleted.length > 0 && process.stdin.isTTY) {
    const newer = `${count(preview.deleted.length, "newer note")} (${someOf(preview.deleted)})`;
    await confirm(`Restore ${count(preview.restored.length, "note")} and delete ${newer}?`, options);
  }
  return client.sync.restoreProject(request);
}

function printOutcome({ restored, deleted, versionId }: Outcome, { at, dryRun }: Options): void {
  const source = versionId ? ` to version ${versionId}` : "";
  for (const path of restored) say(`${dryRun ? "would restore" : "restored"}  ${path}${source}`);
  for (const path of deleted) say(`${dryRun ? "would delete " : "deleted "}  ${path}`);
  if (restored.length + deleted.length === 0) say(`Every note is already as it was at ${at}.`);
}
