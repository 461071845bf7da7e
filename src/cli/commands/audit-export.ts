import { randomUUID } from "node:crypto";
import { open, rename, rm } from "node:fs/promises";
import { type Command, Option } from "commander";
import { formatTreeHead } from "../../audit/export-format.js";
import { exportLog, latestCheckpoint } from "../../client/audit-entries.js";
import { withServer } from "../../client/server.js";
import { shellWord } from "../../platform/shell-word.js";
import { examples } from "../options.js";
import { printJson, say } from "../output.js";
import { progress } from "../progress.js";

interface Options {
  output: string;
  format: string;
  json?: boolean;
}

export function defineExport(command: Command): void {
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

async function save({ output, format, json }: Options): Promise<void> {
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
