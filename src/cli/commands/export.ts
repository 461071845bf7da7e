import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { exportNotes } from "../../client/workspace/export/export.js";
import { count } from "../../platform/text.js";
import { examples } from "../options.js";
import { findTarget, notEmpty, type TargetOptions } from "../target.js";
import { printJson, say } from "../terminal.js";

export function define(command: Command): void {
  examples(command, "recall export notes", "recall export everything --all --git")
    .description(
      "Writes the notes that the server has as plain files, under DIR/KEY/. It changes nothing else.",
    )
    .argument("<dir>", "a new or empty directory", notEmpty)
    .option("--project <key>", "the project (default: RECALL_PROJECT_KEY, or this checkout's)", notEmpty)
    .addOption(new Option("--all", "every project that this machine may read").conflicts("project"))
    .option("--git", "make it a git repository, with a commit for each version")
    .option("--json", "print JSON")
    .action(run);
}

async function run(given: string, options: TargetOptions & { git?: boolean }): Promise<void> {
  const dir = resolve(given);
  const { env, projectKey } = options.all ? { env: process.env, projectKey: undefined } : findTarget(options);
  const exported = await exportNotes(env, dir, { projectKey, git: options.git });
  if (options.json) return printJson({ dir, ...exported });
  const { notes, projects, commits, moved } = exported;
  for (const { projectKey, filePath, place } of moved) say(`${filePath} of ${projectKey} is at ${place}`);
  const history = commits === undefined ? "" : `, with ${count(commits, "commit")}`;
  say(`Wrote ${count(notes, "note")} of ${count(projects, "project")} to ${dir}${history}.`);
}
