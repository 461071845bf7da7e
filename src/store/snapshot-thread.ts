// Runs on a thread of its own, because VACUUM INTO blocks. It posts what went wrong, or undefined.

import { parentPort, workerData } from "node:worker_threads";
import { leafHash } from "../audit/tree.js";
import type { LeafRow } from "./audit-log.js";
import { readDatabase } from "./database.js";
import type { SnapshotOrder } from "./database-files.js";
import type { Reader } from "./sql.js";

function verify(db: Reader): void {
  const verdict = db.value("PRAGMA integrity_check(1)");
  if (verdict !== "ok") throw new Error(`it is damaged (${verdict})`);
  let seq = 0;
  for (const row of db.each<LeafRow>("SELECT * FROM audit_log ORDER BY seq")) {
    if (row.seq !== seq || !leafHash(row.leaf).equals(row.leafHash)) {
      throw new Error(`its audit log is damaged at leaf ${seq}`);
    }
    seq++;
  }
}

const { source, target }: SnapshotOrder = workerData;
try {
  await readDatabase(source, (_, connection) => {
    // VACUUM cannot run inside the transaction, and reads one moment by itself.
    connection.exec("COMMIT").prepare("VACUUM INTO ?").run(target);
  });
  await readDatabase(target, verify);
  parentPort?.postMessage(undefined);
} catch (error) {
  parentPort?.postMessage(error instanceof Error ? error.message : String(error));
}
