import type { Command } from "commander";
import { discoverProjects, pausedIn } from "../../agents/claude/discover.js";
import { thisMachine } from "../../agents/claude/machine.js";
import { readRecords } from "../../agents/claude/records.js";
import { workspaceAt, workspaceOf } from "../../agents/claude/workspace.js";
import { serverUrl } from "../../client/home/settings.js";
import { explain, LABELS, type Problem, pathsOf } from "../../client/problems.js";
import { ownFolders, withOwnKey } from "../../client/workspace/pairing.js";
import { type Status, statusOf } from "../../client/workspace/status.js";
import type { Workspace } from "../../client/workspace/workspace.js";
import { isSamePlace } from "../../platform/files.js";
import { statusJson } from "../json.js";
import { examples } from "../options.js";
import { allOption, findWorkspace, flagsFor, type TargetOptions, targetOptions } from "../target.js";
import { printJson, printTable, say, shortTime, warn } from "../terminal.js";

export function define(command: Command): void {
  targetOptions(examples(command, "recall status", "recall status --all"))
    .description(
      "Shows what is waiting, held or clashing, and when the notes last synced. It needs no server.",
    )
    .addOption(allOption())
    .option("--json", "print JSON")
    .action((options: TargetOptions) => (options.all ? showAll(options) : showOne(options)));
}

const lastSync = (at: string | undefined) => (at ? shortTime(at) : "never");

function showOne(options: TargetOptions): void {
  const workspace = withOwnKey(findWorkspace(options));
  const [status, server] = [statusOf(workspace), serverUrl(workspace.env)];
  if (options.json) {
    printJson(statusJson(workspace, status, server));
    return;
  }
  say(`Project    ${workspace.folders.map(({ projectKey }) => projectKey).join(", ")}`);
  say(`Notes      ${workspace.dir}`);
  say(`Server     ${server ?? "none yet; run 'recall connect URL'"}`);
  say(`Last sync  ${lastSync(status.lastSyncAt)}`);
  say();
  printProblems(status.problems, flagsFor(options));
  if (status.problems.length === 0) say("Nothing is waiting, held or clashing.");
}

function printProblems(problems: Problem[], flags: string, where = ""): void {
  for (const problem of problems)
    say(`${LABELS[problem.kind].padEnd(9)}  ${where}${explain(problem, flags)}`);
}

/** Claude Code's projects, and the directories that were synced by hand, each with its own key alone. */
function findAll() {
  const machine = thisMachine();
  const problems = new Set<string>();
  const synced = ownFolders(machine.env, ({ message }) => problems.add(message));
  const roots = synced.flatMap(({ dir }) => readRecords(dir, machine).map(({ root }) => root));
  const discovery = discoverProjects(machine, { cwd: process.cwd(), roots });
  const found: { workspace: Workspace; status: Status; root?: string }[] = [];
  function look(open: () => Workspace, root?: string): void {
    try {
      const workspace = withOwnKey(open());
      found.push({ workspace, status: statusOf(workspace), root });
    } catch (error) {
      problems.add((error as Error).message);
    }
  }
  for (const project of discovery.projects)
    if (!project.pause) look(() => workspaceOf(project), project.root);
  for (const { dir, projectKey } of synced) {
    if (discovery.projects.some((project) => isSamePlace(project.dir, dir))) continue;
    // If it was the memory of a checkout that is gone, the record has the key that it was last given.
    look(() => workspaceAt(dir, readRecords(dir, machine)[0]?.key ?? projectKey, machine));
  }
  if (problems.size > 0) process.exitCode = 1;
  return { found, paused: pausedIn(discovery), problems: [...discovery.problems, ...problems] };
}

function showAll({ json }: TargetOptions): void {
  const { found, paused, problems } = findAll();
  if (json) {
    const projects = found.map(({ workspace, status, root }) => ({
      ...statusJson(workspace, status, serverUrl(workspace.env)),
      root,
    }));
    printJson({ projects, paused, problems });
    return;
  }

  printTable(
    ["PROJECT", "LAST SYNC", "WAITING", "HELD", "CLASHES", "WHERE"],
    found.map(({ workspace, status: { lastSyncAt, problems }, root }) => {
      const total = (...kinds: Problem["kind"][]) =>
        `${kinds.flatMap((kind) => pathsOf(problems, kind)).length}`;
      const totals = [total("waiting"), total("held", "damaged", "skipped"), total("clash")];
      return [workspace.projectKey, lastSync(lastSyncAt), ...totals, root ?? workspace.dir];
    }),
    paused.length + problems.length > 0
      ? "No project is syncing."
      : "No project syncs on this machine yet; run 'recall init', or 'recall sync' in a checkout.",
  );
  for (const { workspace, status, root } of found) {
    const flags = root ? "" : flagsFor({ dir: workspace.dir, project: workspace.projectKey });
    printProblems(status.problems, flags, `in ${root ?? workspace.dir}: `);
  }
  for (const { root, reason } of paused) say(`paused     in ${root}: ${reason}`);
  for (const problem of problems) warn(problem);
}
