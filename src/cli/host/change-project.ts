import { basename } from "node:path";
import { systemClock } from "../../platform/clock.js";
import { shellWord } from "../../platform/shell-word.js";
import { checkProjectKey } from "../../protocol/names.js";
import type { Config } from "../../server/config.js";
import { backUpBeforeChange } from "../../server/maintenance/backups.js";
import { MergeStatus } from "../../server/services/jobs/merge-status.js";
import { settleOpenJob } from "../../server/services/jobs/server-merge.js";
import { hasChanges } from "../../store/files.js";
import { removeProject, renameProject } from "../../store/host/move-project.js";
import { restoreProject } from "../../store/host/restore-project.js";
import { openJobs } from "../../store/jobs.js";
import { readDatabase } from "../../store/read-database.js";
import { reopen } from "../../store/retired-projects.js";
import type { Reader } from "../../store/sql.js";
import type { Store } from "../../store/store.js";
import { HOST, type Transaction } from "../../store/transaction.js";
import { count, note, printJson, say } from "../output.js";
import { confirm } from "../prompt.js";
import { type ChangeOptions, rehearse, withStore } from "./host-store.js";

interface Snapshot {
  name: string;
  /** It holds at least the leaves before this one. */
  seq: number;
}

interface ProjectChange<T> {
  projectKey: string;
  /** Throws, with a remedy, if the change cannot be made. */
  apply(tx: Transaction, snapshot: Snapshot): T;
  /** What the change does, to follow "Would" or to be asked. */
  describe(outcome: T): string;
  advice(outcome: T, backup: string): string;
}

export function rename(config: Config, from: string, to: string, options: ChangeOptions): Promise<void> {
  checkProjectKey(to);
  return changeProject(config, options, {
    projectKey: from,
    apply(tx, snapshot) {
      requireProject(tx, from);
      if (hasFiles(tx, to))
        throw new Error(`${to} already has notes; choose another key, or remove that project`);
      return { files: renameProject(tx, from, to, snapshot.name) };
    },
    describe: ({ files }) => `rename ${from} to ${to}, with ${count(files, "note")}`,
    advice: () => "Machines that use the old key are told the new one, and keep their notes.",
  });
}

export function remove(config: Config, projectKey: string, options: ChangeOptions): Promise<void> {
  return changeProject(config, options, {
    projectKey,
    apply(tx, snapshot) {
      requireProject(tx, projectKey);
      if (hasChanges(tx, projectKey, snapshot.seq)) {
        throw new Error(
          `${projectKey} changed while its snapshot was taken, so it was not removed; try again`,
        );
      }
      return removeProject(tx, projectKey, snapshot.name);
    },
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
      projectKey,
      apply: (tx, { name }) =>
        restoreProject(tx, source, projectKey, { source: basename(file), backup: name }),
      describe: ({ added, overwritten, skipped }) =>
        `restore ${projectKey}: add ${count(added.length, "note")}, overwrite ${overwritten.length}, skip ${skipped.length} forgotten`,
      advice: () => "What was overwritten is still in the history; see 'recall log'.",
    });
  });
}

/** No note changes, so there is no snapshot and no question. */
export function reopenKey(config: Config, projectKey: string, { dryRun = false, json }: ChangeOptions) {
  function change(tx: Transaction): void {
    if (!reopen(tx, projectKey))
      throw new Error(`${projectKey} is not retired; see 'recall-server admin list'`);
    tx.record({ action: "project_reopen", subject: { project_key: projectKey } });
  }
  return withStore(config, async (store) => {
    await (dryRun ? rehearse(store, change) : store.write(HOST, change));
    if (json) printJson({ dryRun, projectKey });
    else say(`${dryRun ? "Would reopen" : "Reopened"} ${projectKey}, as an empty project.`);
  });
}

/** Rehearses a change, asks, takes a snapshot, and makes it. */
function changeProject<T extends object>(config: Config, options: ChangeOptions, change: ProjectChange<T>) {
  const settle = (tx: Transaction) => settleJobs(tx, change.projectKey);
  const apply = (tx: Transaction, snapshot: Snapshot) => ({
    jobsMerged: settle(tx),
    ...change.apply(tx, snapshot),
  });

  return withStore(config, async (store: Store) => {
    const plan = await rehearse(store, (tx) => apply(tx, { name: "", seq: Number.MAX_SAFE_INTEGER }));
    if (options.dryRun) {
      return options.json ? printJson({ dryRun: true, ...plan }) : say(`Would ${change.describe(plan)}.`);
    }
    await confirm(`About to ${change.describe(plan)}. Go ahead?`, options);

    // Before the snapshot, so that its notes hold the edits that were waiting for a merge.
    const mergedFirst = await store.write(HOST, settle);
    const seq = store.tree.size;
    note("Taking a snapshot");
    const backup = await backUpBeforeChange(config, Date.now());
    const done = await store.write(HOST, (tx) => apply(tx, { name: basename(backup), seq }));

    const jobsMerged = [...mergedFirst, ...done.jobsMerged];
    if (options.json) return printJson({ dryRun: false, ...done, jobsMerged, backup });
    say(`Done: ${change.describe(done)}.`);
    if (jobsMerged.length > 0) say(`Merged ${count(jobsMerged.length, "open job")} first.`);
    say(`The snapshot from before is ${backup}`);
    say(change.advice(done, backup));
  });
}

/** Closes a project's open jobs with the built-in merge. To drop them would hide the edits that they hold. */
function settleJobs(tx: Transaction, projectKey: string): string[] {
  const jobs = openJobs(tx).filter((job) => job.projectKey === projectKey);
  for (const job of jobs) settleOpenJob({ merges: new MergeStatus(systemClock) }, tx, job);
  return jobs.map(({ id }) => id);
}

const hasFiles = (db: Reader, projectKey: string) => hasChanges(db, projectKey, 0);

function requireProject(db: Reader, projectKey: string): void {
  if (!hasFiles(db, projectKey))
    throw new Error(`there is no project ${projectKey}; see 'recall-server admin list'`);
}
