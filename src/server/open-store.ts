import { once } from "node:events";
import { rmSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { Worker } from "node:worker_threads";
import { mergeHiddenEdits } from "../notes/hidden-edits.js";
import { type Clock, SECOND_MS } from "../platform/clock.js";
import { count, shellWord } from "../platform/text.js";
import { IN_MEMORY, isOutdated, readDatabase } from "../store/database.js";
import { MIGRATIONS } from "../store/migrations/index.js";
import type { Reserve } from "../store/reserve.js";
import { Store } from "../store/store.js";
import { HOST } from "../store/transaction.js";
import { skipVersionIds } from "../store/version-ids.js";
import { backUpBeforeChange, removePartials } from "./backups.js";
import type { Config } from "./config.js";
import { adminDir, snapshotsIn } from "./snapshots.js";

/** How often an upgrade says that it is still at one step. */
const PROGRESS_MS = 5 * SECOND_MS;

/** An empty file counts as none, since SQLite would take it for a new database. */
export const hasDatabase = (dbPath: string) => Boolean(statSync(dbPath, { throwIfNoEntry: false })?.size);

/** Throws if snapshots show that there was a database. An empty server in its place would look healthy. */
export function refuseIfLost({ dbPath, backup }: Config, now: number): void {
  if (dbPath === IN_MEMORY || hasDatabase(dbPath)) return;
  const snapshots = snapshotsIn([backup.dir, adminDir(backup.dir)], now);
  if (!snapshots[0]) return;
  const command = `recall-server --db ${shellWord(resolve(dbPath))}`;
  throw new Error(
    `there is no database at ${resolve(dbPath)}, but ${resolve(backup.dir)} holds ${count(snapshots.length, "snapshot")}; ` +
      `stop the server and restore the newest (${command} restore ${shellWord(resolve(snapshots[0].path))}), ` +
      `or begin with no notes (${command} start-afresh)`,
  );
}

/** Whether the database is of an older format. If it cannot be read at all, opening it will say why. */
export function needsUpgrade(dbPath: string): Promise<boolean> {
  return readDatabase(dbPath, (_, connection) => isOutdated(connection)).catch(() => false);
}

/** Takes a snapshot, migrates, and returns the snapshot's path. With a long history that takes minutes. */
async function upgrade(config: Config, clock: Clock, tell: (news: string) => void): Promise<string> {
  const startedAt = clock.now();
  let stopRepeating = () => {};
  function announce(step: string): void {
    tell(`upgrading the database: ${step} (${Math.round((clock.now() - startedAt) / SECOND_MS)} s so far)`);
    stopRepeating();
    stopRepeating = clock.after(PROGRESS_MS, () => announce(step));
  }

  // Left by an upgrade that was killed. Nobody else writes one there until this database is upgraded.
  removePartials(adminDir(config.backup.dir));
  announce("taking a snapshot");
  let snapshot: string | undefined;
  try {
    snapshot = await backUpBeforeChange(config, startedAt);
    const thread = new Worker(new URL("../store/migration-thread.js", import.meta.url), {
      workerData: config.dbPath,
    });
    thread.on("message", (format) => announce(`migrating to format ${format} of ${MIGRATIONS.length}`));
    await once(thread, "exit").catch((cause) => Promise.reject(new Error(cause.message, { cause })));
    return snapshot;
  } catch (error) {
    // A migration that fails changes nothing. A server that is restarted for ever would fill the disk with these.
    if (snapshot && (await needsUpgrade(config.dbPath))) rmSync(snapshot);
    throw error;
  } finally {
    stopRepeating();
  }
}

/** Opens the database, and upgrades one of an older format after a snapshot. The caller must hold the server lock. */
export async function openUpgraded(
  config: Config,
  clock: Clock,
  tell: (news: string) => void,
  reserve?: Reserve,
): Promise<Store> {
  const snapshot = (await needsUpgrade(config.dbPath)) && (await upgrade(config, clock, tell));
  const store = Store.open(config.dbPath, clock, { upgrades: false, reserve });
  try {
    await store.write(HOST, skipVersionIds);
    // At every start, since a crash may have come between the migration and this.
    const changed = count((await store.write(HOST, mergeHiddenEdits)).length, "note");
    if (snapshot)
      tell(
        `upgraded the database, and merged waiting edits into ${changed}; it was saved first as ${snapshot}`,
      );
    return store;
  } catch (error) {
    store.close();
    throw error;
  }
}
