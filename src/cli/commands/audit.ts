import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { open, rename, rm } from "node:fs/promises";
import { type Command, Option } from "commander";
import { type Expectations, formatTreeHead, NotAnExport, verifyExport } from "../../audit/export-format.js";
import type { TreeHead } from "../../audit/verifier.js";
import { Violation } from "../../audit/violation.js";
import { exportLog, latestCheckpoint } from "../../client/audit-log.js";
import { statePath } from "../../client/home/state-file.js";
import { withServer } from "../../client/server.js";
import { acceptLog, seenLog } from "../../client/workspace/seen-log.js";
import { shellWord } from "../../platform/text.js";
import { checkpointOption, describeLog } from "../checkpoint-option.js";
import { checkpointJson, folderJson, forkJson } from "../json.js";
import { type CommonOptions, examples } from "../options.js";
import { targetOptions } from "../target.js";
import { note, printJson, progress, say, warn } from "../terminal.js";
import { defineLog } from "./audit-log.js";

export function define(command: Command): void {
  examples(command, "recall audit log --since 2h", "recall audit verify").description(
    "Reads and checks the server's log of every change. Reading it needs the root token or the admin scope.",
  );
  defineLog(command.command("log").summary("list what was done, and by whom"));
  defineExport(command.command("export").summary("save the log to a file"));
  defineVerify(command.command("verify").summary("check the server's log, or an exported one"));
  defineReset(command.command("reset").summary("accept a restored or different server"));
}

type ExportOptions = CommonOptions & { output: string; format: string };

function defineExport(command: Command): void {
  examples(command, "recall audit export -o audit.jsonl")
    .description(
      "Saves the whole log with its signed checkpoint, so that anyone can verify it without the server.",
    )
    .requiredOption("-o, --output <file>", "the file to write")
    .addOption(
      new Option("--format <version>", "1 is protocol 1's, which is unsigned")
        .choices(["1", "2"])
        .default("2"),
    )
    .option("--json", "print JSON")
    .action(save);
}

async function save({ output, format, json }: ExportOptions): Promise<void> {
  const head = await withServer(process.env, async ({ client }) => {
    const checkpoint = await latestCheckpoint(client);
    await writeWhole(
      output,
      exportLog(client, checkpoint, {
        version: format === "1" ? 1 : 2,
        onProgress: progress("Saved", "leaves"),
      }),
    );
    return checkpoint;
  });
  if (json) return printJson({ path: output, treeSize: head.size, rootHash: head.root });
  say(`Saved the log up to checkpoint ${formatTreeHead(head)}`);
  say(`Check it with: recall audit verify ${shellWord(output)}`);
}

/** An earlier export stays as it is until the new one is complete. */
async function writeWhole(path: string, chunks: AsyncIterable<Buffer>): Promise<void> {
  const partial = `${path}.${randomUUID()}.partial`;
  const file = await open(partial, "wx", 0o600).catch(({ code }) => {
    throw new Error(`cannot write ${path} (${code}); give a file in a directory that you can write to`);
  });
  try {
    for await (const chunk of chunks) await file.appendFile(chunk);
    await file.sync();
    await rename(partial, path);
  } finally {
    await file.close();
    await rm(partial, { force: true });
  }
}

type VerifyOptions = CommonOptions & { checkpoint?: TreeHead[]; key?: string };

const FORK_REMEDY =
  "If you restored or replaced the server, run 'recall sync' in each project and then 'recall audit reset'.";

function defineVerify(command: Command): void {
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

async function verify(file: string | undefined, { checkpoint, key, json }: VerifyOptions): Promise<void> {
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
  return withServer(process.env, async (server) => {
    const { client } = server;
    // First, or a sync in between could leave a checkpoint that is newer than the log that is read.
    const seen = seenLog(server);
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

function defineReset(command: Command): void {
  targetOptions(examples(command, "recall audit reset"))
    .description(
      "Accepts the server's log as it is now, after a restored backup or a move to another server, and clears the " +
        "warning. It holds for every directory on this machine that has shown the warning. The next sync sends whatever the server lacks.",
    )
    .option("--yes", "accepted for scripts; nothing is asked")
    .option("--json", "print JSON")
    .action(reset);
  for (const option of command.options) option.hidden ||= option.long !== "--json";
}

async function reset({ json }: CommonOptions): Promise<void> {
  const { env } = process;
  const { checkpoint, cleared } = await withServer(env, acceptLog);
  if (json) {
    const forks = cleared.map(({ folder, fork }) => ({ target: folderJson(folder), fork: forkJson(fork) }));
    return printJson({ checkpoint: checkpointJson(checkpoint), cleared: forks });
  }
  say(`Accepted the log of ${checkpoint.verifierKey.split("+")[0]}, at ${checkpoint.treeSize} entries.`);
  for (const { folder } of cleared) {
    say(`Cleared the warning for ${folder.projectKey}. Both checkpoints stay in ${statePath(env, folder)}`);
  }
  say("Next: recall sync");
}
