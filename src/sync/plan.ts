import type { Disk, DiskRules } from "./disk.js";
import { INDEX, Spellings, unfitName } from "./note-names.js";
import { findApplied } from "./recover.js";
import { isBlocked, type Scan, scan } from "./scan.js";
import {
  ABSENT,
  baseOf,
  type Skipped,
  type Standing,
  type SyncState,
  setBases,
  standingOf,
} from "./state.js";

/** Fewer missing notes than this are deleted without a question. */
const MIN_HELD = 3;

/** What to do with many missing notes: wait for the owner, delete them everywhere, or bring them back. */
export type MissingNotes = "hold" | "delete" | "restore";

export interface Plan {
  /** Edits for the server. Without a base it keeps every line that it has. */
  send: { path: string; base?: string }[];
  /** Deletes for the server. */
  delete: { path: string; base: string }[];
  /** Deletes that wait for the owner. */
  hold: string[];
  /** Missing notes that will be brought back, and not deleted. */
  refill: string[];
  /** The disk already holds what the server does. */
  adopt: string[];
  /** The server's text, for the disk. */
  write: string[];
  /** Deleted on the server, and unchanged here. */
  remove: string[];
  /** The server's notes that this disk cannot hold. */
  skip: Skipped[];
}

/** Decides each path from three states: what was last synced, the disk and the server. It changes nothing. */
export function planSync(
  state: SyncState,
  scan: Scan,
  rules: DiskRules,
  policy: MissingNotes = "hold",
): Plan {
  const plan: Plan = {
    send: [],
    delete: [],
    hold: [],
    refill: [],
    adopt: [],
    write: [],
    remove: [],
    skip: [],
  };
  const missing: string[] = [];
  let synced = 0;

  for (const path of [...new Set([...scan.notes.keys(), ...Object.keys(state.files)])].sort()) {
    if (isBlocked(scan, path)) continue;
    const file = state.files[path];
    const base = baseOf(file);
    const local = scan.notes.get(path)?.sha256 ?? ABSENT;
    const server = file?.server;
    if (base !== ABSENT) synced++;

    if (local === base) {
      if (server && server.sha256 !== base) (server.sha256 === ABSENT ? plan.remove : plan.write).push(path);
    } else if (local === server?.sha256) plan.adopt.push(path);
    else if (local === ABSENT) missing.push(path);
    else plan.send.push({ path, base: base || undefined });
  }

  const isEmpty = scan.notes.size === 0 && scan.blocked.length === 0;
  const tooMany = missing.length >= MIN_HELD && missing.length > synced / 2;
  for (const path of missing) {
    const file = state.files[path];
    if (policy === "delete") plan.delete.push({ path, base: baseOf(file) });
    else if (policy === "restore" || isEmpty) plan.refill.push(path);
    else if (tooMany || file?.held) plan.hold.push(path);
    else plan.delete.push({ path, base: baseOf(file) });
  }
  // An index that was written while most notes were gone lacks their lines, and nobody meant to remove them.
  const index = plan.send.find(({ path }) => path === INDEX);
  if (index && plan.hold.length + plan.refill.length > 0) index.base = undefined;

  return withoutUnfitWrites(plan, scan, rules);
}

function withoutUnfitWrites(plan: Plan, scan: Scan, rules: DiskRules): Plan {
  if (plan.write.length === 0) return plan;
  const spellings = new Spellings(rules);
  const removed = new Set(plan.remove);
  for (const path of scan.notes.keys()) if (!removed.has(path)) spellings.add(path);

  const write = plan.write.filter((path) => {
    if (scan.notes.has(path)) return true;
    const other = spellings.otherSpellingOf(path);
    const cause = unfitName(path, rules) ?? (other ? ({ kind: "sameName", other } as const) : undefined);
    if (cause) plan.skip.push({ path, cause });
    else spellings.add(path);
    return !cause;
  });
  return { ...plan, write };
}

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

/** Makes no request and saves nothing, so a hook can ask without loading the SDK. */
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
