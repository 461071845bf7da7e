import { type Command, Option } from "commander";
import { pausedIn } from "../../agents/claude/discover.js";
import { readIndex, warnOfLongIndex } from "../../agents/claude/memory-index.js";
import { keepSharedOutOfIndex, workspaceOf } from "../../agents/claude/workspace.js";
import { LABELS, needsPerson } from "../../client/problems.js";
import { type Report, syncWorkspace } from "../../client/workspace/sync.js";
import type { Workspace } from "../../client/workspace/workspace.js";
import { isPassing } from "../../sdk/recall-error.js";
import { adoptProjects } from "../all-projects.js";
import { reportJson } from "../json.js";
import { examples } from "../options.js";
import { endSync, failSync, printChanges } from "../report.js";
import { allOption, findWorkspace, type TargetOptions, targetOptions, useWorkspace } from "../target.js";
import { note, printJson, progress, say, warn } from "../terminal.js";

interface Options extends TargetOptions {
  confirmDeletes?: boolean;
  restoreMissing?: boolean;
  allowCleartext?: boolean;
}

export function define(command: Command): void {
  targetOptions(
    examples(
      command,
      "recall sync",
      "recall sync --all",
      "recall sync --dir ~/notes --project me/notes --dry-run",
    ),
  )
    .description("Sends this machine's edits and takes the others'. Edits to the same note are merged.")
    .addOption(allOption().conflicts(["confirmDeletes", "restoreMissing"]))
    .option("--dry-run", "only say what would happen")
    .option("--confirm-deletes", "delete the missing notes everywhere, however many they are")
    .addOption(
      new Option("--restore-missing", "bring the missing notes back instead").conflicts("confirmDeletes"),
    )
    .option("--allow-cleartext", "allow http: to a server that is not on this machine")
    .option("-y, --yes", "do not ask")
    .option("--json", "print JSON")
    .action((options: Options) => (options.all ? syncAll(options) : syncOne(options)));
}

async function syncOne(options: Options): Promise<void> {
  const { json } = await sync(options.dryRun ? findWorkspace(options) : await useWorkspace(options), options);
  if (options.json) printJson(json);
}

/** A project that fails does not stop the others. */
async function syncAll(options: Options): Promise<void> {
  const discovery = await adoptProjects(options);
  const { ready, projects, orphans, problems } = discovery;
  const results = [];
  for (const [at, project] of ready.entries()) {
    const { key, dir, root } = project;
    note(`[${at + 1}/${ready.length}] ${root}`);
    try {
      const { json, report } = await sync(workspaceOf(project), options);
      if (report.problems.some((problem) => problem.kind === "clash" || needsPerson(problem)))
        warn(`run those commands in ${root}`);
      results.push(json);
    } catch (error) {
      if (isPassing(error)) throw error;
      failSync(dir, `${key} was not synced: ${(error as Error).message}`);
      results.push({ project_key: key, dir, error: (error as Error).message });
    }
  }
  if (options.json) printJson({ projects: results, paused: pausedIn(discovery), orphans, problems });
  if (problems.length > 0 || projects.some(({ pause }) => pause && pause.kind !== "ignored"))
    process.exitCode = 1;
}

async function sync(workspace: Workspace, options: Options) {
  const { dryRun = false, allowCleartext } = options;
  const missingNotes = options.confirmDeletes ? "delete" : options.restoreMissing ? "restore" : "hold";
  const onProgress = progress("Sent", "notes");
  const report = await syncWorkspace(workspace, { dryRun, missingNotes, onProgress }, { allowCleartext });
  if (!dryRun && !options.dir) keepSharedOutOfIndex(workspace);

  if (!options.json) {
    printChanges(report.changes, { dryRun });
    say(`${workspace.projectKey}: ${totals(report, dryRun)}`);
  }
  await endSync(workspace, report, options);
  const longIndex = warnOfLongIndex(readIndex(workspace.dir));
  if (longIndex) warn(longIndex);
  return { report, json: { ...reportJson(workspace, report), dry_run: dryRun } };
}

function totals(
  { changes: { sent, deleted, received, removed }, problems }: Report,
  dryRun: boolean,
): string {
  const parts = Object.entries({ sent, deleted, received, removed })
    .filter(([, paths]) => paths.length > 0)
    .map(([verb, paths]) => `${paths.length} ${dryRun ? "to be " : ""}${verb}`);
  const isWhole = !problems.some(({ kind }) => LABELS[kind] === "held");
  return parts.join(", ") || (isWhole ? "up to date" : "nothing else to sync");
}
