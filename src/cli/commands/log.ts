import type { Command } from "commander";
import type { Version } from "../../../gen/recall/v1/file_pb.js";
import { listVersions, requireHistory } from "../../client/workspace/history.js";
import { findNote, readText } from "../../client/workspace/workspace.js";
import { writerIn } from "../../protocol/people.js";
import { examples, positiveInteger, time } from "../options.js";
import { findTarget, type TargetOptions, targetOptions } from "../target.js";
import { note, printJson, printTable, shortTime } from "../terminal.js";
import { versionJson } from "../version-json.js";

type Options = TargetOptions & { limit: number; since?: string };

const COLUMNS: Record<string, (version: Version) => string> = {
  VERSION: ({ id }) => `${id}`,
  TIME: ({ createdAt }) => createdAt,
  KIND: ({ kind, renamedFrom }) => (renamedFrom && kind === "write" ? "rename" : kind),
  PERSON: ({ person }) => person,
  FROM: ({ sourceEnv }) => sourceEnv,
  SESSION: ({ session }) => session,
  BYTES: ({ sizeBytes }) => `${sizeBytes}`,
  FILE: ({ filePath, renamedFrom }) => (renamedFrom ? `${filePath} (renamed from ${renamedFrom})` : filePath),
};
/** These are left out unless a version has one. */
const OPTIONAL = ["PERSON", "SESSION"];

export function define(command: Command): void {
  targetOptions(examples(command, "recall log MEMORY.md", "recall log --since 2h"))
    .description(
      "Lists the versions of one note, under all the names it has had, or of all notes in the project, newest first.",
    )
    .argument("[file]", "the note, as a path in the directory")
    .option("--since <time>", "only those from a time on, or within an age such as 2h", time)
    .option("-n, --limit <count>", "the most versions to list", positiveInteger, 50)
    .option("--json", "print JSON")
    .action(log);
}

async function log(file: string | undefined, options: Options): Promise<void> {
  const target = findTarget(options);
  const wanted = file ? findNote(target, file) : undefined;
  const { limit, since } = options;
  const { items: versions, hasMore } = await listVersions(target, wanted, limit, since);
  // To a program, a note that there has never been has no versions. A person has more likely mistyped its name.
  if (options.json) return printJson({ versions: versions.map(versionJson), has_more: hasMore });
  if (wanted && versions.length === 0 && readText(target, wanted) === undefined)
    await requireHistory(target, wanted);

  // The delete that a rename leaves at the old path is told by the row of the new one.
  const shown = versions
    .filter(({ renamedTo }) => !renamedTo)
    .map((version) => ({ ...version, person: writerIn((wanted ?? target).projectKey, version) }));
  const columns = Object.entries(COLUMNS).filter(
    ([name, cell]) => !OPTIONAL.includes(name) || shown.some(cell),
  );
  const subject = wanted?.filePath ?? target.projectKey;
  printTable(
    columns.map(([name]) => name),
    shown.map((version) => columns.map(([, cell]) => cell(version))),
    since
      ? `${subject} has no versions since ${shortTime(since)}.`
      : `${subject} has no versions yet; 'recall sync' sends the notes.`,
  );
  if (hasMore) note("There are older versions; raise --limit to see them.");
}
