import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { mergeHiddenEdits } from "../notes/hidden-edits.js";
import { type Clock, HOUR_MS, isoTime } from "../platform/clock.js";
import { count } from "../platform/text.js";
import { isOutdated, readDatabase } from "../store/database.js";
import { PARTIAL, takeSnapshot } from "../store/database-files.js";
import { Store } from "../store/store.js";
import { HOST } from "../store/transaction.js";
import type { Config } from "./config.js";
import type { Context } from "./context.js";

const SNAPSHOT_NAME = /^recall-(\d{4}-\d\d-\d\dT\d\d)-(\d\d)-(\d\d)-(\d{3}Z)\.db$/;
/** A partial file that has not grown for this long was left by a crash. */
const ABANDONED_MS = HOUR_MS;

/** A time as it is written in file names, which sort as the times do. */
export function fileTime(ms: number): string {
  return isoTime(ms).replace(/[:.]/g, "-");
}

/** Takes a snapshot, and only then prunes the oldest beyond `keep`. */
export async function backUp({ dbPath, backup }: Config, now: number) {
  const { dir, keep } = backup;
  for (const path of pathsIn(dir, (name) => name.endsWith(PARTIAL))) {
    const partial = statSync(path, { throwIfNoEntry: false });
    if (partial && partial.mtimeMs < now - ABANDONED_MS) rmSync(path, { force: true });
  }

  const path = join(dir, `recall-${fileTime(now)}.db`);
  await takeSnapshot(dbPath, path);
  // After the clock has jumped back, the new one is not last by name.
  const others = snapshotsIn(dir).filter((snapshot) => snapshot.path !== path);
  const pruned = others.slice(keep - 1).map((snapshot) => snapshot.path);
  for (const old of pruned) rmSync(old, { force: true });
  return { path, pruned };
}

/** The schedule is read from the snapshots' names, so it survives a restart and counts a snapshot taken by hand. */
export async function backUpIfDue({ config, clock, log }: Context): Promise<void> {
  const intervalMs = config.backup.intervalHours * HOUR_MS;
  const now = clock.now();
  const isRecent = ({ at }: { at: string }) => Math.abs(now - Date.parse(at)) < intervalMs;
  if (intervalMs === 0 || snapshotsIn(config.backup.dir).some(isRecent)) return;
  log.info(await backUp(config, now), "backed up");
}

/** Takes the snapshot that comes before a host command's change, or an upgrade. These are never pruned. */
export async function backUpBeforeChange({ dbPath, backup }: Config, now: number): Promise<string> {
  const path = join(backup.dir, "admin", `recall-${fileTime(now)}.db`);
  await takeSnapshot(dbPath, path);
  return path;
}

/** Whether the database is of an older format. If it cannot be read at all, opening it will say why. */
export function needsUpgrade(dbPath: string): Promise<boolean> {
  return readDatabase(dbPath, (_, connection) => isOutdated(connection)).catch(() => false);
}

/** Opens the database, and upgrades one of an older format after a snapshot. The caller must hold the server lock. */
export async function openUpgraded(
  config: Config,
  clock: Clock,
  tell: (news: string) => void,
): Promise<Store> {
  const snapshot = (await needsUpgrade(config.dbPath)) && (await backUpBeforeChange(config, clock.now()));
  const store = Store.open(config.dbPath, clock);
  try {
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

export function lastBackupAt({ backup }: Config): string | undefined {
  return snapshotsIn(backup.dir)[0]?.at;
}

/** What an off-site copy job last wrote to `.last-offbox`. */
export function lastOffboxAt({ backup }: Config): string | undefined {
  try {
    return readFileSync(join(backup.dir, ".last-offbox"), "utf8").trim() || undefined;
  } catch {
    return undefined;
  }
}

/** Newest first. */
function snapshotsIn(dir: string): { path: string; at: string }[] {
  return pathsIn(dir, (name) => SNAPSHOT_NAME.test(name))
    .reverse()
    .map((path) => ({ path, at: basename(path).replace(SNAPSHOT_NAME, "$1:$2:$3.$4") }));
}

/** Sorted. A folder that cannot be listed counts as empty, so that health still answers; the next snapshot says why. */
export function pathsIn(dir: string, isWanted: (name: string) => boolean): string[] {
  try {
    const names = readdirSync(dir).filter(isWanted);
    return names.sort().map((name) => join(dir, name));
  } catch {
    return [];
  }
}
