import { findDamage } from "./damage.js";
import type { DiskRules } from "./disk.js";
import { INDEX, Spellings, unfitName } from "./note-names.js";
import { findRenames, mayHaveMovedAway } from "./renames.js";
import { isBlocked, type Scan } from "./scan.js";
import { ABSENT, baseOf, type Damage, type Skipped, type SyncState } from "./state.js";

/** What to do with notes that look lost by accident: wait for the owner, send them as they are, or bring them back. */
export type MissingNotes = "hold" | "delete" | "restore";

export interface Plan {
  /** Edits and renames for the server. Without a base it keeps every line that it has. */
  send: { path: string; base?: string; renamedFrom?: string }[];
  /** Deletes for the server. */
  delete: { path: string; base: string }[];
  /** Deletes that wait for the owner. */
  hold: string[];
  /** Changed notes that wait for the owner. */
  damaged: { path: string; kind: Damage }[];
  /** Emptied so lately that their writer may be about to fill them. */
  wait: string[];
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
  const { changed, missing, adopt, write, remove } = compare(state, scan);
  const created = changed.filter((path) => baseOf(state.files[path]) === ABSENT);
  const movedAway = adopt.filter((path) => !scan.notes.has(path) && mayHaveMovedAway(state.files[path]));
  const renames = findRenames(state, scan, created, [...missing, ...movedAway]);
  const moved = new Set(renames.values());
  const gone = missing.filter((path) => !moved.has(path));
  const halfMoved = newNamesOfNotesHere(state, scan);
  const lost = gone.filter((path) => !halfMoved.has(path));
  const sending = planSending(state, scan, { changed, lost, remove, renames }, policy);
  return {
    ...sending,
    refill: [...sending.refill, ...gone.filter((path) => halfMoved.has(path))],
    ...withoutUnfitWrites(write, remove, scan, rules),
    adopt: adopt.filter((path) => !moved.has(path)),
    remove,
  };
}

/**
 * A sync that is cut off while it applies a rename leaves the note under both names. The old one is about to go, so
 * whoever throws out the new one, or moves it over the old, would lose the note if that counted as a delete.
 */
function newNamesOfNotesHere({ files }: SyncState, { notes }: Scan): Set<string> {
  const synced = [...notes.keys()].map((path) => files[path]).filter((file) => baseOf(file) !== ABSENT);
  return new Set(synced.flatMap((file) => file?.server?.renamedTo ?? []));
}

function compare({ files }: SyncState, scan: Scan) {
  const lists: Record<"changed" | "missing" | "adopt" | "write" | "remove", string[]> = {
    ...{ changed: [], missing: [] },
    ...{ adopt: [], write: [], remove: [] },
  };
  for (const path of [...new Set([...scan.notes.keys(), ...Object.keys(files)])].sort()) {
    if (isBlocked(scan, path)) continue;
    const [base, server] = [baseOf(files[path]), files[path]?.server];
    const local = scan.notes.get(path)?.sha256 ?? ABSENT;
    if (local === base) {
      if (server && server.sha256 !== base) lists[server.sha256 === ABSENT ? "remove" : "write"].push(path);
    } else if (local === server?.sha256) lists.adopt.push(path);
    else lists[local === ABSENT ? "missing" : "changed"].push(path);
  }
  return lists;
}

function planSending(
  state: SyncState,
  scan: Scan,
  {
    changed,
    lost,
    remove,
    renames,
  }: Record<"changed" | "lost" | "remove", string[]> & { renames: Map<string, string> },
  policy: MissingNotes,
) {
  const baseFor = (path: string) => baseOf(state.files[path]);
  const found = policy === "delete" ? undefined : findDamage(state, scan, changed, lost);
  const isDamaged = (path: string) => found?.damaged.has(path) ?? false;
  // A rename happens whole or not at all.
  const stranded = [...renames].flatMap(([to, from]) => (isDamaged(to) ? from : []));
  const missing = [...lost, ...stranded];

  const isEmpty = scan.notes.size === 0 && scan.blocked.length === 0;
  const refill = found && (policy === "restore" || isEmpty) ? missing : [];
  const rest = refill.length > 0 ? [] : missing;
  const isHeld = (path: string) =>
    found && (found.holdsMissing || stranded.includes(path) || state.files[path]?.held);
  const hold = rest.filter(isHeld);
  const damaged = [...(found?.damaged ?? [])].map(([path, kind]) => ({ path, kind }));

  // The server has deleted all that the index listed, as it has when a project's only note is promoted.
  const isLastToGo = remove.length > 0 && remove.length === scan.notes.size - 1;
  function isJustEmptied(path: string): boolean {
    const note = scan.notes.get(path);
    const isMeant =
      !found || state.files[path]?.wasEmpty || (path === INDEX && (missing.length > 0 || isLastToGo));
    return !isMeant && note?.size === 0 && note.isFresh && baseFor(path) !== ABSENT;
  }
  /** A text that was written over damage, or an index that was while notes were gone, lacks lines that nobody meant to remove. */
  function removesNothing(path: string): boolean {
    const wasLost = ["emptied", "cutShort", "replaced"].includes(state.files[path]?.damage?.kind ?? "");
    return (
      (found !== undefined && (wasLost || found.foundEmptied)) ||
      (path === INDEX && hold.length + refill.length > 0)
    );
  }

  const sound = changed.filter((path) => !isDamaged(path));
  const send = sound
    .filter((path) => !isJustEmptied(path))
    .map((path) => {
      const renamedFrom = renames.get(path);
      return {
        path,
        renamedFrom,
        base: !renamedFrom && removesNothing(path) ? undefined : baseFor(renamedFrom ?? path) || undefined,
      };
    });
  const deletes = rest.filter((path) => !isHeld(path)).map((path) => ({ path, base: baseFor(path) }));
  return { send, delete: deletes, hold, damaged, wait: sound.filter(isJustEmptied), refill };
}

function withoutUnfitWrites(paths: string[], remove: string[], scan: Scan, rules: DiskRules) {
  const skip: Skipped[] = [];
  if (paths.length === 0) return { write: paths, skip };
  const spellings = new Spellings(rules);
  const removed = new Set(remove);
  for (const path of scan.notes.keys()) if (!removed.has(path)) spellings.add(path);

  const write = paths.filter((path) => {
    if (scan.notes.has(path)) return true;
    const other = spellings.otherSpellingOf(path);
    const cause = unfitName(path, rules) ?? (other ? ({ kind: "sameName", other } as const) : undefined);
    if (cause) skip.push({ path, cause });
    else spellings.add(path);
    return !cause;
  });
  return { write, skip };
}
