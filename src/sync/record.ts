// How each finding of a sync changes its state. The phases themselves only read that.
import { isoTime } from "../platform/clock.js";
import { sha256 } from "../protocol/sha256.js";
import { INDEX } from "./note-names.js";
import type { Plan } from "./plan.js";
import type { Scan } from "./scan.js";
import type { Outcome } from "./send.js";
import {
  ABSENT,
  baseOf,
  type Fork,
  fileState,
  type Incoming,
  openFork,
  type ServerFile,
  type SyncState,
  setBases,
  startOver,
} from "./state.js";

/** Enough evidence for anyone, in a file that stays small. */
const MAX_FORKS = 20;
/** Far more than a session is told by name, and few enough for every hook to read. */
const MAX_RECENT = 100;
/** Enough to find a text among the versions of one note. */
const SHORT_HASH = 12;

export function recordListed(state: SyncState, path: string, server: ServerFile): void {
  const file = fileState(state, path);
  // The disk took this very version before states recorded sizes and erasings.
  if (file.server?.size === undefined && file.server?.seq === server.seq && baseOf(file) === server.sha256)
    file.forgottenAt = server.forgottenAt;
  file.server = baseOf(file) === server.sha256 ? { ...server, writer: undefined } : server;
}

export function recordBases(state: SyncState, found: Map<string, string[]>): void {
  for (const [path, file] of Object.entries(state.files)) {
    const isLost = !found.has(path) && baseOf(file) !== ABSENT && Boolean(file.server?.sha256);
    Object.assign(file, {
      bases: found.get(path) ?? [],
      held: undefined,
      movedTo: undefined,
      lostBase: isLost || undefined,
    });
  }
  state.needsBases = false;
}

/** The steps of a plan that change only the state. */
export function recordPlan(state: SyncState, plan: Plan, { notes }: Scan): void {
  const hashOf = (path: string) => notes.get(path)?.sha256 ?? ABSENT;
  const sending = new Set(plan.send.map(({ path }) => path));
  for (const [path, file] of Object.entries(state.files)) {
    file.held = file.wasEmpty = undefined;
    // A text that was written over damage removes no line, however often it has to be sent.
    if (!sending.has(path)) file.damage = undefined;
  }
  for (const path of plan.hold) fileState(state, path).held = true;
  for (const path of plan.wait) fileState(state, path).wasEmpty = true;
  for (const { path, kind } of plan.damaged) fileState(state, path).damage = { kind, sha256: hashOf(path) };
  setBases(
    state,
    [...plan.adopt, ...plan.refill].map((path) => ({ path, sha256: hashOf(path) })),
  );
  for (const [path, { hint, sha256 }] of notes)
    fileState(state, path).cached = hint === undefined ? undefined : { hint, sha256 };

  const [base, index] = [baseOf(state.files[INDEX]), plan.send.find(({ path }) => path === INDEX)];
  const edits = state.heldIndexEdits.filter((edit) => edit.base !== base || !index);
  if (base && index && !index.base) edits.push({ base, sent: hashOf(INDEX) });
  state.heldIndexEdits = plan.hold.length > 0 ? edits : [];
}

/** A disk that holds just what the server does has caught up with any erasing of that note. */
export function recordCaughtUp(
  { files }: SyncState,
  isAsServer: (path: string, sha256: string) => boolean,
): void {
  for (const [path, file] of Object.entries(files)) {
    // A missing file that still has its base may be here under another name.
    if (!file.server?.forgottenAt || (file.server.sha256 === ABSENT && baseOf(file) !== ABSENT)) continue;
    if (isAsServer(path, file.server.sha256)) file.forgottenAt = file.server.forgottenAt;
  }
}

