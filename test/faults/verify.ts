import { verifyExport } from "../../src/audit/export-format.js";
import { exportLog, latestCheckpoint } from "../../src/client/audit-log.js";
import { problemsOf } from "../support/check.js";

/** The server's whole log, in the format of `recall audit export`. */
export async function exportOf({ root }) {
  const chunks = [];
  for await (const chunk of exportLog(root, await latestCheckpoint(root))) chunks.push(chunk);
  return chunks;
}

/**
 * How a fault test ends: with what `recall-server check` runs, and with the offline verifier, which also holds the log
 * to the checkpoints that clients were given. Returns the leaves.
 */
export async function verify(t, server, seen = []) {
  const chunks = await exportOf(server);
  const checkpoints = seen.map(({ treeSize, rootHash }) => ({
    size: Number(treeSize),
    root: Buffer.from(rootHash),
  }));
  await verifyExport(chunks, { checkpoints, verifierKey: seen[0]?.verifierKey });
  t.deepEqual(await problemsOf(server.dbPath), []);
  return chunks.slice(1).flatMap((page) => `${page}`.trimEnd().split("\n").map(JSON.parse));
}
