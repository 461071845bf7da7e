import { existsSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Logger } from "pino";
import { type Clock, HOUR_MS, isoTime } from "../platform/clock.js";
import { placeOf } from "../platform/files.js";
import { PARTIAL, readCheckpointKey, takeSnapshot } from "../store/database-files.js";
import { readSetting } from "../store/settings.js";
import type { Store } from "../store/store.js";
import type { Config } from "./config.js";
import { defaultBackupDir, recordedSettings } from "./recorded-settings.js";
import { adminDir, ownSnapshotsIn, pathsIn, type Snapshot, snapshotPath } from "./snapshots.js";

/** The name of the task that runs `backUpIfDue`. */
export const BACK_UP = "back up";

/** An open database, with its settings and its clock. */
export interface OpenStore {
  config: Config;
  store: Store;
  clock: Clock;
}

/** A partial file that has not grown for this long was left by a crash. */
const ABANDONED_MS = HOUR_MS;

/** Removes the half-written snapshots, with SQLite's journals of them, that were last written before that time. */
export function removePartials(dir: string, before = Number.POSITIVE_INFINITY): void {
  for (const path of pathsIn(dir, (name) => name.replace(/-journal$/, "").endsWith(PARTIAL))) {
    const partial = statSync(path, { throwIfNoEntry: false });
    if (partial && partial.mtimeMs < before) rmSync(path, { force: true });
  }
}

/** Takes a snapshot, and only then prunes this database's oldest beyond `keep`. */
export async function backUp({ dbPath, backup }: Config, now: number) {
  const { dir, keep } = backup;
  for (const folder of [dir, adminDir(dir)]) removePartials(folder, now - ABANDONED_MS);

  const path = snapshotPath(dir, now);
  await takeSnapshot(dbPath, path);
  // After the clock has been set back, the new one may not be the newest by name.
  const others = ownSnapshotsIn(dir, readCheckpointKey(path), now).filter((other) => other.path !== path);
  const pruned = others.slice(keep - 1).map((snapshot) => snapshot.path);
  for (const old of pruned) rmSync(old, { force: true });
  return { path, pruned };
}

/** The schedule is read from the snapshots' names, so it survives a restart and counts a snapshot taken by hand. */
export async function backUpIfDue(context: OpenStore & { log: Logger }): Promise<void> {
  const { config, clock, log } = context;
  const intervalMs = config.backup.intervalHours * HOUR_MS;
  const now = clock.now();
  const isRecent = ({ at }: Snapshot) => Math.abs(now - at) < intervalMs;
  if (intervalMs === 0 || ownSnapshots(context).some(isRecent)) return;
  log.info(await backUp(config, now), "backed up");
}

/** Takes the snapshot that comes before a host command's change, or an upgrade. */
export async function backUpBeforeChange({ dbPath, backup }: Config, now: number): Promise<string> {
  const path = snapshotPath(adminDir(backup.dir), now);
  await takeSnapshot(dbPath, path);
  return path;
}

/** Renames the snapshots that a clock dated `aheadMs` too late, so that their names sort as they were taken. */
export function redateSnapshots(context: OpenStore, aheadMs: number): void {
  const now = context.clock.now();
  for (const { path, at } of ownSnapshots(context)) {
    if (at > now) renameSync(path, snapshotPath(context.config.backup.dir, at - aheadMs));
  }
}

/** Every backup that may be of this database, also in a folder that the server uses or that it would by default. */
export function backupsOf({ dbPath, backup }: Config): string[] {
  const dirs = [backup.dir, recordedSettings(dbPath)?.backupDir ?? backup.dir, defaultBackupDir(dbPath)];
  return [...new Map(dirs.map((dir) => [placeOf(dir), dir])).values()]
    .flatMap((dir) => [dir, adminDir(dir)])
    .flatMap((dir) => pathsIn(dir, (name) => name.startsWith("recall-")));
}

export function lastBackupAt(context: OpenStore): string | undefined {
  const [newest] = ownSnapshots(context);
  return newest && isoTime(newest.at);
}

/** What an off-site copy job last wrote to `.last-offbox`. It is empty if the file is there and cannot be read. */
export function readOffboxFile({ backup }: Config): string | undefined {
  const path = join(backup.dir, ".last-offbox");
  try {
    return readFileSync(path, "utf8").trim();
  } catch {
    return existsSync(path) ? "" : undefined;
  }
}

export function lastOffboxAt(config: Config): string | undefined {
  return readOffboxFile(config) || undefined;
}

function ownSnapshots({ config, store, clock }: OpenStore): Snapshot[] {
  return ownSnapshotsIn(config.backup.dir, readSetting(store.db, "checkpoint_key"), clock.now());
}
