import { createReadStream } from "node:fs";
import type { Command } from "commander";
import { type Expectations, formatTreeHead, NotAnExport, verifyExport } from "../../audit/export-format.js";
import type { TreeHead } from "../../audit/verifier.js";
import { Violation } from "../../audit/violation.js";
import { exportLog, latestCheckpoint } from "../../client/audit-entries.js";
import { withServer } from "../../client/server.js";
import { witnessedLog } from "../../client/witnessed.js";
import { checkpointOption, describeLog } from "../checkpoint-option.js";
import { examples } from "../options.js";
import { note, printJson, say, warn } from "../output.js";
import { progress } from "../progress.js";

interface Options {
  checkpoint?: TreeHead[];
  key?: string;
  json?: boolean;
}

const FORK_REMEDY =
  "If you restored or replaced the server, run 'recall sync' in each project and then 'recall audit reset'.";

export function defineVerify(command: Command): void {
  examples(
    command,
    "recall audit verify",
    'recall audit verify audit.jsonl --checkpoint "$(cat last-checkpoint)"',
  )
    .description(
      "Checks the tree, every leaf and every device's signature, and names the first leaf that is bad. Exits 1 for a bad log, and 2 for a file that is no export.",
    )
    .argument(
      "[file]",
      "an export, which needs no server (default: the server's log, held to what this machine has seen)",
    )
    .addOption(checkpointOption())
    .option("--key <key>", "the server's checkpoint key, which must have signed the log")
    .option("--json", "print JSON")
    .action(verify);
}

async function verify(file: string | undefined, { checkpoint, key, json }: Options): Promise<void> {
  const expected = { checkpoints: checkpoint, verifierKey: key, onProgress: progress("Verified", "leaves") };
  try {
    const log = await (file ? verifyExport(chunksOf(file), expected) : verifyServer(expected));
    const { size, root, signatures, verifierKey } = log;
    if (json) return printJson({ ok: true, treeSize: size, rootHash: root, signatures, verifierKey });
    say(`The log is sound: ${describeLog(log)}.`);
    say(`Checkpoint: ${formatTreeHead(log)}`);
    if (verifierKey) say(`Signed by:  ${verifierKey}`);
  } catch (error) {
    if (error instanceof NotAnExport) {
      warn(`cannot verify ${file ?? "the server's log"}: ${error.message}`);
      process.exitCode = 2;
    } else if (error instanceof Violation) {
      if (json) printJson({ ok: false, seq: error.seq, reason: error.reason });
      else say(`The log is NOT sound: ${error.message}`);
      note(
        "Keep a copy of it as evidence. On the server, 'recall-server check' checks the database and its backups.",
      );
      if (!file && error.seq === undefined) note(FORK_REMEDY);
      process.exitCode = 1;
    } else throw error;
  }
}

function verifyServer({ checkpoints = [], verifierKey, onProgress }: Expectations) {
  return withServer(process.env, async ({ client, url }) => {
    // First, or a sync in between could leave a checkpoint that is newer than the log that is read.
    const seen = witnessedLog(process.env, url);
    return verifyExport(exportLog(client, await latestCheckpoint(client)), {
      checkpoints: [...checkpoints, ...seen.checkpoints],
      verifierKey: verifierKey ?? seen.verifierKey,
      onProgress,
    });
  });
}

async function* chunksOf(file: string): AsyncGenerator<Buffer> {
  try {
    yield* createReadStream(file);
  } catch (error) {
    throw new NotAnExport(`it cannot be read (${(error as NodeJS.ErrnoException).code}); check the path`);
  }
}
