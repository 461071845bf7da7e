import { recoverIncoming } from "./apply.js";
import type { Disk } from "./disk.js";
import { planSync } from "./plan.js";
import { scan } from "./scan.js";
import { ABSENT, clashesIn, type Fork, openFork, type Skipped, type SyncState } from "./state.js";

/** How a directory stands, as far as can be told without the server. Lists hold paths. */
export interface Pending {
  /** Edits and deletes that the next sync will send. */
  waiting: string[];
  /** Deletes that wait for the owner. */
  held: string[];
  /** Gone from an emptied directory. The next full sync brings them back. */
  missing: string[];
  /** Waiting for a worker's merge. */
  merging: string[];
  clashes: string[];
  skipped: Skipped[];
  fork?: Fork;
  lastSyncAt?: string;
  authkeyExpiresAt?: string;
}

/** Makes no request and saves nothing. It loads neither the SDK nor a library, because hooks call it often. */
export function findPending(disk: Disk, state: SyncState, skipFolders: readonly string[] = []): Pending {
  const local = scan(disk, state, skipFolders);
  recoverIncoming({ state, disk }, local);
  const plan = planSync(state, local, disk.rules);
  const waiting = new Set(state.unanswered.map(({ filePath }) => filePath));
  const skipped = [...local.blocked, ...state.unwritten];
  for (const { path } of [...plan.send, ...plan.delete]) {
    const withheld = state.files[path]?.withheld;
    if (withheld?.sha256 === (local.notes.get(path)?.sha256 ?? ABSENT))
      skipped.push({ path, reason: withheld.reason });
    else waiting.add(path);
  }
  const { lastSyncAt, authkeyExpiresAt } = state;
  return {
    waiting: [...waiting].sort(),
    held: plan.hold,
    missing: plan.refill,
    merging: plan.merging,
    clashes: clashesIn(state),
    skipped,
    fork: openFork(state),
    lastSyncAt,
    authkeyExpiresAt,
  };
}
