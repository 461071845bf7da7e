import { isoTime } from "../platform/clock.js";
import { RecallError } from "../sdk/recall-error.js";
import { applyPlan, recoverIncoming } from "./apply.js";
import { findBases, startOver } from "./bases.js";
import { type Plan, planSync } from "./plan.js";
import { pull } from "./pull.js";
import { newReport, type SyncReport } from "./report.js";
import type { Run, SyncOptions } from "./run.js";
import { type Scan, scan } from "./scan.js";
import { prepareWrites, sendUnanswered } from "./send.js";
import { ABSENT, clashesIn, fileState, openFork, setBase } from "./state.js";
import { ForkError, pinnedTo } from "./witness.js";

/** Enough evidence for anyone, in a file that stays small. */
const MAX_FORKS = 20;

/**
 * Syncs a directory with a project, both ways. It may be cut off at any point: the next sync finishes the work, and
 * nothing is applied twice. Throws a `ForkError` for a server that the owner has not accepted.
 */
export async function syncNotes(options: SyncOptions): Promise<SyncReport> {
  const { store, dryRun, pin, skipFolders = [] } = options;
  const state = store.load();
  state.checkpoint ??= pin && pinnedTo(pin.verifierKey);
  const save = async () => (dryRun ? undefined : store.save(state));
  const run: Run = { ...options, skipFolders, state, save, report: newReport(), pulled: new Map() };

  for (let isRetry = false; ; isRetry = true) {
    try {
      await syncOnce(run);
      break;
    } catch (error) {
      const heals = error instanceof ForkError && recordFork(run, error);
      // If the key comes back into use, the server may have none of what this state says that it has.
      if (isRetired(error) && state.checkpoint) startOver(state, state.checkpoint);
      await save();
      if (!heals || isRetry) throw error;
    }
  }
  await save();
  // Not earlier: while the saved state names a staged text, its absence means that it was committed.
  if (!dryRun) for (const id of run.disk.staged()) run.disk.discard(id);

  const { authkeyExpiresAt } = state;
  return { ...run.report, clashes: clashesIn(state), fork: openFork(state), authkeyExpiresAt };
}

function isRetired(error: unknown): boolean {
  return (
    error instanceof RecallError && (error.reason === "project_removed" || error.reason === "project_renamed")
  );
}

async function syncOnce(run: Run): Promise<void> {
  const { state, report, disk, dryRun } = run;
  // With bases to go by, edits are sent first and unseen, and the server merges them.
  const pullsFirst = state.adrift || dryRun;
  if (pullsFirst) await pull(run);
  const local = scan(disk, state, run.skipFolders);
  recoverIncoming(run, local);
  if (state.adrift) await findBases(run, local);

  let queued = !dryRun && (await sendUnanswered(run, local));
  const writes = await prepareWrites(run, local, settle(run, local));
  if (dryRun) {
    for (const { filePath, content } of writes)
      (content === undefined ? report.deleted : report.sent).push(filePath);
  } else if (writes.length > 0) {
    state.unanswered = writes;
    await run.save();
    queued = (await sendUnanswered(run, local)) || queued;
  }

  if (!run.sendOnly) {
    if (!pullsFirst || queued) {
      const plan = planSync(state, local, disk.rules);
      await pull(run, [...plan.write, ...plan.merging], queued ? run.mergeWaitMs : 0);
    }
    await receive(run, local);
    state.lastSyncAt = isoTime(run.clock.now());
    // The right server is back.
    for (const fork of state.forks) if (fork.kind === "different") fork.accepted = true;
  }
  report.skipped.push(...local.blocked);
}

/** Plans, and carries out the steps that change only the state. */
function settle({ state, report, disk, missingNotes, sendOnly }: Run, local: Scan): Plan {
  const plan = planSync(state, local, disk.rules, missingNotes);
  for (const file of Object.values(state.files)) file.held = undefined;
  for (const path of plan.hold) fileState(state, path).held = true;
  for (const path of plan.adopt) setBase(fileState(state, path), local.notes.get(path)?.sha256 ?? ABSENT);
  for (const path of plan.refill) setBase(fileState(state, path), ABSENT);
  for (const [path, { hint, sha256 }] of local.notes) {
    fileState(state, path).cached = hint === undefined ? undefined : { hint, sha256 };
  }
  report.held = plan.hold;
  if (!sendOnly) report.refilled.push(...plan.refill);
  return plan;
}

async function receive(run: Run, local: Scan): Promise<void> {
  const { state, report } = run;
  let plan = planSync(state, local, run.disk.rules);
  const unread = plan.write.filter((path) => !run.pulled.has(state.files[path]?.server?.sha256 ?? ABSENT));
  if (unread.length > 0 && !run.dryRun) {
    await pull(run, unread);
    plan = planSync(state, local, run.disk.rules);
  }
  state.unwritten = plan.skip;
  if (run.dryRun) Object.assign(report, { received: plan.write, removed: plan.remove });
  else await applyPlan(run, local, plan);
  report.merging = plan.merging;
  report.skipped.push(...state.unwritten);
}

/** Keeps the evidence, and says whether the sync can go on against the new log. */
function recordFork({ state, report, pin, clock }: Run, { fork }: ForkError): boolean {
  const accepted = fork.kind === "different" && pin?.accepted && pin.verifierKey === fork.offered.verifierKey;
  const last = openFork(state);
  const isRepeat = last?.kind === fork.kind && last.held.signedNote === fork.held.signedNote;
  if (!isRepeat)
    state.forks = [...state.forks, { ...fork, at: isoTime(clock.now()), accepted }].slice(-MAX_FORKS);
  if (!accepted && fork.kind !== "restored") return false;

  startOver(state, fork.offered);
  Object.assign(report, { healed: !accepted, skipped: [] });
  return true;
}
