import { type Command, Option } from "commander";
import { readIndex, warnOfLongIndex } from "../../claude/memory-index.js";
import { withServer } from "../../client/server.js";
import { syncTarget } from "../../client/sync-target.js";
import { SECOND_MS } from "../../protocol/clock.js";
import { needsPerson, type SyncReport } from "../../sync/report.js";
import type { SyncChoices } from "../../sync/run.js";
import { examples } from "../options.js";
import { note, printJson, say, warn } from "../output.js";
import { flagsFor, printChanges, printWarnings, totals } from "../sync-summary.js";
import { resolveTarget, type TargetOptions, targetOptions } from "../target.js";

/** A worker needs milliseconds for most merges, and a few seconds when it asks a model. */
const MERGE_WAIT_MS = 5 * SECOND_MS;

interface Options extends TargetOptions {
  dryRun?: boolean;
  json?: boolean;
  confirmDeletes?: boolean;
  restoreMissing?: boolean;
  allowCleartext?: boolean;
}

export function define(command: Command): void {
  targetOptions(examples(command, "recall sync", "recall sync --dir ~/notes --project me/notes --dry-run"))
    .description("Sends this machine's edits and takes the others'. Edits to the same note are merged.")
    .option("--dry-run", "only say what would happen")
    .option("--confirm-deletes", "delete the missing notes everywhere, however many they are")
    .addOption(
      new Option("--restore-missing", "bring the missing notes back instead").conflicts("confirmDeletes"),
    )
    .option("--allow-cleartext", "allow http: to a server that is not on this machine")
    .option("--json", "print JSON")
    .action(sync);
}

async function sync(options: Options): Promise<void> {
  const { dryRun = false } = options;
  const { env, ...target } = await resolveTarget(options, process.env);
  const choices: SyncChoices = {
    dryRun,
    missingNotes: options.confirmDeletes ? "delete" : options.restoreMissing ? "restore" : "hold",
    mergeWaitMs: MERGE_WAIT_MS,
    onProgress: progressAfter(SECOND_MS),
  };
  const report = await withServer(env, (server) => syncTarget(env, server, target, choices), options);

  if (options.json) printJson({ projectKey: target.projectKey, dir: target.dir, dryRun, ...report });
  else {
    printChanges(report, dryRun);
    say(totals(target, report, dryRun));
  }
  printWarnings(report, flagsFor(options));
  const longIndex = warnOfLongIndex(readIndex(target.dir));
  if (longIndex) warn(longIndex);
  if (needsPerson(report)) process.exitCode = 1;
}

/** Reports progress only once the work has proved long. */
function progressAfter(ms: number) {
  return ({ sent, received }: SyncReport) => {
    if (performance.now() > ms) note(`${sent.length} sent and ${received.length} received so far`);
  };
}
