import { z } from "zod";
import type { Ledger } from "../ledger.js";
import { must } from "../violation.js";
import { action, file, fileName, flag, id, sha256, text } from "./action.js";

export function moveProject(ledger: Ledger, from: string, to: string): void {
  const [source, target] = [ledger.project(from), ledger.project(to)];
  for (const [path, file] of source.files) target.files.set(path, file);
  for (const remote of source.remotes) target.remotes.add(remote);
  ledger.projects.delete(from);
}

function closeJobs(ledger: Ledger, ids: string[], projectKey?: string): void {
  for (const id of ids) {
    const job = ledger.jobs.get(id);
    must(job && job.projectKey === (projectKey ?? job.projectKey), `${id} is not a job that it could close`);
    ledger.end(ledger.jobs, id);
  }
}

/** What is done on the server's own machine. */
export const HOST_ACTIONS = {
  start: action({ by: ["server"], subject: { version: text } }),

  /** States a file's whole row. A tombstone keeps the hash of its last content. */
  file_set: action({
    by: ["host"],
    subject: { ...file, deleted: flag, stored_sha256: sha256 },
    replay: (ledger, subject, stamp) => ledger.setFile(subject, stamp),
  }),

  /** Files, remotes and jobs move to `to`, and `from` is retired. A `file_set` follows for each file. */
  project_rename: action({
    by: ["host"],
    subject: { from: id, to: id, backup: fileName },
    replay(ledger, { from, to }) {
      moveProject(ledger, from, to);
      for (const job of ledger.jobs.values()) if (job.projectKey === from) job.projectKey = to;
      ledger.retiredProjects.delete(to);
      ledger.retiredProjects.set(from, { renamedTo: to });
    },
  }),

  /** Files and remotes are dropped, open and failed jobs are done, and the key is retired. */
  project_remove: action({
    by: ["host"],
    subject: { project_key: id, jobs_closed: z.array(id), backup: fileName },
    replay(ledger, { project_key, jobs_closed }) {
      closeJobs(ledger, jobs_closed, project_key);
      must(ledger.openJobs(project_key).length === 0, "a job of the project was left open");
      ledger.projects.delete(project_key);
      ledger.retiredProjects.set(project_key, {});
    },
  }),

  /** The key is no longer retired. A `file_set` follows for each file that comes back. */
  project_restore: action({
    by: ["host"],
    subject: { project_key: id, source: fileName, backup: fileName },
    replay: (ledger, { project_key }) => ledger.retiredProjects.delete(project_key),
  }),

  project_reopen: action({
    by: ["host"],
    subject: { project_key: id },
    replay: (ledger, { project_key }) =>
      must(ledger.retiredProjects.delete(project_key), "the key is not retired"),
  }),

  /** The texts with these hashes are gone, and the open or failed jobs that needed them are done. */
  forget: action({
    by: ["host"],
    subject: { erased: z.array(sha256), jobs_closed: z.array(id) },
    replay(ledger, { erased, jobs_closed }) {
      closeJobs(ledger, jobs_closed);
      for (const hash of erased) ledger.forgotten.add(hash);
    },
  }),

  root_token_rotate: action({ by: ["host"], subject: {} }),

  /** Sessions and any bootstrap code are void. What the replaced database withdrew follows, credited to the host. */
  database_restore: action({
    by: ["host"],
    subject: { source: fileName },
    replay(ledger) {
      ledger.hasBootstrapCode = false;
    },
  }),
};
