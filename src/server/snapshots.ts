import { readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { HOUR_MS, isoTime } from "../platform/clock.js";
import { readCheckpointKey } from "../store/database-files.js";

// What a backup folder holds: which files are snapshots, of which database, and in what order they were taken.

const SNAPSHOT_NAME = /^recall-(\d{4}-\d\d-\d\dT\d\d)-(\d\d)-(\d\d)-(\d{3}Z)\.db$/;
/** A snapshot that is dated further ahead than this was named by a clock other than today's. */
const MAX_AHEAD_MS = HOUR_MS;
const MAX_KNOWN_KEYS = 10_000;

export interface Snapshot {
  path: string;
  /** The time in its name. */
  at: number;
}

/** A time as it is written in file names, which sort as the times do. */
export const fileTime = (ms: number) => isoTime(ms).replace(/[:.]/g, "-");

export const snapshotPath = (dir: string, at: number) => join(dir, `recall-${fileTime(at)}.db`);

/** Where the snapshots from before a host command's change or an upgrade go. Nothing there is pruned. */
export const adminDir = (backupDir: string) => join(backupDir, "admin");

/** Newest first. Those dated in the future come last: they were taken before the clock was set back. */
export function snapshotsIn(dirs: string[], now: number): Snapshot[] {
  const isAhead = ({ at }: Snapshot) => Number(at > now + MAX_AHEAD_MS);
  return dirs
    .flatMap((dir) => pathsIn(dir, (name) => SNAPSHOT_NAME.test(name)))
    .map((path) => ({ path, at: Date.parse(basename(path).replace(SNAPSHOT_NAME, "$1:$2:$3.$4")) }))
    .filter(({ at }) => !Number.isNaN(at))
    .sort((a, b) => isAhead(a) - isAhead(b) || b.at - a.at);
}

/**
 * Those of one database. A database keeps its checkpoint key through every restore and shares it with no other, so the
 * key tells whose a snapshot is. A file that cannot be read is nobody's.
 */
export function ownSnapshotsIn(dir: string, checkpointKey: string | undefined, now: number): Snapshot[] {
  return snapshotsIn([dir], now).filter(({ path }) => {
    try {
      return keyOf(path) === checkpointKey;
    } catch {
      return false;
    }
  });
}

/** Each health check lists the snapshots, and must not open every one again. */
const knownKeys = new Map<string, string | undefined>();

function keyOf(path: string): string | undefined {
  const file = `${statSync(path).ctimeMs} ${path}`;
  if (knownKeys.size >= MAX_KNOWN_KEYS) knownKeys.clear();
  if (!knownKeys.has(file)) knownKeys.set(file, readCheckpointKey(path));
  return knownKeys.get(file);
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
