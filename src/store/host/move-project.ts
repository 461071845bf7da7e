import { listFiles } from "../files.js";
import { type JobRow, updateJob } from "../jobs.js";
import { reopen, retire } from "../retired-projects.js";
import type { Transaction } from "../transaction.js";
import { catchUpIndex, dropUnusedContents } from "./erase.js";
import { recordFile } from "./set-file.js";

/** Moves a project, history and all, to a key that has no files. Returns the number of files. */
export function renameProject(tx: Transaction, from: string, to: string, backup: string): number {
  // The index finds a file by the seq of its last version, which is about to differ.
  catchUpIndex(tx);
  tx.record({ action: "project_rename", subject: { from, to, backup } });
  for (const table of ["files", "versions", "jobs", "pushes", "project_remotes"]) {
    tx.run(`UPDATE OR REPLACE ${table} SET project_key = ? WHERE project_key = ?`, to, from);
  }
  reopen(tx, to);
  retire(tx, from, to);

  // A client may hold a cursor from an earlier life of the key, so every file counts as changed.
  const files = listFiles(tx, to);
  for (const file of files) tx.run("UPDATE files SET seq = ? WHERE id = ?", recordFile(tx, file), file.id);
  return files.length;
}

/** Drops a project's files and history. */
export function removeProject(tx: Transaction, projectKey: string, backup: string) {
  const jobs = tx.all<JobRow>("SELECT * FROM jobs WHERE project_key = ? AND state != 'done'", projectKey);
  const jobsClosed = jobs.map((job) => updateJob(tx, job, { state: "done" }).id);
  tx.record({
    action: "project_remove",
    subject: { project_key: projectKey, jobs_closed: jobsClosed, backup },
  });

  tx.run("DELETE FROM search_index WHERE rowid IN (SELECT id FROM files WHERE project_key = ?)", projectKey);
  const drop = (table: string) => tx.run(`DELETE FROM ${table} WHERE project_key = ?`, projectKey);
  const dropped = { files: drop("files"), versions: drop("versions") };
  drop("project_remotes");
  dropUnusedContents(tx);
  retire(tx, projectKey);
  return { ...dropped, jobsClosed };
}
