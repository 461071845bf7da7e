import type { Command } from "commander";
import { keepSharedOutOfIndex } from "../../agents/claude/workspace.js";
import { type Watched, watchWorkspaces } from "../../client/workspace/watch.js";
import { systemClock } from "../../platform/clock.js";
import { adoptProjects } from "../all-projects.js";
import { reportJson } from "../json.js";
import { examples } from "../options.js";
import { endSync, failSync, printChanges } from "../report.js";
import { allOption, type TargetOptions, targetOptions, useWorkspace } from "../target.js";
import { note, printJson, warn } from "../terminal.js";

export function define(command: Command): void {
  targetOptions(examples(command, "recall watch", "recall watch --all --yes"))
    .description(
      "Syncs each change as it happens, in both directions, until it is stopped. It waits out server restarts " +
        "and sleep, and is safe beside the hooks.",
    )
    .addOption(allOption())
    .option("-y, --yes", "do not ask")
    .option("--json", "print a line of JSON for each sync")
    .action(watch);
}

async function watch(options: TargetOptions): Promise<void> {
  const checkouts = options.all
    ? (await adoptProjects(options)).ready.map(({ root }) => root)
    : [process.cwd()];
  if (checkouts.length === 0) throw new Error("there is no project to watch; run this in a checkout");
  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"])
    process.on(name, () => (stop.signal.aborted ? process.exit(1) : stop.abort()));

  const watched = checkouts.map((checkout) => toWatched(checkout, options));
  await watchWorkspaces(watched, systemClock, stop.signal);
}

function toWatched(checkout: string, options: TargetOptions): Watched {
  const where = options.all ? `${checkout}: ` : "";
  /** What still holds is said once, and not at every sync or attempt. */
  let said: string[] = [];
  function warnOnce(lines: string[]): void {
    for (const line of lines) if (!said.includes(line)) warn(where + line);
    said = lines;
  }

  return {
    open: () => useWorkspace(options, checkout),
    onSync(report, workspace) {
      if (!options.dir) keepSharedOutOfIndex(workspace);
      if (options.json) printJson(reportJson(workspace, report), { oneLine: true });
      else printChanges(report.changes, { prefix: options.all ? `${workspace.projectKey}  ` : "" });
      return endSync(workspace, report, options, warnOnce);
    },
    onLive: ({ dir, projectKey }) => note(`Watching ${dir} (${projectKey}). Ctrl-C stops.`),
    onBreak: ({ message }) => warnOnce([`${message}. Edits are kept here, and this tries again by itself`]),
    onEnd: ({ message }) =>
      failSync(checkout, `stopped watching${options.all ? ` ${checkout}` : ""}: ${message}`),
  };
}
