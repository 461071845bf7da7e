import { basename } from "node:path";
import type { Command } from "commander";
import { type Backup, removeProject, renameProject, reopenProject } from "../../notes/projects.js";
import { restoreFromSnapshot } from "../../notes/restore.js";
import { spaceOf } from "../../notes/spaces.js";
import { count, shellWord } from "../../platform/text.js";
import { backUpBeforeChange } from "../../server/backups.js";
import type { Config } from "../../server/config.js";
import { hasFiles } from "../../store/files.js";
import { projectKeys, projectStats, retiredProjects } from "../../store/projects.js";
import { HOST, type Transaction } from "../../store/transaction.js";
import { readUpgraded } from "../../store/upgraded-copy.js";
import { examples } from "../options.js";
import { confirm, note, printJson, printTable, say, shortTime } from "../terminal.js";
import {
  type ChangeOptions,
  changeOptions,
  configOf,
  rehearse,
  requireDatabase,
  withStore,
} from "./host-store.js";

export function defineAdmin(command: Command): void {
  examples(command, "recall-server admin list").description(
    "Manages projects. The server may be running. Each change to notes is preceded by a snapshot in the backup folder's admin/.",
  );
  const sub = (name: string, description: string, example: string) =>
    examples(command.command(name).description(description), `recall-server admin ${example}`);

  sub("list", "list the projects, and the keys that were renamed or removed", "list")
    .option("--json", "print JSON")
    .action((options) => list(configOf(command), options));

  changeOptions(sub("rename", "move a project and its history to a new key", "rename acme/app acme/shop"))
    .argument("<from>", "the project's key")
    .argument("<to>", "a key that has no notes")
    .action((from, to, options) => rename(configOf(command), from, to, options));

  changeOptions(sub("remove", "remove a project and its history", "remove acme/app --dry-run"))
    .argument("<project>", "the project's key")
    .action((projectKey, options) => remove(configOf(command), projectKey, options));

  changeOptions(
    sub("restore", "bring back one project's notes from a snapshot", "restore acme/app snapshot.db"),
  )
    .argument("<project>", "the project's key")
    .argument("<file>", "the snapshot")
    .action((projectKey, file, options) => restore(configOf(command), projectKey, file, options));

  changeOptions(sub("reopen", "let a renamed or removed key be used again, empty", "reopen acme/app"))
    .argument("<project>", "the old key")
    .action((projectKey, options) => reopenKey(configOf(command), projectKey, options));
}

async function list(config: Config, { json }: { json?: boolean }): Promise<void> {
  const { projects, retired } = await readUpgraded(requireDatabase(config), (db) => ({
    projects: projectKeys(db).map((key) => projectStats(db, key)),
    retired: retiredProjects(db),
  }));
  if (json) return printJson({ projects, retired });
  printTable(
    ["PROJECT", "NOTES", "DELETED", "CHANGED", "STATE"],
    [
      ...projects.map(({ projectKey, fileCount, deletedCount, lastUpdatedAt }) => [
        ...[projectKey, `${fileCount}`, `${deletedCount}`, shortTime(lastUpdatedAt)],
        "in use",
      ]),
      ...retired.map(({ projectKey, renamedTo, retiredAt }) => [
        ...[projectKey, "-", "-", shortTime(retiredAt)],
        renamedTo === undefined ? "removed" : `renamed to ${renamedTo}`,
      ]),
    ],
    "There are no projects yet.",
  );
}

interface ProjectChange<T> {
  /** Throws, with a remedy, if the change cannot be made. */
  apply(tx: Transaction, backup: Backup): T;
  /** What the change does, to follow "Would" or to be asked. */
  describe(outcome: T): string;
  advice(outcome: T, backup: string): string;
}

function rename(config: Config, from: string, to: string, options: ChangeOptions): Promise<void> {
  return changeProject(config, options, {
    apply(tx, backup) {
      // Its history, its jobs and the machines that are told the new key would all cross from one person to another.
      if (spaceOf(tx, from) !== spaceOf(tx, to)) {
        throw new Error(
          "a project cannot move into or out of a member's space; give two keys of the same person's",
        );
      }
      return renameProject(tx, from, to, backup);
    },
    describe: ({ files }) => `rename ${from} to ${to}, with ${count(files, "note")}`,
    advice: () => "Machines that use the old key are told the new one, and keep their notes.",
  });
}

function remove(config: Config, projectKey: string, options: ChangeOptions): Promise<void> {
  return changeProject(config, options, {
    apply: (tx, backup) => removeProject(tx, projectKey, backup),
    describe: ({ files, versions }) =>
      `remove ${projectKey}, with ${count(files, "note")} and ${count(versions, "version")}`,
    advice: (_, backup) =>
      `To undo: recall-server admin restore ${shellWord(projectKey)} ${shellWord(backup)}`,
  });
}

function restore(config: Config, projectKey: string, file: string, options: ChangeOptions): Promise<void> {
  return readUpgraded(file, (source) => {
    if (source.value("PRAGMA quick_check(1)") !== "ok")
      throw new Error(`${file} is damaged; use another snapshot`);
    if (!hasFiles(source, projectKey)) {
      throw new Error(`${file} has no project ${projectKey}; check the key, or use another snapshot`);
    }
    return changeProject(config, options, {
      apply: (tx, { name }) =>
        restoreFromSnapshot(tx, source, projectKey, { source: basename(file), backup: name }),
      describe: ({ added, overwritten, skipped }) =>
        `restore ${projectKey}: add ${count(added.length, "note")}, overwrite ${overwritten.length}, skip ${skipped.length} forgotten`,
      advice: () => "What was overwritten is still in the history; see 'recall log'.",
    });
  });
}

/** No note changes, so there is no snapshot and no question. */
function reopenKey(config: Config, projectKey: string, { dryRun = false, json }: ChangeOptions) {
  const change = (tx: Transaction) => reopenProject(tx, projectKey);
  return withStore(config, { dryRun }, async (store) => {
    await (dryRun ? rehearse(store, change) : store.write(HOST, change));
    if (json) printJson({ dryRun, projectKey });
    else say(`${dryRun ? "Would reopen" : "Reopened"} ${projectKey}, as an empty project.`);
  });
}

/** Part of the `--json` output. A note holds its edits whatever its jobs, so none has to be merged first. */
const NO_JOBS = { jobsMerged: [] };

/** Rehearses a change, asks, takes a snapshot, and makes it. */
function changeProject<T extends object>(config: Config, options: ChangeOptions, change: ProjectChange<T>) {
  return withStore(config, options, async (store) => {
    const plan = await rehearse(store, (tx) => change.apply(tx, { name: "", seq: Number.MAX_SAFE_INTEGER }));
    if (options.dryRun) {
      return options.json
        ? printJson({ dryRun: true, ...plan, ...NO_JOBS })
        : say(`Would ${change.describe(plan)}.`);
    }
    await confirm(`About to ${change.describe(plan)}. Go ahead?`, options);

    // The server may have written while the question was open.
    store.refresh();
    const seq = store.tree.size;
    note("Taking a snapshot");
    const backup = await backUpBeforeChange(config, Date.now());
    const done = await store.write(HOST, (tx) => change.apply(tx, { name: basename(backup), seq }));

    if (options.json) return printJson({ dryRun: false, ...done, ...NO_JOBS, backup });
    say(`Done: ${change.describe(done)}.`);
    say(`The snapshot from before is ${backup}`);
    say(change.advice(done, backup));
  });
}
