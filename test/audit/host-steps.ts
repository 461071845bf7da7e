import { eraseTexts } from "../../src/notes/forget.js";
import { removeProject, renameProject } from "../../src/notes/projects.js";
import { restoreFromSnapshot } from "../../src/notes/restore.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { readDatabase } from "../../src/store/database.js";
import { hasFiles } from "../../src/store/files.js";
import { HOST } from "../../src/store/transaction.js";

const BACKUP = { name: "before.db", seq: Number.MAX_SAFE_INTEGER };

/** What the host commands do to a project, each leaving its key in use again. */
export function hostSteps(server, projectKey) {
  const change = (run) =>
    server.context.store.write(HOST, (tx) => {
      if (hasFiles(tx, projectKey)) run(tx);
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
          restoreFromSnapshot(tx, snapshot, projectKey, { source: BACKUP.name, backup: BACKUP.name });
        }),
      ),
    () => server.context.store.write(HOST, (tx) => eraseTexts(tx, [sha256("é\n")])),
  ];
}
