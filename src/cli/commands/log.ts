import type { Command } from "commander";
import type { Version } from "../../../gen/recall/v1/file_pb.js";
import { listVersions } from "../../client/workspace/history.js";
import { findNote } from "../../client/workspace/workspace.js";
import { examples, positiveInteger } from "../options.js";
import { findTarget, type TargetOptions, targetOptions } from "../target.js";
import { note, printJson, printTable } from "../terminal.js";

type Options = TargetOptions & { limit: number };

export function define(command: Command): void {
  targetOptions(examples(command, "recall log MEMORY.md"))
    .description(
      "Lists the versions of one note, under all the names it has had, or of all notes in the project, newest first.",
    )
    .argument("[file]", "the note, as a path in the directory")
    .option("-n, --limit <count>", "the most versions to list", positiveInteger, 50)
    .option("--json", "print JSON")
    .action(log);
}

async function log(file: string | undefined, options: Options): Promise<void> {
  const target = findTarget(options);
  const wanted = file ? findNote(target, file) : undefined;
  const { items: versions, hasMore } = await listVersions(target, wanted, options.limit);

  if (options.json) return printJson({ versions, has_more: hasMore });
  printTable(
    ["VERSION", "TIME", "KIND", "FROM", "BYTES", "FILE"],
    // The delete that a rename leaves at the old path is told by the row of the new one.
    versions.filter(({ renamedTo }) => !renamedTo).map(rowOf),
    `${wanted?.filePath ?? target.projectKey} has no versions yet; 'recall sync' sends the notes.`,
  );
  if (hasMore) note("There are older versions; raise --limit to see them.");
}

function rowOf({ id, createdAt, kind, sourceEnv, sizeBytes, filePath, renamedFrom }: Version): string[] {
  const file = renamedFrom ? `${filePath} (renamed from ${renamedFrom})` : filePath;
  return [
    `${id}`,
    createdAt,
    renamedFrom && kind === "write" ? "rename" : kind,
    sourceEnv,
    `${sizeBytes}`,
    file,
  ];
}
