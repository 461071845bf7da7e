import type { Command } from "commander";
import { listNotes } from "../../client/workspace/export/export.js";
import { examples } from "../options.js";
import { findTarget, notEmpty, type TargetOptions, targetOptions } from "../target.js";
import { printJson, printTable, shortTime } from "../terminal.js";

export function define(command: Command): void {
  targetOptions(examples(command, "recall ls", "recall ls acme/app --deleted"))
    .description("Lists a project's notes as the server has them. With a key, it works from any directory.")
    .argument("[key]", "the project, as with --project", notEmpty)
    .option("--deleted", "list the deleted notes instead")
    .option("--json", "print JSON")
    .action(list);
}

async function list(key: string | undefined, options: TargetOptions & { deleted?: boolean }): Promise<void> {
  const { deleted = false, json } = options;
  const target = findTarget({ ...options, project: key ?? options.project });
  const files = (await listNotes(target))
    .filter((file) => file.deleted === deleted && !file.renamedTo)
    .map(({ filePath, sizeBytes, updatedAt, sourceEnv, clash }) => ({
      filePath,
      sizeBytes,
      updatedAt,
      sourceEnv,
      clash,
    }));
  if (json) return printJson({ projectKey: target.projectKey, files });
  printTable(
    ["BYTES", deleted ? "DELETED" : "CHANGED", "FROM", "FILE"],
    files.map(({ filePath, sizeBytes, updatedAt, sourceEnv, clash }) => [
      ...[`${sizeBytes}`, shortTime(updatedAt), sourceEnv, clash ? `${filePath} (holds a clash)` : filePath],
    ]),
    deleted
      ? `${target.projectKey} has no deleted notes.`
      : `All the notes of ${target.projectKey} are deleted; --deleted lists them.`,
  );
}
