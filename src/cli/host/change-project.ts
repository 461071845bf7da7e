import { basename } from "node:path";
import { type Backup, removeProject, renameProject, reopenProject } from "../../notes/projects.js";
import { restoreFromSnapshot } from "../../notes/restore.js";
import { shellWord } from "../../platform/shell-word.js";
import type { Config } from "../../server/config.js";
import { backUpBeforeChange } from "../../server/maintenance/backups.js";
import { hasFiles } from "../../store/files.js";
import { readDatabase } from "../../store/read-database.js";
import { HOST, type Transaction } from "../../store/transaction.js";
import { count, note, printJson, say } from "../output.js";
import { confirm } from "../prompt.js";
import { type ChangeOptions, rehearse, withStore } from "./host-store.js";

interface ProjectChange<T> {
  /** Throws, with a remedy, if the change cannot be made. */
  apply(tx: Transaction, backup: Backup): T;
  /** What the change does, to follow "Would" or to be asked. */
  describe(outcome: T): string;
  advice(outcome: T, backup: string): string;
}

export function rename(config: Config, from: string, to: string, options: ChangeOptions): Promise<void> {
  return changeProject(config, options, {
    apply: (tx, backup) => renameProject(tx, from, to, backup),
    describe: ({ files }) => `rename ${from} to ${to}, with ${count(files, "note")}`,
    advice: () => "Machines that use the old key are told the new one, and keep their notes.",
  });
}

export function remove(config: Config, projectKey: string, options: ChangeOptions): Promise<void> {
  return changeProject(config, options, {
    apply: (tx, backup) => removeProject(tx, projectKey, backup),
    describe: ({ files, versions }) =>
      `remove ${projectKey}, with ${count(files, "note")} and ${count(versions, "version")}`,
    advice: (_, backup) =>
      `To undo: recall-server admin restore ${shellWord(projectKey)} ${shellWord(backup)}`,
  });
}

export function restore(
  config: Config,
  projectKey: string,
  file: string,
  options: ChangeOptions,
): Promise<void> {
  return readDatabase(file, (source) => {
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
export function reopenKey(config: Config, projectKey: string, { dryRun = false, json }: ChangeOptions) {
  const change = (tx: Transaction) => reopenProject(tx, projectKey);
  return withStore(config, { dryRun }, async (store) => {
    await (dryRun ? rehearse(store, change) : store.write(HOST, change));
    if (json) printJson({ dryRun, projectKey });
    else say(`${dryRun ? "Would reopen" : "Reopened"} ${projectKey}, as an empty project.`);
  });
}

/** Rehearses a change, asks, takes a snapshot, and makes it. */
function changeProject<T extends object>(config: Config, options: ChangeOptions, change: ProjectChange<T>) {
  return withStore(config, options, async (store) => {
    const plan = await rehearse(store, (tx) => change.apply(tx, { name: "", seq: Number.MAX_SAFE_INTEGER }));
    if (options.dryRun) {
      return options.json ? printJson({ dryRun: true, ...plan }) : say(`Would ${change.describe(plan)}.`);
    }
    await confirm(`About to ${change.describe(plan)}. Go ahead?`, options);

    // The server may have written while the question was open.
    store.refresh();
    const seq = store.tree.size;
    note("Taking a snapshot");
    const backup = await backUpBeforeChange(config, Date.now());
    const done = await store.write(HOST, (tx) => change.apply(tx, { name: basename(backup), seq }));

    if (options.json) return printJson({ dryRun: false, ...done, backup });
    say(`Done: ${change.describe(done)}.`);
    say(`The snapshot from before is ${backup}`);
    say(change.advice(done, backup));
  });
}
