import type { Command } from "commander";
import { discoverProjects, pausedIn } from "../../claude/discover.js";
import { thisMachine } from "../../claude/machine.js";
import { memoryOfProject } from "../../claude/project-memory.js";
import { type Memory, memoryOf } from "../../client/memory.js";
import { pendingOf } from "../../client/pending.js";
import { serverUrl } from "../../client/settings.js";
import { syncedTargets } from "../../client/state-file.js";
import { examples } from "../options.js";
import { printJson, printTable, say, shortTime, warn } from "../output.js";
import { describePending } from "../standing.js";
import { flagsFor } from "../sync-summary.js";
import { allOption, resolveMemory, type TargetOptions, targetOptions } from "../target.js";

interface Options extends TargetOptions {
  all?: boolean;
  json?: boolean;
}

export function define(command: Command): void {
  targetOptions(examples(command, "recall status", "recall status --all"))
    .description(
      "Shows what is waiting, held or clashing, and when the notes last synced. It needs no server.",
    )
    .addOption(allOption())
    .option("--json", "print JSON")
    .action((options: Options) => (options.all ? showAll(options) : showOne(options)));
}

function statusOf(memory: Memory) {
  const { projectKey, dir } = memory.project;
  const sharedKeys = memory.shared.map((target) => target.projectKey);
  return { projectKey, dir, sharedKeys, server: serverUrl(memory.env), ...pendingOf(memory) };
}

const lastSync = (at: string | undefined) => (at ? shortTime(at) : "never");

async function showOne(options: Options): Promise<void> {
  const status = statusOf(await resolveMemory(options));
  if (options.json) return printJson(status);
  say(`Project    ${[status.projectKey, ...status.sharedKeys].join(", ")}`);
  say(`Notes      ${status.dir}`);
  say(`Server     ${status.server ?? "none yet; run 'recall connect URL'"}`);
  say(`Last sync  ${lastSync(status.lastSyncAt)}`);
  say();
  const items = describePending(status, flagsFor(options));
  for (const { label, text } of items) say(`${label.padEnd(9)}  ${text}`);
  if (items.length === 0) say("Nothing is waiting, held or clashing.");
}

/** Claude Code's projects, and the directories that were synced by hand. */
function showAll({ json }: Options): void {
  const discovery = discoverProjects(thisMachine(), { cwd: process.cwd() });
  const { projects, problems } = discovery;
  const checkouts = projects
    .filter(({ pause }) => !pause)
    .map((project) => ({ ...statusOf(memoryOfProject(project)), root: project.root }));
  const byHand = syncedTargets(process.env)
    .filter(({ dir, folder }) => !folder && !projects.some((project) => project.dir === dir))
    .map((target) => ({ ...statusOf(memoryOf(target, process.env)), root: undefined }));
  const statuses = [...checkouts, ...byHand];
  const paused = pausedIn(discovery);
  if (json) {
    printJson({ projects: statuses, paused, problems });
    return;
  }

  printTable(
    ["PROJECT", "LAST SYNC", "WAITING", "HELD", "CLASHES", "WHERE"],
    statuses.map(({ projectKey, lastSyncAt, waiting, held, skipped, clashes, dir, root }) => [
      ...[projectKey, lastSync(lastSyncAt)],
      ...[waiting.length, held.length + skipped.length, clashes.length].map(String),
      root ?? dir,
    ]),
    "No project syncs on this machine yet; run 'recall init', or 'recall sync' in a checkout.",
  );
  for (const status of statuses) {
    const { root, dir, projectKey: project } = status;
    const flags = root ? "" : flagsFor({ dir, project });
    for (const { label, text } of describePending(status, flags))
      say(`${label.padEnd(9)}  in ${root ?? dir}: ${text}`);
  }
  for (const { root, reason } of paused) say(`paused     in ${root}: ${reason}`);
  for (const problem of problems) warn(problem);
}
