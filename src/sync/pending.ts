import type { Disk } from "./disk.js";
import { type Plan, planSync } from "./plan.js";
import { recordApplied } from "./record.js";
import { findApplied } from "./recover.js";
import { lookAtReplaced } from "./replaced.js";
import { scan } from "./scan.js";
import { ABSENT, type Skipped, type Standing, type SyncState, standingOf } from "./state.js";

/** How a folder stands, as far as can be told without the server. Lists hold paths. */
export interface Pending extends Standing {
  /** Edits and deletes that the next sync will send. */
  waiting: string[];
  /** Gone from an emptied directory. The next full sync brings them back. */
  missing: string[];
  /** Deletes that wait for the owner. */
  held: string[];
  damaged: Plan["damaged"];
  skipped: Skipped[];
}

/** Makes no request and saves nothing, so a hook can ask without loading the SDK. */
export function findPending(disk: Disk, state: SyncState, skipFolders: readonly string[] = []): Pending {
  const local = scan(disk, state, skipFolders);
  recordApplied(state, findApplied(disk, state, local));
  const plan = planSync(state, local, disk.rules);
  const waiting = new Set([
    ...state.outbox.map(({ filePath }) => filePath),
    ...plan.wait,
    ...lookAtReplaced(disk, state).edited.map(({ path }) => path),
  ]);
  const skipped = [...local.blocked, ...state.unwritten];
  for (const { path } of [...plan.send, ...plan.delete]) {
    const withheld = state.files[path]?.withheld;
    if (withheld?.sha256 === (local.notes.get(path)?.sha256 ?? ABSENT))
      skipped.push({ path, cause: withheld.cause });
    else waiting.add(path);
  }
  return {
    ...standingOf(state),
    waiting: [...waiting].sort(),
    missing: plan.refill,
    held: plan.hold,
    damaged: plan.damaged,
    skipped,
  };
}
