import { formatTreeHead } from "../../audit/export-format.js";
import type { TreeHead } from "../../audit/verifier.js";
import { checkDatabase, MAX_PROBLEMS } from "../../store/check.js";
import { readDatabase } from "../../store/read-database.js";
import { describeLog } from "../checkpoint-option.js";
import { count, note, printJson, say } from "../output.js";
import { progress } from "../progress.js";

export interface CheckOptions {
  checkpoint?: TreeHead[];
  json?: boolean;
}

/** Checks a database or a backup as of one moment, without changing it. The server may be running. */
export async function check(path: string, { checkpoint: checkpoints, json }: CheckOptions): Promise<void> {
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
