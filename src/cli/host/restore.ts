import { basename } from "node:path";
import type { Command } from "commander";
import { mergeHiddenEdits } from "../../notes/hidden-edits.js";
import {
  endTemporaryAccess,
  readWithdrawals,
  type Withdrawals,
  withdrawAgain,
} from "../../notes/withdrawals.js";
import { isoTime } from "../../platform/clock.js";
import type { Config } from "../../server/config.js";
import { lastLeafTime } from "../../store/audit-log.js";
import { checkDatabase } from "../../store/check.js";
import { liveCredentials } from "../../store/credentials.js";
import { readDatabase } from "../../store/database.js";
import { takeSnapshot } from "../../store/database-files.js";
import { scrub } from "../../store/erase.js";
import type { Reader } from "../../store/sql.js";
import { Store } from "../../store/store.js";
import { HOST } from "../../store/transaction.js";
import { examples } from "../options.js";
import { note, printJson, printTable, say, shortTime } from "../output.js";
import { progress } from "../progress.js";
import { configOf, replaceWith, setAsideDatabases } from "./host-store.js";

export function define(command: Command): void {
  examples(command, "recall-server restore data/backups/recall-2027-01-15T08-00-00-000Z.db")
    .description(
      "Replaces the database with a snapshot, and keeps the old files in a folder beside it. Stop the server first. What was revoked or forgotten after the snapshot stays so.",
    )
    .argument("<file>", "the snapshot")
    .option("--force", "restore it even if its tables and its log disagree")
    .option("--json", "print JSON")
    .action(async (file: string, { force = false, json }: { force?: boolean; json?: boolean }) => {
      const config = configOf(command);
      const restored = await replaceWith(config, (staged) => prepare(config, file, staged, force));
      (json ? printJson : report)(restored);
    });
}

async function prepare(config: Config, file: string, staged: string, force: boolean) {
  note(`Checking ${file}`);
  await takeSnapshot(file, staged);
  const store = Store.open(staged);
  try {
    const { problems } = checkDatabase(store.db, { onProgress: progress("Checked", "leaves") });
    for (const problem of problems) note(problem);
    if (problems.length > 0 && !force)
      throw new Error(`${file} is not sound; use another snapshot, or add --force`);

    const snapshotAt = isoTime(lastLeafTime(store.db));
    const { withdrawals, unreadable } = await laterWithdrawals(config, store.db, snapshotAt);
    const appliedAgain: string[] = [];
    store.onCommit(({ events = [] }) => appliedAgain.push(...events.map(({ action }) => action)));
    await store.write(HOST, (tx) => {
      endTemporaryAccess(tx, basename(file));
      for (const later of withdrawals) withdrawAgain(tx, later);
      mergeHiddenEdits(tx);
    });
    if (appliedAgain.includes("forget")) scrub(store);
    if (!store.flushWal("TRUNCATE")) throw new Error(`another program has ${staged} open; stop it first`);
    return {
      snapshotAt,
      appliedAgain: appliedAgain.filter(
        (action) => !["database_restore", "file_set", "job_result"].includes(action),
      ),
      unreadable,
      liveCredentials: unreadable === undefined ? undefined : liveCredentials(store.db, store.at),
    };
  } finally {
    store.close();
  }
}

/** `unreadable` is why the database that is being replaced could not tell. */
async function laterWithdrawals(config: Config, snapshot: Reader, snapshotAt: string) {
  const withdrawals: Withdrawals[] = [];
  const read = (path: string, since: string) =>
    readDatabase(path, (db) => void withdrawals.push(readWithdrawals(db, snapshot, since))).catch(
      (error: Error) => error.message,
    );
  // A restore to an older snapshot passed over the credentials that it did not have, and this one may have them.
  for (const path of setAsideDatabases(config)) await read(path, snapshotAt);
  return { withdrawals, unreadable: await read(config.dbPath, "") };
}

function report(restored: Awaited<ReturnType<typeof prepare>> & { setAside?: string }): void {
  const { snapshotAt, appliedAgain, unreadable, liveCredentials = [], setAside } = restored;
  say(`Restored the database as it was at ${shortTime(snapshotAt)}, and ended all admin sessions.`);
  if (setAside) say(`The old files are in ${setAside}`);
  for (const action of new Set(appliedAgain)) {
    say(`Applied again: ${action} (${appliedAgain.filter((other) => other === action).length})`);
  }
  if (unreadable !== undefined) {
    note(`Warning: the replaced database cannot tell what was withdrawn since: ${unreadable}`);
    note(
      "Whatever you revoked, limited or forgot after the snapshot is back. Do so again. These can get in:",
    );
    printTable(
      ["KIND", "ID", "NAME"],
      liveCredentials.map(({ kind, id, name }) => [kind, id, name]),
      "Only the root token.",
    );
  }
  say("Start the server. Each machine sends what the snapshot lacks at its next sync.");
}
