import type { Command } from "commander";
import { withServer } from "../../client/server.js";
import { MAX_PAGE_ITEMS } from "../../protocol/limits.js";
import { firstItems } from "../first-items.js";
import { findNote } from "../note-path.js";
import { examples, positiveInteger } from "../options.js";
import { note, printJson, printTable } from "../output.js";
import { resolveMemory, type TargetOptions, targetOptions } from "../target.js";

interface Options extends TargetOptions {
  limit: number;
  json?: boolean;
}

export function define(command: Command): void {
  targetOptions(examples(command, "recall log MEMORY.md"))
    .description("Lists the versions of one note, or of all notes in the project, newest first.")
    .argument("[file]", "the note, as a path in the directory")
    .option("-n, --limit <count>", "the most versions to list", positiveInteger, 50)
    .option("--json", "print JSON")
    .action(log);
}

async function log(file: string | undefined, options: Options): Promise<void> {
  const memory = await resolveMemory(options);
  const { target, filePath } = file
    ? findNote(memory, file)
    : { target: memory.project, filePath: undefined };
  const { projectKey } = target;
  const { items: versions, hasMore } = await withServer(memory.env, ({ client }) =>
    firstItems("versions", { limit: options.limit, maxPageSize: MAX_PAGE_ITEMS }, (page) =>
      client.sync.listVersions({ projectKey, filePath, ...page }),
    ),
  );

  if (options.json) return printJson({ versions, hasMore });
  printTable(
    ["VERSION", "TIME", "KIND", "FROM", "BYTES", "FILE"],
    versions.map((v) => [`${v.id}`, v.createdAt, v.kind, v.sourceEnv, `${v.sizeBytes}`, v.filePath]),
    `${filePath ?? projectKey} has no versions yet; 'recall sync' sends the notes.`,
  );
  if (hasMore) note("There are older versions; raise --limit to see them.");
}
