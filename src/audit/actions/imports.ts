import { z } from "zod";
import type { Ledger } from "../ledger.js";
import { must } from "../violation.js";
import { action, count, file, fileName, flag, id, text } from "./action.js";
import { addDevice, device } from "./credentials.js";
import { moveProject } from "./host.js";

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
