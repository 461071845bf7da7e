import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { basename } from "node:path";
import { watch as watchFiles } from "chokidar";
import { type Clock, SECOND_MS, sleep } from "../../platform/clock.js";
import { MAX_PAGE_ITEMS } from "../../protocol/limits.js";
import { backoffMs } from "../../sdk/backoff.js";
import { isPassing, RecallError } from "../../sdk/recall-error.js";
import { positionOf } from "../../sync/exchange.js";
import { stateFile } from "../home/state-file.js";
import { type Problem, ProblemError, pathsOf } from "../problems.js";
import { type Server, withServer } from "../server.js";
import { byServer, listAhead } from "./list-ahead.js";
import { statusOf } from "./status.js";
import { type Report, syncWith } from "./sync.js";
import type { Workspace } from "./workspace.js";

/** Lets a save end. It must outlast the 50 ms in which the file watcher drops a file's further events. */
const SETTLE_MS = 60;
/** How often disks are looked at without an event, and the clock for a jump. */
const TICK_MS = 5 * SECOND_MS;
/** How many directories a tick looks at, in turn, so that hundreds do not keep a laptop busy. */
const LOOKS_A_TICK = 20;
/** Holds the wait between attempts to about four seconds. */
const MAX_DOUBLINGS = 2;

/** One directory to watch, and how to tell of it. */
export interface Watched {
  /** Asked before each sync, since the owner's rules or the checkout may have changed. It throws to pause. */
  open(): Promise<Workspace>;
  onSync(report: Report, workspace: Workspace): Promise<void>;
  /** Both directions are live, at first and after each break. */
  onLive(workspace: Workspace): void;
  onBreak(error: Error): void;
  /** It is given up, for something that no waiting can mend, such as a revocation. */
  onEnd(error: Error): void;
}

interface Entry extends Watched {
  workspace: Workspace;
  hasBeenLive?: boolean;
  /** Whether these problems call for a sync. Missing while one is due whatever the disk holds. */
  isDue?(problems: Problem[]): boolean;
  /** Its last sync failed, so it is tried at each tick. */
  isPaused?: boolean;
}

/** The connection is not to be trusted any more, though nothing has failed. */
class Reconnect extends Error {}

/** Keeps directories in sync until `signal` aborts or all have ended, with one stream for each server. */
export async function watchWorkspaces(all: Watched[], clock: Clock, signal: AbortSignal): Promise<void> {
  const entries: Entry[] = [];
  for (const watched of all)
    await watched.open().then((workspace) => entries.push({ ...watched, workspace }), watched.onEnd);
  const groups = byServer(entries, ({ workspace }) => workspace);
  await Promise.all(groups.map((group) => keepFollowing(new Set(group), clock, signal)));
}

async function keepFollowing(entries: Set<Entry>, clock: Clock, signal: AbortSignal): Promise<void> {
  for (let failures = 0; !signal.aborted; ) {
    const [first] = entries;
    if (!first) return;
    try {
      const onLive = () => {
        failures = 0;
      };
      await withServer(first.workspace.env, (server) => follow(server, entries, clock, signal, onLive), {
        signal,
        retries: 0,
      });
    } catch (error) {
      if (signal.aborted || error instanceof Reconnect) continue;
      for (const entry of entries) fail(entries, entry, error);
      const refusal = error instanceof RecallError ? error : undefined;
      if (entries.size > 0)
        await sleep(clock, backoffMs(Math.min(failures++, MAX_DOUBLINGS), refusal), signal);
    }
  }
}

function fail(entries: Set<Entry>, entry: Entry, error: unknown): void {
  entry.isPaused = mayPass(error, entry.hasBeenLive ?? false);
  if (entry.isPaused) entry.onBreak(error as Error);
  else if (entries.delete(entry)) entry.onEnd(error as Error);
}

function mayPass(error: unknown, hasBeenLive: boolean): boolean {
  if (error instanceof ProblemError) {
    const { problem } = error;
    // After a restored backup, the next sync sends again what the server lost.
    return problem.kind === "slow" || (problem.kind === "fork" && problem.fork.kind === "restored");
  }
  // A laptop's clock can be wrong for a moment after it wakes.
  if (error instanceof RecallError) return isPassing(error) || (hasBeenLive && error.reason === "clock_skew");
  return hasBeenLive;
}

