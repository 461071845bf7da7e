import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Command } from "commander";
import { importRows } from "../../notes/import.js";
import { readWithdrawals, restoreDatabase, type Withdrawals } from "../../notes/withdrawals.js";
import { isoTime } from "../../platform/clock.js";
import { count } from "../../platform/text.js";
import type { Config } from "../../server/config.js";
import { hasDatabase } from "../../server/open-store.js";
import { fileTime, pathsIn } from "../../server/snapshots.js";
import { lastLeafTime } from "../../store/audit-log.js";
import { checkDatabase } from "../../store/check.js";
import { liveCredentials } from "../../store/credentials.js";
import { readDatabase } from "../../store/database.js";
import {
  followLinks,
  PARTIAL,
  removeDatabase,
  replaceDatabase,
  takeServerLock,
  takeSnapshot,
} from "../../store/database-files.js";
import { latestTime } from "../../store/dates.js";
import { scrub } from "../../store/erase.js";
import { importLog, isInUse, readSource } from "../../store/import-source.js";
import { retiredProjects } from "../../store/projects.js";
import type { Reader } from "../../store/sql.js";
import { Store } from "../../store/store.js";
import { HOST } from "../../store/transaction.js";
import { readUpgraded } from "../../store/upgraded-copy.js";
import { examples } from "../options.js";
import { note, printJson, printTable, progress, say, shortTime } from "../terminal.js";
import { configOf } from "./host-store.js";

// The commands that put another database in the place of the server's.

const ASIDE_PREFIX = "replaced-";

export function defineRestore(command: Command): void {
  examples(command, "recall-server restore data/backups/recall-2027-01-15T08-00-00-000Z.db")
    .description(
      "Replaces the database with a snapshot, and keeps the old files in a folder beside it. Stop the server first. What was revoked, removed, renamed or forgotten after the snapshot stays so.",
    )
    .argument("<file>", "the snapshot")
    .option("--force", "restore it even if its tables and its log disagree")
    .option("--json", "print JSON")
    .action(async (file: string, { force = false, json }: { force?: boolean; json?: boolean }) => {
      const config = configOf(command);
      const restored = await replaceWith(config, (staged) => buildRestored(config, file, staged, force));
      (json ? printJson : reportRestore)(restored);
    });
}

async function buildRestored(config: Config, file: string, staged: string, force: boolean) {
  note(`Checking ${file}`);
  await takeSnapshot(file, staged);
  const store = Store.open(staged);
  try {
    const { problems } = checkDatabase(store.db, { onProgress: progress("Checked", "leaves") });
    for (const problem of problems) note(problem);
    if (problems.length > 0 && !force)
      throw new Error(`${file} is not sound; use another snapshot, or add --force`);

    const snapshotAt = isoTime(latestTime(store.db));
    const { withdrawals, unreadable } = await laterWithdrawals(config, store.db);
    const appliedAgain: string[] = [];
    store.onCommit(({ events = [] }) => appliedAgain.push(...events.map(({ action }) => action)));
    await store.write(HOST, (tx) => restoreDatabase(tx, basename(file), withdrawals));
    if (appliedAgain.includes("forget") || appliedAgain.includes("space_erase")) scrub(store);
    if (!store.flushWal("TRUNCATE")) throw new Error(`another program has ${staged} open; stop it first`);
    return {
      snapshotAt,
      appliedAgain: appliedAgain.filter(
        (action) => !["database_restore", "file_set", "job_result"].includes(action),
      ),
      retired: retiredProjects(store.db),
      unreadable,
      liveCredentials: unreadable === undefined ? undefined : liveCredentials(store.db, store.at),
    };
  } finally {
    store.close();
  }
}

/** What was withdrawn after the snapshot. If the database being replaced cannot be read, `unreadable` says why. */
async function laterWithdrawals(config: Config, snapshot: Reader) {
  const withdrawals: Withdrawals[] = [];
  const read = (path: string, since: string) =>
    readUpgraded(path, (db) => void withdrawals.push(readWithdrawals(db, snapshot, since))).catch(
      (error: Error) => error.message,
    );
  // An earlier restore skipped the withdrawals of credentials that its snapshot lacked. This snapshot may have those
  // credentials, so the databases that were replaced before are read too.
  for (const path of setAsideDatabases(config)) await read(path, isoTime(lastLeafTime(snapshot)));
  return { withdrawals, unreadable: await read(config.dbPath, "") };
}

