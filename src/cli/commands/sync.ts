import { type Command, Option } from "commander";
import { pausedIn } from "../../claude/discover.js";
import { readIndex, warnOfLongIndex } from "../../claude/memory-index.js";
import { keepSharedOutOfIndex, memoryOfProject } from "../../claude/project-memory.js";
import type { Memory } from "../../client/memory.js";
import { withServer } from "../../client/server.js";
import { syncMemory } from "../../client/sync-memory.js";
import { SECOND_MS } from "../../platform/clock.js";
import { isPassing } from "../../sdk/recall-error.js";
import { needsPerson, type SyncReport } from "../../sync/report.js";
import type { SyncChoices } from "../../sync/run.js";
import { adoptProjects } from "../all-projects.js";
import { examples } from "../options.js";
import { note, printJson, say, warn } from "../output.js";
import { flagsFor, printChanges, printWarnings, totals } from "../sync-summary.js";
import { allOption, resolveMemory, type TargetOptions, targetOptions } from "../target.js";

/** A worker needs milliseconds for most merges, and a few seconds when it asks a model. */
const MERGE_WAIT_MS = 5 * SECOND_MS;

interface Options extends TargetOptions {
  all?: boolean;
  yes?: boolean;
  dryRun?: boolean;
  json?: boolean;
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
  const result = await sync(await resolveMemory(options), options);
  if (options.json) printJson(result);
}

/** A project that fails does not stop the others. */
async function syncAll(options: Options): Promise<void> {
  const discovery = await adoptProjects(options);
  const { ready, projects, orphans, problems } = discovery;
  const results = [];
  for (const [at, project] of ready.entries()) {
    const { key: projectKey, dir, root } = project;
    note(`[${at + 1}/${ready.length}] ${root}`);
    try {
      const result = await sync(memoryOfProject(project), options);
      if (needsPerson(result) || result.clashes.length > 0) warn(`run those commands in ${root}`);
      results.push(result);
    } catch (error) {
      if (isPassing(error)) throw error;
      warn(`${projectKey} was not synced: ${(error as Error).message}`);
      results.push({ projectKey, dir, error: (error as Error).message });
      process.exitCode = 1;
    }
  }
  if (options.json) printJson({ projects: results, paused: pausedIn(discovery), orphans, problems });
  if (problems.length > 0 || projects.some(({ pause }) => pause && pause.kind !== "ignored"))
    process.exitCode = 1;
}

async function sync(memory: Memory, options: Options) {
  const { dryRun = false } = options;
  const { projectKey, dir } = memory.project;
  const choices: SyncChoices = {
    dryRun,
    missingNotes: options.confirmDeletes ? "delete" : options.restoreMissing ? "restore" : "hold",
    mergeWaitMs: MERGE_WAIT_MS,
    onProgress: progressAfter(SECOND_MS),
  };
  const report = await withServer(memory.env, (server) => syncMemory(server, memory, choices), options);
  if (!dryRun && !options.dir) keepSharedOutOfIndex(dir);

  if (!options.json) {
    printChanges(report, { dryRun });
    say(totals(memory.project, report, dryRun));
  }
  printWarnings(report, flagsFor(options));
  const longIndex = warnOfLongIndex(readIndex(dir));
  if (longIndex) warn(longIndex);
  if (needsPerson(report)) process.exitCode = 1;
  return { projectKey, dir, dryRun, ...report };
}

/** Reports progress only once the work has proved long. */
function progressAfter(ms: number) {
  const from = performance.now() + ms;
  return ({ sent, received }: SyncReport) => {
    if (performance.now() > from) note(`${sent.length} sent and ${received.length} received so far`);
  };
}
