import type { Command } from "commander";
import {
  type Comparison,
  changeMadeIn,
  differencesFromServer,
  listVersions,
  sidesOf,
} from "../../client/workspace/history.js";
import { findNote, type Target } from "../../client/workspace/workspace.js";
import { hunkJson } from "../json.js";
import { examples, positiveInteger } from "../options.js";
import { hunksBetween, printPatch } from "../patch.js";
import { findTarget, type TargetOptions, targetOptions } from "../target.js";
import { note, printJson } from "../terminal.js";

type Options = TargetOptions & { change?: number };

/** Each costs a request, and more than this is not read. */
const MAX_NOTES = 200;

export function define(command: Command): void {
  targetOptions(examples(command, "recall diff", "recall diff MEMORY.md 12 15", "recall diff --change 15"))
    .description(
      "Shows how a note on this disk, or every note, differs from the server's or, if none does, the last change. " +
        "'recall log' lists the versions.",
    )
    .argument("[file]", "the note, as a path in the directory (default: all)")
    .argument("[from]", "a version to compare with instead", positiveInteger)
    .argument("[to]", "a second version, in place of the server's current one", positiveInteger)
    .option(
      "-c, --change <version>",
      "what the writer of a version changed, from the text that they had",
      positiveInteger,
    )
    .option("--json", "print JSON")
    .action(
      async (
        file: string | undefined,
        from: number | undefined,
        to: number | undefined,
        options: Options,
      ) => {
        const { change, json } = options;
        if (change && from) command.error("error: give versions to compare or --change, not both");
        const target = findTarget(options);
        const wanted = file === undefined ? undefined : findNote(target, file);
        if (change) return printOne(await changeMadeIn(target, wanted, change), json);
        if (wanted)
          return printOne({ path: wanted.filePath, sides: await sidesOf(target, wanted, from, to) }, json);
        await diffAll(target, json);
      },
    );
}

async function diffAll(target: Target, json = false): Promise<void> {
  const { comparisons, hasMore } = await differencesFromServer(target, MAX_NOTES);
  if (json) return printJson({ files: comparisons.map(comparisonJson), has_more: hasMore });
  for (const comparison of comparisons) print(comparison);
  if (hasMore) note(`More than ${MAX_NOTES} notes differ; 'recall sync --dry-run' lists them.`);
  if (comparisons.length > 0) return;

  // A rename ends with the delete of the old path.
  const last = (await listVersions(target, undefined, 2)).items.find(({ renamedTo }) => !renamedTo);
  if (!last) return note(`${target.projectKey} has no notes yet.`);
  note(`${target.dir ? "No note here differs from the server's. " : ""}The last change was:`);
  print(await changeMadeIn(target, undefined, Number(last.id)));
}

function printOne(comparison: Comparison, json = false): void {
  if (json) printJson(comparisonJson(comparison));
  else print(comparison);
}

function hunksOf({ path, sides: [before, after] }: Comparison) {
  const hunks = hunksBetween(before.text, after.text);
  if (hunks) return hunks;
  throw new Error(`these versions of ${path} differ too much to compare; read them with 'recall show'`);
}

function comparisonJson(comparison: Comparison) {
  const [before, after] = comparison.sides;
  return {
    file_path: comparison.path,
    from: before.label,
    to: after.label,
    hunks: hunksOf(comparison).map(hunkJson),
  };
}

function print(comparison: Comparison): void {
  const [before, after] = comparison.sides.map(({ label }) => `${comparison.path} (${label})`) as [
    string,
    string,
  ];
  const hunks = hunksOf(comparison);
  if (hunks.length === 0) note(`${before} and ${after} are the same`);
  else printPatch(before, after, hunks);
}