export function recordOutcome(state: SyncState, outcome: Outcome): void {
  const {
    filePath: path,
    content,
    baseSha256,
    renamedFrom,
    detached,
    replacedId,
    remark,
    session,
  } = outcome.write;
  const file = fileState(state, path);
  const old = renamedFrom === undefined ? undefined : fileState(state, renamedFrom);
  const hash = content === undefined ? ABSENT : sha256(content);
  for (const replaced of state.replaced) if (replaced.id === replacedId) replaced.sha256 = hash;

  if (outcome.kind === "answered") {
    const size = outcome.server.sha256 === hash ? Buffer.byteLength(content ?? "") : file.server?.size;
    file.server = { forgottenAt: file.server?.forgottenAt, seq: state.cursor, size, ...outcome.server };
    if (session && !outcome.write.historyOnly && !outcome.declined)
      recordRecent(state, renamedFrom ? [{ path: renamedFrom }, { path }] : [{ path }], session);
    if (outcome.declined) state.notices.push({ kind: "declined", path });
    else if (session && outcome.sessionUndone) state.notices.push({ kind: "afterUndo", path, session });
    if (remark && outcome.merged) state.notices.push({ kind: remark, path });
  }
  if (detached) return;

  switch (outcome.kind) {
    case "withheld":
      file.withheld = { sha256: hash, cause: outcome.cause };
      if (old) old.withheld = { sha256: ABSENT, cause: { kind: "renamed", other: path } };
      return;
    case "forgotten":
      for (const each of old ? [file, old] : [file]) each.bases = [];
      // For a rename, the answer does not say which of the paths was erased. The next listing does.
      if (!old) file.forgottenAt = outcome.forgottenAt;
      return;
    case "answered":
      if (old && renamedFrom !== undefined) {
        Object.assign(file, { bases: old.bases, forgottenAt: outcome.write.forgottenAt || undefined });
        old.server = { sha256: ABSENT, seq: state.cursor, renamedTo: path };
        setBases(state, [{ path: renamedFrom, sha256: ABSENT }]);
      }
      // A text that was sent without a base does not descend from the earlier ones, which must not pass for its bases.
      if (baseSha256 === undefined) file.bases = [];
      setBases(state, [{ path, sha256: hash }]);
      file.arrivals = file.lostBase = undefined;
      if (remark === "staleSave") file.wasStale = true;
  }
}

/** Changes that have been made to the disk. */
export function recordApplied(state: SyncState, changes: Incoming[]): void {
  for (const { path, replacedId: id, arrivals } of changes) {
    const file = fileState(state, path);
    if (id) state.replaced.push({ id, path, sha256: baseOf(file) });
    Object.assign(file, { arrivals, wasStale: undefined, lostBase: undefined });
  }
  recordRecent(state, changes);
  setBases(state, changes);
  state.incoming = [];
}

/** Call it while the notes still have the bases that they change from. */
function recordRecent(state: SyncState, changed: { path: string }[], session?: string): void {
  const last = state.recent.at(-1)?.number ?? 0;
  const changes = changed.map(({ path }, at) => {
    const file = state.files[path];
    const writer = session ? undefined : file?.server?.writer;
    return { number: last + at + 1, path, from: baseOf(file).slice(0, SHORT_HASH), session, writer };
  });
  state.recent = [...state.recent, ...changes].slice(-MAX_RECENT);
}

/** Keeps the evidence, and says whether the sync can go on against the new log. */
export function recordFork(
  state: SyncState,
  fork: Omit<Fork, "at">,
  now: number,
  acceptedKey?: string,
): boolean {
  const accepted = fork.kind === "different" && acceptedKey === fork.offered.verifierKey;
  const last = openFork(state);
  const isRepeat = last?.kind === fork.kind && last.held.signedNote === fork.held.signedNote;
  if (!isRepeat) state.forks = [...state.forks, { ...fork, at: isoTime(now), accepted }].slice(-MAX_FORKS);
  if (!accepted && fork.kind !== "restored") return false;

  if (!accepted) state.notices.push({ kind: "healed" });
  startOver(state, fork.offered);
  return true;
}
