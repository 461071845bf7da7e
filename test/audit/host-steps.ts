import { sha256 } from "../../src/protocol/sha256.js";
import { settleOpenJob } from "../../src/server/services/jobs/server-merge.js";
import { hasChanges } from "../../src/store/files.js";
import { eraseTexts } from "../../src/store/host/erase.js";
import { removeProject, renameProject } from "../../src/store/host/move-project.js";
import { restoreProject } from "../../src/store/host/restore-project.js";
import { openJobs } from "../../src/store/jobs.js";
import { readDatabase } from "../../src/store/read-database.js";
import { HOST } from "../../src/store/transaction.js";

const BACKUP = "before.db";

/** What the host commands do to a project, each leaving its key in use again. */
export function hostSteps(server, projectKey) {
  const change = (run) =>
    server.context.store.write(HOST, (tx) => {
      for (const job of openJobs(tx)) settleOpenJob(server.context, tx, job);
      if (hasChanges(tx, projectKey, 0)) run(tx);
    });

  return [
    () =>
      change((tx) => {
        renameProject(tx, projectKey, "elsewhere", BACKUP);
        renameProject(tx, "elsewhere", projectKey, BACKUP);
      }),
    () =>
      readDatabase(server.dbPath, (snapshot) =>
        change((tx) => {
          removeProject(tx, projectKey, BACKUP);
          restoreProject(tx, snapshot, projectKey, { source: BACKUP, backup: BACKUP });
        }),
      ),
    () => server.context.store.write(HOST, (tx) => eraseTexts(tx, [sha256("é\n")])),
  ];
}
