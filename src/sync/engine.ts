import { isoTime } from "../platform/clock.js";
import { RecallError } from "../sdk/recall-error.js";
import { ForkError, pinnedTo } from "./checkpoints.js";
import { createExchange } from "./exchange.js";
import { listChanges, receive } from "./incoming.js";
import { INDEX } from "./note-names.js";
import { fillOutbox, sendOutbox, sendVacating } from "./outgoing.js";
import { createPace } from "./pace.js";
import { type Plan, planSync } from "./plan.js";
import { type Preview, preview } from "./preview.js";
import { recordApplied, recordBases, recordCaughtUp, recordFork } from "./record.js";
import { findApplied, findBases } from "./recover.js";
import { relistSurvivors } from "./relist.js";
import { lookAtReplaced } from "./replaced.js";
import type { Run, SyncOptions } from "./run.js";
import { tidyEdits } from "./saved-edits.js";
import { isBlocked, type Scan, scan } from "./scan.js";
import { type Outcome, sizeOf } from "./send.js";
import {
  ABSENT,
  baseOf,
  type Incoming,
  type Skipped,
  type Standing,
  type SyncState,
  standingOf,
  startOver,
} from "./state.js";

/** The paths that moved or, in a dry run, would move. */
export interface Changes {
  sent: string[];
  /** Of those sent, the ones that met another machine's edit. */
  merged: string[];
  /** Deleted on the server. */
  deleted: string[];
  received: string[];
  /** Removed from the disk. */
  removed: string[];
  /** Missing from the disk, and brought back instead of deleted. */
  refilled: string[];
}

export interface SyncReport extends Changes, Standing, Pick<Plan, "damaged"> {
  /** Of those sent, the ones that had another path. */
  renamed: { from: string; to: string }[];
  /** Deleted here, but edited elsewhere, and so kept. */
  declined: string[];
  /** Deletes that wait for the owner. */
  held: string[];
  skipped: Skipped[];
  /** This very sync found that the server had been restored. */
  healed: boolean;
  isSlow: boolean;
  previews?: Preview[];
}

/** The sync ran out of time because of the link, and has kept what got through. */
export class SlowLinkError extends Error {}

/**
 * Syncs a folder with a project, both ways. It may be cut off at any point: the next sync finishes the work, and
 * nothing is applied twice. Throws a `ForkError` for a server that the owner has not accepted.
 */
export async function syncNotes(options: SyncOptions): Promise<SyncReport> {
  const { store, disk, clock, dryRun, pin } = options;
  const state = store.load();
  state.checkpoint ??= pin && pinnedTo(pin.verifierKey);
  const save = async () => (dryRun ? undefined : store.save(state));
  const pace = createPace(state, clock);
  const run: Run = { ...options, state, save, pace, exchange: createExchange(options, state) };
  const wereHere = new Set(Object.keys(state.files).filter((path) => baseOf(state.files[path]) !== ABSENT));

  async function attempt(forkBefore?: ForkError): Promise<SyncReport> {
    try {
      const { created, ...done } = await syncOnce(run);
      const refilled = created.filter((path) => wereHere.has(path) && !done.declined.includes(path));
      const healed = forkBefore?.fork.kind === "restored";
      return { ...done, ...standingOf(state), refilled, healed, isSlow: pace.isSlow };
    } catch (error) {
      const acceptedKey = pin?.accepted ? pin.verifierKey : undefined;
      const canGoOn = error instanceof ForkError && recordFork(state, error.fork, clock.now(), acceptedKey);
      const reason = error instanceof RecallError ? error.reason : "";
      // If the key comes back into use, the server may have none of what this state says that it has.
      if (["project_removed", "project_renamed"].includes(reason) && state.checkpoint)
        startOver(state, state.checkpoint);
      // The texts in between may have been erased, or taken back, in the history that is gone.
      if (canGoOn) options.edits?.clear();
      await save();
      if (canGoOn && !forkBefore) return attempt(error);
      throw pace.isSlow && ["timeout", "cancelled"].includes(reason) ? new SlowLinkError() : error;
    }
  }

  const report = await attempt();
  if (dryRun) return report;
  state.replaced = lookAtReplaced(disk, state).unfinished;
  await save();
  // Not earlier: while the saved state names a staged text, its absence means that it was committed.
  for (const id of disk.staged()) if (!state.replaced.some((file) => file.id === id)) disk.discard(id);
  return report;
}

