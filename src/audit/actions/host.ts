import { z } from "zod";
import { count, flag, id, text, time } from "../leaf.js";
import type { Ledger } from "../ledger.js";
import { must } from "../violation.js";
import { action, file, fileName, sha256 } from "./action.js";
import { addDevice, device } from "./credentials.js";

function moveProject(ledger: Ledger, from: string, to: string): void {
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
    replay(ledger, { erased, jobs_closed }, { seq }) {
      closeJobs(ledger, jobs_closed);
      for (const hash of erased) ledger.forgotten.set(hash, seq);
    },
  }),

  /** The clock had been ahead, and is right at `now`. Rows were moved back, and these tokens' expiries with them. */
  clock_correct: action({
    by: ["server", "host"],
    subject: {
      now: time,
      ahead_ms: count,
      tokens: z.array(z.strictObject({ token_id: id, expires_at: time })),
    },
    replay(ledger, { tokens }) {
      for (const { token_id, expires_at } of tokens) {
        const token = ledger.tokens.get(token_id);
        must(token && expires_at < token.expiresAt, `${token_id} is not a token that expired later`);
        token.expiresAt = expires_at;
      }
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

const closing = { jobs_closed: z.array(id), backup: fileName };

function closeOpenJobs(ledger: Ledger, projectKey: string, ids: string[], which: "all" | "some"): void {
  const open = new Set(ledger.openJobs(projectKey));
  for (const id of ids) {
    must(open.delete(id), `${id} is not an open job of that project`);
    ledger.end(ledger.jobs, id);
  }
  must(which === "some" || open.size === 0, `${[...open][0]} was left open`);
}

/** The leaves of an import, and the host commands that only the imported part of a log holds. */
export const IMPORT_ACTIONS = {
  /** Every file, credential, passkey and job so far is dropped. The leaves that follow state the rows that came across. */
  import: action({
    by: ["host"],
    subject: { source: fileName },
    replay(ledger) {
      const { projects, devices, authkeys, tokens, passkeys, jobs, ended } = ledger;
      for (const table of [projects, devices, authkeys, tokens, passkeys, jobs, ended]) table.clear();
      ledger.hasBootstrapCode = false;
    },
  }),

  device_import: action({ by: ["host"], subject: { ...device, revoked: flag }, replay: addDevice }),

  authkey_import: action({
    by: ["host"],
    subject: { authkey_id: id, tag: text, ephemeral: flag, max_devices: count, revoked: flag },
    replay: (ledger, { authkey_id, max_devices: maxDevices, ...facts }) =>
      ledger.introduce(ledger.authkeys, authkey_id, { ...facts, maxDevices }),
  }),

  job_import: action({
    by: ["host"],
    subject: { job_id: id, ...file, state: z.enum(["queued", "failed"]), attempt: count },
    replay: (ledger, job) => ledger.queueJob(job.job_id, job, { state: job.state, attempt: job.attempt }),
  }),

  admin_rename: action({
    by: ["host"],
    subject: { from: id, to: id, rows: count.min(1), ...closing },
    replay(ledger, { from, to, jobs_closed }) {
      closeOpenJobs(ledger, from, jobs_closed, "all");
      moveProject(ledger, from, to);
    },
  }),

  admin_remove: action({
    by: ["host"],
    subject: { project_key: id, rows: count.min(1), ...closing },
    replay(ledger, { project_key, jobs_closed }) {
      closeOpenJobs(ledger, project_key, jobs_closed, "all");
      ledger.projects.delete(project_key);
    },
  }),

  admin_restore: action({
    by: ["host"],
    subject: {
      project_key: id,
      source: fileName,
      added: count,
      overwritten: count,
      deleted: count,
      ...closing,
    },
    replay(ledger, { project_key, added, overwritten, deleted, jobs_closed }) {
      must(added + overwritten + deleted > 0, "the restore changed nothing");
      closeOpenJobs(ledger, project_key, jobs_closed, "some");
    },
  }),
};
