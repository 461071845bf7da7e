import type { Disk } from "./disk.js";
import { planSync } from "./plan.js";
import { findApplied } from "./recover.js";
import { scan } from "./scan.js";
import { ABSENT, type Skipped, type Standing, type SyncState, setBases, standingOf } from "./state.js";

/** How a folder stands, as far as can be told without the server. Lists hold paths. */
export interface Pending extends Standing {
  /** Edits and deletes that the next sync will send. */
  waiting: string[];
  /** Gone from an emptied directory. The next full sync brings them back. */
  missing: string[];
  /** Deletes that wait for the owner. */
  held: string[];
  skipped: Skipped[];
}

/** Makes no request and saves nothing. It is apart from the engine so that a hook need not load the SDK to ask. */
export function findPending(disk: Disk, state: SyncState, skipFolders: readonly string[] = []): Pending {
  const local = scan(disk, state, skipFolders);
  setBases(state, findApplied(disk, state, local));
  const plan = planSync(state, local, disk.rules);
  const waiting = new Set(state.outbox.map(({ filePath }) => filePath));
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
    skipped,
  };
}