async function syncOnce(run: Run) {
  const { state, disk, dryRun, sendOnly, merge } = run;
  const startedAt = isoTime(run.clock.now());
  const look = () => scan(disk, state, run.skipFolders ?? []);
  // The server's names say how those on the disk are to be spelled.
  const isFirst = state.needsBases;
  if (isFirst) await listChanges(run);

  // Finish what an earlier sync left. On a slow link that can take many attempts, and the other notes go first.
  let local = look();
  recordApplied(state, findApplied(disk, state, local));
  const arrived: Incoming[] = [];
  if (!dryRun && state.outbox.reduce((sum, write) => sum + sizeOf(write), 0) > run.pace.bytes) {
    if (!sendOnly) {
      await listChanges(run);
      arrived.push(...(await receive(run, withoutUnanswered(state, local))));
      local = look();
    }
    await fillOutbox(run, withoutUnanswered(state, local));
  }
  const resent = dryRun ? [] : await sendOutbox(run, local);
  state.outbox = [];

  // With bases to go by, a sync that only sends need not know what the server has: the server merges.
  if (isFirst) recordBases(state, await findBases(run.exchange, state, local));
  else if (!sendOnly) await listChanges(run);
  const hashes = (changes: Incoming[]) => new Map(changes.map(({ path, sha256 }) => [path, sha256]));
  function catchUp(changed = hashes([])): void {
    const onDisk = (path: string) => changed.get(path) ?? local.notes.get(path)?.sha256 ?? ABSENT;
    recordCaughtUp(state, (path, sha256) => !isBlocked(local, path) && onDisk(path) === sha256);
  }
  catchUp();

  const vacated = dryRun ? [] : await sendVacating(run, local);
  const { plan, outcomes: early, scan: scanned } = await fillOutbox(run, local);
  local = scanned;
  const outcomes = [
    ...resent,
    ...vacated,
    ...early,
    ...(dryRun ? state.outbox.map(asIfAnswered) : await sendOutbox(run, local)),
    ...(dryRun ? [] : await relistSurvivors(run, local)),
  ];
  // Before a base changes again, and makes a sent edit look like a new one.
  await tidyEdits(run);
  const sent = { ...listOutcomes(outcomes, local), held: plan.hold, damaged: plan.damaged };
  sent.skipped.push(...plan.wait.map((path): Skipped => ({ path, cause: { kind: "justEmptied" } })));
  if (sendOnly) return { ...sent, received: [], removed: [], created: [] };

  let [received, removed, previews]: [string[], string[], Preview[]?] = [[], []];
  if (dryRun) {
    ({ write: received, remove: removed, skip: state.unwritten } = planSync(state, local, disk.rules));
    previews = merge && (await preview(run, local, [...received, ...removed], merge));
  } else {
    // An answer tells of one path, and these changed another too.
    if (outcomes.some(touchesOtherPath)) await listChanges(run);
    const applied = await receive(run, local);
    // Only a push or a pull claims a key for its repository, and this sync has had no need of either.
    if (isFirst && run.remote && outcomes.length + applied.length === 0) await run.exchange.pull([INDEX]);
    catchUp(hashes(applied));
    for (const { path, stagedId } of [...arrived, ...applied]) (stagedId ? received : removed).push(path);
  }
  state.lastSyncAt = startedAt;
  // Another server had answered at this address, and the one that this folder knows is back.
  for (const fork of state.forks) if (fork.kind === "different") fork.accepted = true;
  const created = received.filter((path) => !local.notes.has(path));
  const skipped = [...sent.skipped, ...state.unwritten];
  return { ...sent, received: received.sort(), removed: removed.sort(), created, skipped, previews };
}

/** A note whose write has yet to be answered has no certain base, so nothing else is done with it. */
function withoutUnanswered({ outbox }: SyncState, scan: Scan): Scan {
  const paths = new Set(outbox.flatMap(({ filePath, renamedFrom }) => [filePath, renamedFrom ?? filePath]));
  return {
    ...scan,
    notes: new Map([...scan.notes].filter(([path]) => !paths.has(path))),
    blocked: [...scan.blocked, ...[...paths].map((path): Skipped => ({ path, cause: { kind: "busy" } }))],
  };
}

function touchesOtherPath(outcome: Outcome): boolean {
  return outcome.kind === "answered" && (outcome.write.renamedFrom ?? outcome.server.renamedTo) !== undefined;
}

function asIfAnswered(write: Outcome["write"]): Outcome {
  return { kind: "answered", write, server: { sha256: ABSENT }, merged: false, declined: false };
}

function listOutcomes(outcomes: Outcome[], { blocked }: Scan) {
  const answered = outcomes
    .filter((outcome) => outcome.kind === "answered")
    .filter(({ write }) => !write.historyOnly);
  const paths = (test: (outcome: (typeof answered)[number]) => boolean) =>
    [...new Set(answered.filter(test).map(({ write }) => write.filePath))].sort();
  const withheld = outcomes.filter((outcome) => outcome.kind === "withheld");
  return {
    sent: paths(({ write }) => write.content !== undefined),
    merged: paths(({ merged }) => merged),
    deleted: paths(({ write, declined }) => write.content === undefined && !declined),
    declined: paths(({ declined }) => declined),
    renamed: answered.flatMap(({ write: { renamedFrom: from, filePath: to } }) => (from ? { from, to } : [])),
    skipped: [...withheld.map(({ write, cause }) => ({ path: write.filePath, cause })), ...blocked],
  };
}
