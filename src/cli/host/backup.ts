import { resolve } from "node:path";
import type { Command } from "commander";
import { formatTreeHead } from "../../audit/export-format.js";
import type { TreeHead } from "../../audit/verifier.js";
import { count } from "../../platform/text.js";
import { backUp } from "../../server/backups.js";
import { checkDatabase, MAX_PROBLEMS } from "../../store/check.js";
import { readUpgraded } from "../../store/upgraded-copy.js";
import { checkpointOption, describeLog } from "../checkpoint-option.js";
import { examples } from "../options.js";
import { note, printJson, progress, say } from "../terminal.js";
import { configOf, requireDatabase } from "./host-store.js";

export function defineBackup(command: Command): void {
  examples(command, "recall-server backup", "RECALL_BACKUP_DIR=/mnt/usb recall-server backup")
    .description(
      "Writes a checked snapshot to the server's backup folder and prints its path. The server may be running. Then only as many of this database's snapshots stay as the server keeps. RECALL_BACKUP_DIR and RECALL_BACKUP_KEEP override the server's.",
    )
    .option("--json", "print JSON")
    .action(async ({ json }: { json?: boolean }) => {
      const config = configOf(command);
      requireDatabase(config);
      const { path, pruned } = await backUp(config, Date.now());
      if (json) return printJson({ path: resolve(path), pruned: pruned.map((old) => resolve(old)) });
      say(resolve(path));
      if (pruned.length > 0) note(`Pruned ${count(pruned.length, "older snapshot")}.`);
    });
}

interface Options {
  checkpoint?: TreeHead[];
  json?: boolean;
}

export function defineCheck(command: Command): void {
  examples(
    command,
    "recall-server check",
    "recall-server check data/backups/recall-2027-01-15T08-00-00-000Z.db",
  )
    .description(
      "Checks the database file, verifies its audit log, and names each row that the log does not account for. It changes nothing, and the server may be running.",
    )
    .argument("[file]", "a snapshot to check instead")
    .addOption(checkpointOption())
    .option("--json", "print JSON")
    .action((file: string | undefined, options: Options) =>
      check(file || requireDatabase(configOf(command)), options),
    );
}

async function check(path: string, { checkpoint: checkpoints, json }: Options): Promise<void> {
  const onProgress = progress("Checked", "leaves");
  const { log, problems } = await readUpgraded(path, (db) => checkDatabase(db, { checkpoints, onProgress }));
  const ok = problems.length === 0;
  if (!ok) process.exitCode = 1;

  if (json) {
    printJson({ ok, problems, treeSize: log?.size, rootHash: log?.root, signatures: log?.signatures });
  } else if (ok && log) {
    say(`${path} is sound: its tables match its log of ${describeLog(log)}.`);
    say(`Checkpoint: ${formatTreeHead(log)}`);
  } else {
    for (const problem of problems) say(problem);
    const found = `${problems.length === MAX_PROBLEMS ? "at least " : ""}${count(problems.length, "problem")}`;
    note(
      `${path} has ${found}. Keep a copy of it, then go back to a sound backup with 'recall-server restore'.`,
    );
  }
}
