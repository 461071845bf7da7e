import { sha256 } from "../protocol/sha256.js";
import { codeOf, type Disk } from "./disk.js";
import type { Plan } from "./plan.js";
import { markerOf } from "./recover.js";
import type { Scan } from "./scan.js";
import { ABSENT, type Incoming, type Skipped, type SyncState } from "./state.js";

/** Texts are flushed to the disk this many at a time, which lets the filesystem group them. */
const STAGED_AT_ONCE = 200;

interface Changes {
  changes: Incoming[];
  skipped: Skipped[];
}

const unwritable = (path: string, error: unknown): Skipped => ({
  path,
  cause: { kind: "unwritable", code: codeOf(error) },
});

/** Puts the plan's texts on the disk under hidden names, and lists the changes that are then ready to make. */
export async function stageChanges(
  { disk, newId, signal }: { disk: Disk; newId(): string; signal?: AbortSignal },
  plan: Plan,
  { files }: SyncState,
  texts: Map<string, string>,
): Promise<Changes> {
  async function stage(path: string): Promise<Incoming | Skipped> {
    const sha256 = files[path]?.server?.sha256 ?? ABSENT;
    const content = texts.get(sha256);
    if (content === undefined) return { path, cause: { kind: "damaged" } };
    const stagedId = newId();
    try {
      await disk.stage(stagedId, content);
      return { path, sha256, stagedId };
    } catch (error) {
      return unwritable(path, error);
    }
  }

  // Removals go first, to make room for a note whose name changed only in case.
  const results: (Incoming | Skipped)[] = plan.remove.map((path) => ({ path, sha256: ABSENT }));
  for (let at = 0; at < plan.write.length; at += STAGED_AT_ONCE) {
    signal?.throwIfAborted();
    results.push(...(await Promise.all(plan.write.slice(at, at + STAGED_AT_ONCE).map(stage))));
  }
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
    const { path, stagedId } = change;
    const { name, sha256: expected } = scan.notes.get(path) ?? { name: path, sha256: ABSENT };
    try {
      const present = disk.read(name);
      // It was edited in the meantime. The next sync sends that, and the server merges.
      if ((present ? sha256(present) : ABSENT) !== expected) continue;
      if (stagedId === undefined) disk.remove(name);
      else disk.commit(stagedId, name);
      applied.changes.push(change);
    } catch (error) {
      applied.skipped.push(unwritable(path, error));
    }
  }
  return applied;
}
