import { sha256 } from "../protocol/sha256.js";
import { causeOf, type Disk } from "./disk.js";
import { Spellings } from "./note-names.js";
import { markerOf } from "./recover.js";
import type { Run } from "./run.js";
import type { Scan } from "./scan.js";
import { withArrival } from "./stale-saves.js";
import { ABSENT, type Incoming, type Skipped, type SyncState } from "./state.js";

/** Texts are flushed to the disk this many at a time, which lets the filesystem group them. */
const STAGED_AT_ONCE = 200;

export interface Changes {
  changes: Incoming[];
  skipped: Skipped[];
}

/** What a file should become. Without a text, it should go. */
export interface Wanted {
  path: string;
  sha256: string;
  text?: string;
}

const unwritable = (path: string, error: unknown): Skipped => ({ path, cause: causeOf(error, "unwritable") });

/**
 * Parts the removals that go before any note is written from those that wait for their note's new name, so that a
 * rename happens whole or not at all. A name that changes only in case has to make room first.
 */
export function orderRemovals(disk: Disk, { files }: SyncState, paths: string[]) {
  const [first, last]: [string[], { path: string; renamedTo: string }[]] = [[], []];
  for (const path of paths) {
    const renamedTo = files[path]?.server?.renamedTo;
    const old = new Spellings(disk.rules);
    old.add(path);
    if (renamedTo && files[renamedTo]?.server?.sha256 && !old.otherSpellingOf(renamedTo))
      last.push({ path, renamedTo });
    else first.push(path);
  }
  return { first, last };
}

/** Puts the texts on the disk under hidden names, and lists the changes that are then ready to make. */
export async function stageChanges(
  { disk, newId, state: { files } }: Run,
  wanted: Wanted[],
  { notes }: Scan,
): Promise<Changes> {
  const open = disk.openForWriting(wanted.flatMap(({ path }) => notes.get(path)?.name ?? []));

  async function stage({ path, sha256, text }: Wanted): Promise<Incoming | Skipped> {
    const name = notes.get(path)?.name;
    if (name && open?.has(name)) return { path, cause: { kind: "busy" } };
    const replacedId = name && newId();
    if (text === undefined) return { path, sha256, replacedId };
    const stagedId = newId();
    try {
      const before = name && disk.read(name)?.toString();
      await disk.stage(stagedId, text);
      const arrivals = before === undefined ? undefined : withArrival(files[path], before, text);
      return { path, sha256, stagedId, replacedId, arrivals };
    } catch (error) {
      return unwritable(path, error);
    }
  }

  const results: (Incoming | Skipped)[] = [];
  for (let at = 0; at < wanted.length; at += STAGED_AT_ONCE)
    results.push(...(await Promise.all(wanted.slice(at, at + STAGED_AT_ONCE).map(stage))));
  const changes = results.filter((result) => "sha256" in result);
  const marker = markerOf(changes);
  // If it cannot be written, as on a full disk, a recovery is only more careful.
  if (marker) await disk.stage(marker, "").catch(() => {});
  return { changes, skipped: results.filter((result) => "cause" in result) };
}

/** Makes the staged changes, and lists those that it made. A file that is no longer what the scan saw is left alone. */
export function applyChanges(disk: Disk, staged: Incoming[], scan: Scan): Changes {
  const applied: Changes = { changes: [], skipped: [] };
  for (const change of staged) {
    const { path, stagedId, replacedId } = change;
    const { name, sha256: expected } = scan.notes.get(path) ?? { name: path, sha256: ABSENT };
    try {
      const present = disk.read(name);
      // It was edited in the meantime. The next sync sends that, and the server merges.
      if ((present ? sha256(present) : ABSENT) !== expected) continue;
      if (replacedId) disk.keep(replacedId, name);
      if (stagedId === undefined) disk.remove(name);
      else disk.commit(stagedId, name);
      applied.changes.push(change);
    } catch (error) {
      applied.skipped.push(unwritable(path, error));
    }
  }
  return applied;
}