function reportRestore(restored: Awaited<ReturnType<typeof buildRestored>> & { setAside?: string }): void {
  const { snapshotAt, appliedAgain, retired, unreadable, liveCredentials = [], setAside } = restored;
  say(`Restored the database as it was at ${shortTime(snapshotAt)}, and ended all admin sessions.`);
  if (setAside) say(`The old files are in ${setAside}`);
  for (const action of new Set(appliedAgain)) {
    say(`Applied again: ${action} (${appliedAgain.filter((other) => other === action).length})`);
  }
  for (const { projectKey, renamedTo } of retired) {
    say(`${projectKey} stays ${renamedTo === undefined ? "removed" : `renamed to ${renamedTo}`}.`);
  }
  if (unreadable !== undefined) {
    note(`Warning: the replaced database could not be read for later revocations: ${unreadable}`);
    note(
      "Whatever you revoked, limited, removed, renamed or forgot after the snapshot is back. Once the server runs, and before others can reach it, repeat those steps with the root token. These credentials work now:",
    );
    printTable(
      ["KIND", "ID", "NAME", "PERSON"],
      liveCredentials.map(({ kind, id, name, person = "owner" }) => [kind, id, name, person]),
      "Only the root token.",
    );
  }
  say("Start the server. Each machine sends what the snapshot lacks at its next sync.");
}

export function defineStartAfresh(command: Command): void {
  examples(command, "recall-server --db /var/lib/recall/recall.db start-afresh")
    .description(
      "Creates an empty database, which a server will not do by itself while its backup folder holds snapshots. Those stay, and the new database never prunes them.",
    )
    .action(async () => {
      const config = configOf(command);
      await replaceWith(config, async (staged) => {
        if (hasDatabase(config.dbPath))
          throw new Error(
            `there is a database at ${config.dbPath}; to begin with no notes, move it away first`,
          );
        Store.open(staged).close();
        return {};
      });
      say("Created an empty database. Start the server, and connect each machine again.");
    });
}

export function defineImport(command: Command): void {
  examples(command, "recall-server --db /var/lib/recall/recall.db import /srv/old/recall.db")
    .description(
      "Reads a pimlabs/recall database into a new or empty one. Stop both servers first. The source is not changed.",
    )
    .argument("<file>", "its recall.db, with any -wal file beside it, or one of its backups")
    .option("--json", "print JSON")
    .action(async (file: string, { json }: { json?: boolean }) => {
      const config = configOf(command);
      const outcome = await replaceWith(config, (staged) => buildImported(config, file, staged));
      (json ? printJson : reportImport)(outcome);
    });
}

async function buildImported({ dbPath }: Config, file: string, staged: string) {
  if (existsSync(dbPath) && (await readDatabase(dbPath, isInUse).catch(() => true))) {
    throw new Error(`${dbPath} is not an empty Recall database; give a new path with --db or RECALL_DB_PATH`);
  }
  note(`Importing ${file}`);
  return readSource(file, dirname(staged), async (source) => {
    importLog(source, staged);
    const store = Store.open(staged);
    try {
      const rows = await store.write(HOST, (tx) => importRows(tx, source, basename(file)));
      const { problems } = checkDatabase(store.db, { onProgress: progress("Checked", "leaves") });
      return { ...rows, problems };
    } finally {
      store.close();
    }
  });
}

function reportImport({ imported, leftBehind, problems }: Awaited<ReturnType<typeof buildImported>>): void {
  const { passkeys, evaluations, invalidRows } = leftBehind;
  printTable(
    ["IMPORTED", "COUNT"],
    Object.entries(imported).map(([what, amount]) => [what, `${amount}`]),
    "",
  );
  if (passkeys > 0) say(`Left behind: ${count(passkeys, "passkey")}. Register a new one on the admin page.`);
  if (evaluations > 0)
    say(`Left behind: ${count(evaluations, "evaluation")}, which this server does not serve.`);
  for (const { table, name, reason } of invalidRows) say(`Left behind in ${table}: ${name}: ${reason}`);
  for (const problem of problems) note(`Warning: 'recall-server check' will report: ${problem}`);
  say("Start the server at the old address, with the old RECALL_TOKEN if any machine uses it.");
}

/**
 * Has `build` make a database at a path of its own, and only then puts it in the server's place. No server can run
 * meanwhile. `setAside` is the folder that the old files went to, if there were any.
 */
async function replaceWith<T extends object>(config: Config, build: (staged: string) => Promise<T>) {
  const dbPath = followLinks(config.dbPath);
  const staged = dbPath + PARTIAL;
  const unlock = takeServerLock(dbPath);
  try {
    removeDatabase(staged);
    const built = await build(staged);
    const aside = join(dirname(dbPath), ASIDE_PREFIX + fileTime(Date.now()));
    return { ...built, setAside: replaceDatabase(dbPath, staged, aside) ? aside : undefined };
  } finally {
    removeDatabase(staged);
    unlock();
  }
}

/** The databases that were replaced earlier, oldest first. */
export function setAsideDatabases(config: Config): string[] {
  const dbPath = followLinks(config.dbPath);
  const folders = pathsIn(dirname(dbPath), (name) => name.startsWith(ASIDE_PREFIX));
  return folders.map((folder) => join(folder, basename(dbPath)));
}
