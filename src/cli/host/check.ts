import type { Command } from "commander";
import { formatTreeHead } from "../../audit/export-format.js";
import type { TreeHead } from "../../audit/verifier.js";
import { checkDatabase, MAX_PROBLEMS } from "../../store/check.js";
import { readDatabase } from "../../store/database.js";
import { checkpointOption, describeLog } from "../checkpoint-option.js";
import { examples } from "../options.js";
import { count, note, printJson, say } from "../output.js";
import { progress } from "../progress.js";
import { configOf, requireDatabase } from "./host-store.js";

interface Options {
  checkpoint?: TreeHead[];
  json?: boolean;
}

export function define(command: Command): void {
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
    .action((file: string | undefined, options: Options) => {
      if (file) return check(file, options);
      const config = configOf(command);
      requireDatabase(config);
      return check(config.dbPath, options);
    });
}

async function check(path: string, { checkpoint: checkpoints, json }: Options): Promise<void> {
  const onProgress = progress("Checked", "leaves");
  const { log, problems } = await readDatabase(path, (db) => checkDatabase(db, { checkpoints, onProgress }));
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
