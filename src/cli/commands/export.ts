import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { thisMachine } from "../../agents/claude/machine.js";
import { serverUrl } from "../../client/home/settings.js";
import { exportNotes } from "../../client/workspace/export/export.js";
import { count, someOf } from "../../platform/text.js";
import { allDirectories, unsentIn } from "../leaving.js";
import { examples } from "../options.js";
import { findTarget, flagsFor, notEmpty, type TargetOptions } from "../target.js";
import { printJson, say, warn } from "../terminal.js";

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
  warnOfUnsent(env, projectKey);
  if (options.json) return printJson({ dir, ...exported });
  const { notes, projects, commits, moved } = exported;
  for (const { projectKey, filePath, place } of moved) say(`${filePath} of ${projectKey} is at ${place}`);
  const history = commits === undefined ? "" : `, with ${count(commits, "commit")}`;
  say(`Wrote ${count(notes, "note")} of ${count(projects, "project")} to ${dir}${history}.`);
}

/** Whoever exports may be about to leave, and would take the export for all that they have. */
function warnOfUnsent(env: NodeJS.ProcessEnv, projectKey: string | undefined): void {
  const cannotTell = ({ message }: Error) => warn(`cannot tell whether all edits have been sent: ${message}`);
  for (const { workspace, target } of allDirectories(thisMachine(), cannotTell)) {
    if (serverUrl(workspace.env) !== serverUrl(env)) continue;
    const folders = workspace.folders.filter((folder) => folder.projectKey === projectKey);
    const exported = projectKey ? { ...workspace, folders, idle: [] } : workspace;
    const paths = unsentIn({ workspace: exported }, cannotTell);
    if (paths.length > 0)
      warn(
        `the export lacks ${count(paths.length, "change")} that ${workspace.dir} has not sent: ${someOf(paths)}; ` +
          `export again after: recall sync${flagsFor(target)}`,
      );
  }
}
