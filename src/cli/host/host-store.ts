import type { Command } from "commander";
import { mergeHiddenEdits } from "../../notes/hidden-edits.js";
import { systemClock } from "../../platform/clock.js";
import { type Config, readConfig } from "../../server/config.js";
import { hasDatabase, needsUpgrade, openUpgraded, refuseIfLost } from "../../server/open-store.js";
import { recordedSettings } from "../../server/recorded-settings.js";
import { PARTIAL, removeDatabase, takeServerLock, takeSnapshot } from "../../store/database-files.js";
import { Store } from "../../store/store.js";
import { HOST, type Transaction } from "../../store/transaction.js";
import { skipVersionIds } from "../../store/version-ids.js";
import { note } from "../terminal.js";

export interface ChangeOptions {
  dryRun?: boolean;
  yes?: boolean;
  json?: boolean;
}

/** The settings to serve with. Flags beat the environment. */
export function serverConfigOf(command: Command): Config {
  const { host, port, db, publicUrl } = command.optsWithGlobals<Record<string, string | undefined>>();
  const flags = { RECALL_HOST: host, RECALL_PORT: port, RECALL_DB_PATH: db, RECALL_PUBLIC_URL: publicUrl };
  return readConfig({
    ...process.env,
    ...Object.fromEntries(Object.entries(flags).filter(([, value]) => value)),
  });
}

/** A host command's settings. Where its own environment says nothing of backups, what the server recorded holds. */
export function configOf(command: Command): Config {
  const config = serverConfigOf(command);
  const { RECALL_BACKUP_DIR, RECALL_BACKUP_KEEP } = process.env;
  // Without a record, the server may be keeping any number of snapshots, so none is pruned.
  const { backupDir = config.backup.dir, backupKeep = Number.POSITIVE_INFINITY } =
    recordedSettings(config.dbPath) ?? {};
  if (!RECALL_BACKUP_DIR) config.backup.dir = backupDir;
  if (!RECALL_BACKUP_KEEP) config.backup.keep = backupKeep;
  return config;
}

/** Returns its path. A host command never creates a database: a mistyped path would pass for an empty server. */
export function requireDatabase(config: Config): string {
  const { dbPath } = config;
  if (hasDatabase(dbPath)) return dbPath;
  refuseIfLost(config, Date.now());
  throw new Error(`there is no database at ${dbPath}; give the server's path with --db or RECALL_DB_PATH`);
}

/**
 * Opens the database, which a server may be using too. One of an older format is upgraded first, which needs its
 * server stopped. A dry run must change nothing, so it gets an upgraded copy instead.
 */
export async function withStore<T>(
  config: Config,
  { dryRun }: ChangeOptions,
  use: (store: Store) => T | Promise<T>,
): Promise<T> {
  requireDatabase(config);
  if (await needsUpgrade(config.dbPath)) {
    if (dryRun) return withUpgradedCopy(config.dbPath, use);
    const unlock = takeServerLock(config.dbPath);
    await openUpgraded(config, systemClock, note)
      .then((store) => store.close())
      .finally(unlock);
  }
  const store = Store.open(config.dbPath, systemClock, { upgrades: false });
  try {
    if (!dryRun && !isServed(config.dbPath)) await store.write(HOST, skipVersionIds);
    return await use(store);
  } finally {
    // Not `store.close`, whose WAL flush would hold up a running server.
    store.connection.close();
  }
}

function isServed(dbPath: string): boolean {
  try {
    takeServerLock(dbPath)();
    return false;
  } catch {
    return true;
  }
}

async function withUpgradedCopy<T>(dbPath: string, use: (store: Store) => T | Promise<T>): Promise<T> {
  const copy = `${dbPath}.${process.pid}${PARTIAL}`;
  await takeSnapshot(dbPath, copy);
  let store: Store | undefined;
  try {
    store = Store.open(copy);
    await store.write(HOST, mergeHiddenEdits);
    return await use(store);
  } finally {
    store?.close();
    removeDatabase(copy);
  }
}

export function changeOptions(command: Command): Command {
  return command
    .option("--dry-run", "say what would change, and change nothing")
    .option("-y, --yes", "do not ask")
    .option("--json", "print JSON");
}

/** Makes a change and undoes it, so that a dry run reports what the real one would do, and fails as it would. */
export async function rehearse<T>(store: Store, change: (tx: Transaction) => T): Promise<T> {
  const undo = new Error("rehearsal");
  let outcome: T;
  return store
    .write(HOST, (tx) => {
      outcome = change(tx);
      throw undo;
    })
    .catch((error) => {
      if (error !== undo) throw error;
      return outcome;
    });
}
