import { type Command, Option } from "commander";
import { pausedIn } from "../../agents/claude/discover.js";
import { readIndex, warnOfLongIndex } from "../../agents/claude/memory-index.js";
import { keepSharedOutOfIndex, workspaceOf } from "../../agents/claude/workspace.js";
import { LABELS, needsPerson } from "../../client/problems.js";
import { withServer } from "../../client/server.js";
import { byServer, type ListedAhead, listAhead } from "../../client/workspace/list-ahead.js";
import {
  PREFERENCES,
  type Preference,
  type Preview,
  type Report,
  syncWorkspace,
} from "../../client/workspace/sync.js";
import type { Workspace } from "../../client/workspace/workspace.js";
import { count, someOf } from "../../platform/text.js";
import { isPassing } from "../../sdk/recall-error.js";
import { adoptProjects } from "../all-projects.js";
import { hunkJson, reportJson } from "../json.js";
import { examples } from "../options.js";
import { hunksBetween, printPatch } from "../patch.js";
import { endSync, failSync, printChanges } from "../report.js";
import { allOption, findWorkspace, type TargetOptions, targetOptions, useWorkspace } from "../target.js";
import { ask, note, printJson, progress, say, warn } from "../terminal.js";

interface Options extends TargetOptions {
  confirmDeletes?: boolean;
  restoreMissing?: boolean;
  allowCleartext?: boolean;
  prefer?: Preference;
  diff?: boolean;
}

export function define(command: Command): void {
  targetOptions(
    examples(
      command,
      "recall sync",
      "recall sync --all",
      "recall sync --dir ~/notes --project me/notes --dry-run --diff",
      "recall sync --prefer newer",
    ),
  )
    .description("Sends this machine's edits and takes the others'. Edits to the same note are merged.")
    .addOption(allOption().conflicts(["confirmDeletes", "restoreMissing"]))
    .option("--dry-run", "only say what would happen")
    .addOption(
      new Option("--diff", "with --dry-run, show what each file would become").implies({ dryRun: true }),
    )
    .addOption(
      new Option(
        "--prefer <side>",
        "for notes that differ and have no version in common (default: merge them)",
      ).choices(PREFERENCES),
    )
    .option("--confirm-deletes", "send the held deletes and changes, however many they are")
    .addOption(
      new Option("--restore-missing", "take the server's text for those notes instead").conflicts(
        "confirmDeletes",
      ),
    )
    .option("--allow-cleartext", "allow http: to a server that is not on this machine")
    .option("-y, --yes", "do not ask")
    .option("--json", "print JSON")
    .action((options: Options) => (options.all ? syncAll(options) : syncOne(options)));
}

async function syncOne(options: Options): Promise<void> {
  const { json } = await sync(options.dryRun ? findWorkspace(options) : await useWorkspace(options), options);
  if (options.json) printJson(json);
}

/** A project that fails does not stop the others. */
async function syncAll(options: Options): Promise<void> {
  const discovery = await adoptProjects(options);
  const { ready, projects, orphans, problems } = discovery;
  const results = [];
  const listed = await listAllAhead(ready.map(workspaceOf), options);
  for (const [at, project] of ready.entries()) {
    const { key, dir, root } = project;
    note(`[${at + 1}/${ready.length}] ${root}`);
    try {
      const { json, report } = await sync(workspaceOf(project), options, listed.get(dir));
      if (report.problems.some((problem) => problem.kind === "clash" || needsPerson(problem)))
        warn(`run those commands in ${root}`);
      results.push(json);
    } catch (error) {
      if (isPassing(error)) throw error;
      failSync(dir, `${key} was not synced: ${(error as Error).message}`);
      results.push({ project_key: key, dir, error: (error as Error).message });
    }
  }
  if (options.json) printJson({ projects: results, paused: pausedIn(discovery), orphans, problems });
  if (problems.length > 0 || projects.some(({ pause }) => pause && pause.kind !== "ignored"))
    process.exitCode = 1;
}

