// The phases (recover, send, fetch, apply) only read the state, and return what they found or did. This file puts
// them in order, and is alone in writing their results to the state and in saving it.
import { type Clock, isoTime } from "../platform/clock.js";
import { sha256 } from "../protocol/sha256.js";
import { RecallError } from "../sdk/recall-error.js";
import { applyChanges, stageChanges } from "./apply.js";
import { createExchange, type ExchangeOptions, ForkError, pinnedTo } from "./exchange.js";
import { type Fetched, fetchChanges } from "./fetch.js";
import { type MissingNotes, type Plan, planSync } from "./plan.js";
import { findApplied, findBases } from "./recover.js";
import { type Scan, scan } from "./scan.js";
import { type Outcome, prepareWrites, type SendOptions, sendBatch } from "./send.js";
import {
  ABSENT,
  baseOf,
  fileState,
  openFork,
  type Skipped,
  type Standing,
  type StateStore,
  type SyncState,
  setBases,
  standingOf,
  startOver,
} from "./state.js";

/** Enough evidence for anyone, in a file that stays small. */
const MAX_FORKS = 20;

/** What a caller may ask of one sync. */
export interface SyncChoices extends Pick<ExchangeOptions, "dryRun" | "signal"> {
  /** Leaves the disk alone, and makes no request if there is nothing to send. */
  sendOnly?: boolean;
  missingNotes?: MissingNotes;
  /** Is told after each batch how many notes have been sent, of how many. */
  onProgress?(done: number, total: number): void;
}

export interface SyncOptions extends SyncChoices, ExchangeOptions, SendOptions {
  /** The caller sees to it that only one sync uses a store at a time. */
  store: StateStore;
  clock: Clock;
  /** Top-level folders, in lowercase, that are not part of the project. */
  skipFolders?: readonly string[];
  /** The checkpoint key that this machine knows the server by, and whether the owner chose it over another. */
  pin?: { verifierKey: string; accepted?: boolean };
}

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

export interface SyncReport extends Changes, Standing {
  /** Deleted here, but edited elsewhere, and so kept. */
  declined: string[];
  /** Deletes that wait for the owner. */
  held: string[];
  skipped: Skipped[];
  /** This very sync found that the server had been restored. */
  healed: boolean;
}

/**
 * Syncs a folder with a project, both ways. It may be cut off at any point: the next sync finishes the work, and
 * nothing is applied twice. Throws a `ForkError` for a server that the owner has not accepted.
 */
export async function syncNotes(options: SyncOptions): Promise<SyncReport> {
  const { store, disk, dryRun, pin } = options;
  const state = store.load();
  state.checkpoint ??= pin && pinnedTo(pin.verifierKey);
  const save = async () => (dryRun ? undefined : store.save(state));
  const wereHere = new Set(Object.keys(state.files).filter((path) => baseOf(state.files[path]) !== ABSENT));

  async function attempt(forkBefore?: ForkError): Promise<SyncReport> {
    try {
      const { created, ...done } = await syncOnce(options, state, save);
      const refilled = created.filter((path) => wereHere.has(path) && !done.declined.includes(path));
      return { ...done, ...standingOf(state), refilled, healed: forkBefore?.fork.kind === "restored" };
    } catch (error) {
      const canGoOn = error instanceof ForkError && recordFork(state, error, options);
      // If the key comes back into use, the server may have none of what this state says that it has.
      if (isRetired(error) && state.checkpoint) startOver(state, state.checkpoint);
      await save();
      if (canGoOn && !forkBefore) return attempt(error);
      throw error;
    }
  }

  const report = await attempt();
  await save();
  // Not earlier: while the saved state names a staged text, its absence means that it was committed.
  if (!dryRun) for (const id of disk.staged()) disk.discard(id);
  return report;
}

function isRetired(error: unknown): boolean {
  return error instanceof RecallError && ["project_removed", "project_renamed"].includes(error.reason);
}