/** One connection's worth of watching. Events only wake it: what to do is always read from the disk and the state. */
async function follow(
  server: Server,
  entries: Set<Entry>,
  clock: Clock,
  stop: AbortSignal,
  onLive: () => void,
) {
  const broken = new AbortController();
  const signal = AbortSignal.any([stop, broken.signal]);
  const alarm = createAlarm(clock, signal);
  const [heard, touched] = [new Set<string>(), new Set<Entry>()];
  let isLive = false;

  function announce(entry: Entry): void {
    Object.assign(entry, { hasBeenLive: true, isPaused: false });
    entry.onLive(entry.workspace);
  }

  async function sync(due: Entry[]): Promise<void> {
    const ready = [];
    for (const entry of due) {
      const before = JSON.stringify(entry.workspace.folders);
      const workspace = await entry.open().catch((error) => fail(entries, entry, error));
      if (!workspace) continue;
      entry.workspace = workspace;
      if (JSON.stringify(workspace.folders) !== before) throw new Reconnect();
      ready.push(entry);
    }
    const ahead = await listAhead(
      server,
      ready.flatMap(({ workspace }) => workspace.folders),
      stop,
    );
    for (const entry of ready) {
      const before = JSON.stringify(entry.workspace.folders);
      try {
        const report = await syncWith({ ...server, env: entry.workspace.env }, entry.workspace, {
          signal: stop,
          ahead,
        });
        await entry.onSync(report, entry.workspace);
        entry.isDue = dueAfter(report, entry.workspace);
        if (entry.isPaused && isLive) announce(entry);
        entry.isPaused = false;
      } catch (error) {
        if (stop.aborted || isPassing(error)) throw error;
        fail(entries, entry, error);
      }
      // The sync has learned of a grant, and the stream must follow other keys.
      if (JSON.stringify(entry.workspace.folders) !== before) throw new Reconnect();
    }
  }

  const watchers = [...entries].map((entry) => {
    const onChange = () => touched.add(entry) && alarm.ringWhenQuiet(SETTLE_MS);
    return watchNotes(entry.workspace.dir, onChange, (error) => broken.abort(error));
  });
  try {
    await Promise.all(watchers.map((files) => once(files, "ready")));
    await sync([...entries]);
    const onKey = (key: string) => heard.add(key) && alarm.ring();
    await listen(server, entries, signal, onKey, (error) => broken.abort(error));
    signal.throwIfAborted();
    isLive = true;
    onLive();
    for (const entry of entries) if (!entry.isPaused) announce(entry);

    for (let tickedAt = clock.now(), turn = 0; entries.size > 0; ) {
      const before = clock.now();
      await alarm.wait(TICK_MS);
      signal.throwIfAborted();
      // The machine slept, and its sockets may be dead without knowing it.
      if (Math.abs(clock.now() - before) > 2 * TICK_MS) throw new Reconnect();
      const isTick = Math.abs(clock.now() - tickedAt) >= TICK_MS;
      if (isTick) [tickedAt, turn] = [clock.now(), turn + 1];
      const turns = Math.ceil(entries.size / LOOKS_A_TICK);
      const due = [...entries].filter((entry, at) => {
        if (entry.isPaused) return isTick || touched.has(entry);
        if (entry.workspace.folders.some(({ projectKey }) => heard.has(projectKey))) return true;
        const isLookedAt = touched.has(entry) || (isTick && at % turns === turn % turns);
        return isLookedAt && isDueNow(entry);
      });
      heard.clear();
      touched.clear();
      await sync(due);
    }
  } finally {
    broken.abort();
    await Promise.all(watchers.map((files) => files.close()));
  }
}

/** Resolves once the stream of changed keys is open, or has ended. */
async function listen(
  { client }: Server,
  entries: Set<Entry>,
  signal: AbortSignal,
  onKey: (key: string) => void,
  onEnd: (error: unknown) => void,
): Promise<void> {
  const positions = new Map<string, ReturnType<typeof positionOf>>();
  for (const { workspace, isPaused } of entries) {
    for (const folder of workspace.folders) {
      const position = positionOf(folder, isPaused ? { cursor: 0 } : stateFile(workspace.env, folder).load());
      const other = positions.get(folder.projectKey);
      if (!other || position.cursor < other.cursor) positions.set(folder.projectKey, position);
    }
  }
  for (const left = [...positions.values()]; left.length > 0; ) {
    const messages = client.sync.watchProjects({ projects: left.splice(0, MAX_PAGE_ITEMS) }, { signal });
    await new Promise<void>((opened) => {
      async function read(): Promise<never> {
        for await (const { projectKeys } of messages) {
          opened();
          projectKeys.forEach(onKey);
        }
        throw new RecallError("unreachable", "the server ended the stream of changes");
      }
      read().catch(onEnd).finally(opened);
    });
  }
}

/** A directory that cannot be looked at is due, so that its sync says why. */
function isDueNow({ workspace, isDue }: Entry): boolean {
  try {
    return isDue?.(statusOf(workspace).problems) ?? true;
  } catch {
    return true;
  }
}

/** The test for whether a directory calls for another sync after this one. */
function dueAfter(report: Report, workspace: Workspace): Entry["isDue"] {
  /** What no sync has been able to settle. Only a change in it is worth another. */
  const stuckIn = (problems: Problem[]) =>
    JSON.stringify(problems.filter(({ kind }) => ["held", "damaged", "missing", "skipped"].includes(kind)));
  const stuck = stuckIn(statusOf(workspace).problems);
  // Notes in a folder that the server keeps this machine out of stay waiting, however often they are tried.
  const closed = pathsOf(report.problems, "skipped").filter((path) => path.endsWith("/"));
  const canGo = (path: string) => !closed.some((folder) => path.startsWith(folder));
  return (now) =>
    [...pathsOf(now, "waiting"), ...pathsOf(now, "postponed")].some(canGo) || stuckIn(now) !== stuck;
}

/** Wakes one waiter. A ring while nobody waits ends the next wait at once. */
function createAlarm(clock: Clock, signal: AbortSignal) {
  let rung = new AbortController();
  let cancelDelayed = () => {};
  const ring = () => rung.abort();
  signal.addEventListener("abort", ring);
  return {
    ring,
    /** Rings once this has not been called for `ms`. */
    ringWhenQuiet(ms: number) {
      cancelDelayed();
      cancelDelayed = clock.after(ms, ring);
    },
    async wait(ms: number) {
      if (!signal.aborted) await sleep(clock, ms, rung.signal);
      rung = new AbortController();
    },
  };
}

function watchNotes(dir: string, onChange: () => void, onLost: (error: unknown) => void) {
  mkdirSync(dir, { recursive: true });
  const ignored = (path: string) => path !== dir && basename(path).startsWith(".");
  return watchFiles(dir, { ignoreInitial: true, ignorePermissionErrors: true, atomic: false, ignored })
    .on("all", (event, path) =>
      event === "unlinkDir" && path === dir ? onLost(new Reconnect()) : onChange(),
    )
    .on("error", onLost);
}