/** By directory. Any refusal is left for each project's own sync to meet, and to name. */
async function listAllAhead(workspaces: Workspace[], { allowCleartext }: Options) {
  const listed = new Map<string, ListedAhead | undefined>();
  for (const group of byServer(workspaces, (workspace) => workspace)) {
    const folders = group.flatMap((workspace) => workspace.folders);
    const ahead = await withServer(group[0].env, (server) => listAhead(server, folders), {
      allowCleartext,
    }).catch((error) => (isPassing(error) ? Promise.reject(error) : undefined));
    for (const { dir } of group) listed.set(dir, ahead);
  }
  return listed;
}

async function sync(workspace: Workspace, options: Options, ahead?: ListedAhead) {
  const { dryRun = false, allowCleartext } = options;
  const missingNotes = options.confirmDeletes ? "delete" : options.restoreMissing ? "restore" : "hold";
  const tell = { Sent: progress("Sent", "notes"), Received: progress("Received", "notes") };
  const report = await syncWorkspace(
    workspace,
    {
      ...{ dryRun, missingNotes, ahead },
      choose: chooser(options),
      merge: options.diff ? (await import("../../merge/index.js")).merge : undefined,
      onProgress: (verb, done, total) => tell[verb](done, total),
    },
    { allowCleartext },
  );
  const diffs = report.previews.flatMap(diffsOf);
  if (!dryRun && !options.dir) keepSharedOutOfIndex(workspace);

  if (!options.json) {
    for (const { path, where, to, hunks } of diffs)
      printPatch(`${path} (${where})`, `${path} (${to})`, hunks);
    printChanges(report.changes, { dryRun });
    say(`${workspace.projectKey}: ${totals(report, dryRun)}`);
  }
  await endSync(workspace, report, options);
  const longIndex = warnOfLongIndex(readIndex(workspace.dir));
  if (longIndex) warn(longIndex);
  const diff = diffs.map(({ path, where, hunks }) => ({ path, from: where, hunks: hunks.map(hunkJson) }));
  return {
    report,
    json: { ...reportJson(workspace, report), dry_run: dryRun, ...(options.diff && { diff }) },
  };
}

/** Answers for notes that differ and have no base: by the option, or by asking, one folder at a time. */
function chooser({ prefer, yes, json, dryRun }: Options) {
  let asking: Promise<unknown> = Promise.resolve();
  async function askOwner(paths: string[], projectKey: string): Promise<Preference | undefined> {
    note(
      `In ${projectKey}, ${count(paths.length, "note")} here and on the server differ, with no version in common: ${someOf(paths)}.`,
    );
    note(
      "A text that loses stays in the note's history. To see the merge first: recall sync --dry-run --diff",
    );
    const answer = await ask(
      "[m]erge them, or prefer the [s]erver, this [l]ocal disk, or the [n]ewer of each? [m/s/l/n]",
      "add --prefer",
    );
    const choice = ["merge" as const, ...PREFERENCES].find(
      (word) => answer && word.startsWith(answer.toLowerCase()),
    );
    if (!choice)
      throw new Error("cancelled; those notes were not changed. Answer m, s, l or n, or add --prefer");
    return choice === "merge" ? undefined : choice;
  }
  return async (paths: string[], projectKey: string) => {
    if (prefer || yes || json || dryRun || !process.stdin.isTTY) return prefer;
    const answer = asking.then(() => askOwner(paths, projectKey));
    asking = answer;
    return answer;
  };
}

/** How a note would change on this disk, and on the server. */
function diffsOf({ path, local, server, result }: Preview) {
  const to = result === undefined ? "deleted" : "after the sync";
  const changed = Object.entries({ "this disk": local, server }).filter(([, text]) => text !== result);
  return changed.map(([where, text]) => {
    const hunks = hunksBetween(text ?? "", result ?? "");
    if (!hunks) warn(`${path} would change too much for a diff to show`);
    return { path, where, to, hunks: hunks ?? [] };
  });
}

function totals(
  { changes: { sent, deleted, received, removed }, problems }: Report,
  dryRun: boolean,
): string {
  const parts = Object.entries({ sent, deleted, received, removed })
    .filter(([, paths]) => paths.length > 0)
    .map(([verb, paths]) => `${paths.length} ${dryRun ? "to be " : ""}${verb}`);
  const isWhole = !problems.some(({ kind }) => LABELS[kind] === "held");
  return parts.join(", ") || (isWhole ? "up to date" : "nothing else to sync");
}