async function syncOnce(options: SyncOptions, state: SyncState, save: () => Promise<void>) {
  const { disk, dryRun, sendOnly } = options;
  const exchange = createExchange(options, state);
  const texts = new Map<string, string>();

  async function fetch(wanted: string[] = []): Promise<void> {
    const fetched = await fetchChanges(exchange, state, wanted);
    recordFetched(state, fetched);
    for (const [hash, text] of fetched.texts) texts.set(hash, text);
  }

  async function sendOutbox(local: Scan): Promise<Outcome[]> {
    const outcomes: Outcome[] = [];
    while (!dryRun && state.outbox.length > 0) {
      const batch = await sendBatch(exchange, state.outbox);
      for (const outcome of batch) recordOutcome(state, outcome, local, options);
      state.outbox = state.outbox.slice(batch.length);
      outcomes.push(...batch);
      options.onProgress?.(outcomes.length, outcomes.length + state.outbox.length);
    }
    return outcomes;
  }

  // Recover. With bases to go by, nothing is fetched yet: edits go first, and the server merges them.
  const fetchesFirst = state.needsBases || dryRun;
  if (fetchesFirst) await fetch();
  const scanned = scan(disk, state, options.skipFolders ?? []);
  setBases(state, findApplied(disk, state, scanned));
  state.incoming = [];
  if (state.needsBases) recordBases(state, await findBases(exchange, state, scanned));
  const resent = await sendOutbox(scanned);

  // Send. A write is saved before it goes, so that after a crash it goes again under the same id.
  const plan = planSync(state, scanned, disk.rules, options.missingNotes);
  recordPlan(state, plan, scanned);
  const { writes, withheld, scan: local } = await prepareWrites(options, plan, scanned);
  for (const outcome of withheld) recordOutcome(state, outcome, local, options);
  state.outbox = writes;
  if (writes.length > 0) await save();
  const outcomes = [...resent, ...withheld, ...(dryRun ? writes.map(asIfAnswered) : await sendOutbox(local))];
  const sent = { ...listOutcomes(outcomes, local), held: plan.hold };
  if (sendOnly) return { ...sent, received: [], removed: [], created: [] };

  // Fetch, and again for any text that the plan needs and that was last seen before the cursor.
  const planNow = () => planSync(state, local, disk.rules);
  if (!fetchesFirst) await fetch(planNow().write);
  let wanted = planNow();
  const unread = wanted.write.filter((path) => !texts.has(state.files[path]?.server?.sha256 ?? ABSENT));
  if (unread.length > 0) {
    await fetch(unread);
    wanted = planNow();
  }

  // Apply. The changes are saved before they are made, so that a crash cannot leave a base in doubt.
  let [received, removed] = [wanted.write, wanted.remove];
  state.unwritten = wanted.skip;
  if (!dryRun) {
    const staged = await stageChanges(options, wanted, state, texts);
    state.incoming = staged.changes;
    if (staged.changes.length > 0) await save();
    const { changes, skipped } = applyChanges(disk, staged.changes, local);
    setBases(state, changes);
    state.incoming = [];
    state.unwritten = [...wanted.skip, ...staged.skipped, ...skipped];
    received = changes.filter(({ stagedId }) => stagedId).map(({ path }) => path);
    removed = changes.filter(({ stagedId }) => !stagedId).map(({ path }) => path);
  }
  state.lastSyncAt = isoTime(options.clock.now());
  // Another server had answered at this address, and the one that this folder knows is back.
  for (const fork of state.forks) if (fork.kind === "different") fork.accepted = true;
  const created = received.filter((path) => !local.notes.has(path));
  return { ...sent, received, removed, created, skipped: [...sent.skipped, ...state.unwritten] };
}

function asIfAnswered(write: Outcome["write"]): Outcome {
  return { kind: "answered", write, sha256: ABSENT, merged: false, declined: false, clash: false };
}

function listOutcomes(outcomes: Outcome[], { blocked }: Scan) {
  const answered = outcomes.filter((outcome) => outcome.kind === "answered");
  const paths = (test: (outcome: (typeof answered)[number]) => boolean) =>
    answered.filter(test).map(({ write }) => write.filePath);
  const withheld = outcomes.filter((outcome) => outcome.kind === "withheld");
  return {
    sent: paths(({ write }) => write.content !== undefined),
    merged: paths(({ merged }) => merged),
    deleted: paths(({ write, declined }) => write.content === undefined && !declined),
    declined: paths(({ declined }) => declined),
    skipped: [...withheld.map(({ write, cause }) => ({ path: write.filePath, cause })), ...blocked],
  };
}

function recordFetched(state: SyncState, { files, cursor, authkeyExpiresAt }: Fetched): void {
  for (const [path, server] of files) fileState(state, path).server = server;
  Object.assign(state, { cursor, authkeyExpiresAt });
}

function recordBases(state: SyncState, found: Map<string, string[]>): void {
  for (const [path, file] of Object.entries(state.files))
    Object.assign(file, { bases: found.get(path) ?? [], held: undefined });
  state.needsBases = false;
}

/** The steps of a plan that change only the state. */
function recordPlan(state: SyncState, { hold, adopt, refill }: Plan, { notes }: Scan): void {
  for (const file of Object.values(state.files)) file.held = undefined;
  for (const path of hold) fileState(state, path).held = true;
  const onDisk = (path: string) => ({ path, sha256: notes.get(path)?.sha256 ?? ABSENT });
  setBases(state, [...adopt, ...refill].map(onDisk));
  for (const [path, { hint, sha256 }] of notes)
    fileState(state, path).cached = hint === undefined ? undefined : { hint, sha256 };
}

function recordOutcome(state: SyncState, outcome: Outcome, local: Scan, { disk }: SyncOptions): void {
  const { filePath: path, content, baseSha256 } = outcome.write;
  const file = fileState(state, path);
  const hash = content === undefined ? ABSENT : sha256(content);
  switch (outcome.kind) {
    case "withheld":
      file.withheld = { sha256: hash, cause: outcome.cause };
      return;
    case "forgotten": {
      const name = local.notes.get(path)?.name;
      if (name) state.notices.push({ kind: "setAside", path, movedTo: disk.setAside(name) });
      local.notes.delete(path);
      file.bases = [];
      return;
    }
    case "answered":
      // A text that was sent without a base does not descend from the earlier ones, which must not pass for its bases.
      if (baseSha256 === undefined) file.bases = [];
      setBases(state, [{ path, sha256: hash }]);
      file.server = {
        sha256: outcome.sha256,
        seq: file.server?.sha256 === outcome.sha256 ? file.server.seq : state.cursor,
        clash: outcome.clash || undefined,
      };
      if (outcome.declined) state.notices.push({ kind: "declined", path });
  }
}

/** Keeps the evidence, and says whether the sync can go on against the new log. */
function recordFork(state: SyncState, { fork }: ForkError, { pin, clock }: SyncOptions): boolean {
  const accepted = fork.kind === "different" && pin?.accepted && pin.verifierKey === fork.offered.verifierKey;
  const last = openFork(state);
  const isRepeat = last?.kind === fork.kind && last.held.signedNote === fork.held.signedNote;
  if (!isRepeat)
    state.forks = [...state.forks, { ...fork, at: isoTime(clock.now()), accepted }].slice(-MAX_FORKS);
  if (!accepted && fork.kind !== "restored") return false;

  if (!accepted) state.notices.push({ kind: "healed" });
  startOver(state, fork.offered);
  return true;
}
