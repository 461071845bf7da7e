import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { Worker } from "node:worker_threads";
import { renameDurably } from "./replace-database.js";

/** Ends the name of a file that is still being written. */
export const PARTIAL = ".partial";

export interface SnapshotOrder {
  source: string;
  target: string;
}

/**
 * Writes the database at `source`, as of one moment, to one self-contained file. The copy is made and checked on
 * another thread, and takes the name `path` only once it is whole and on disk.
 */
export async function takeSnapshot(source: string, path: string): Promise<void> {
  const order: SnapshotOrder = { source, target: `${path}.${randomUUID()}${PARTIAL}` };
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  try {
    // SQLite would create it readable by everyone.
    writeFileSync(order.target, "", { mode: 0o600 });
    const thread = new Worker(new URL("./snapshot-thread.js", import.meta.url), { workerData: order });
    const [problem] = await once(thread, "message");
    if (problem) throw new Error(`cannot copy ${source} to ${dirname(path)}: ${problem}`);
    renameDurably(order.target, path);
  } finally {
    rmSync(order.target, { force: true });
  }
}
