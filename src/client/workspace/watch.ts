import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { basename } from "node:path";
import { watch as watchFiles } from "chokidar";
import { type Clock, SECOND_MS, sleep } from "../../platform/clock.js";
import { backoffMs } from "../../sdk/backoff.js";
import { isPassing, RecallError } from "../../sdk/recall-error.js";
import { createExchange } from "../../sync/exchange.js";
import { type Folder, stateFile } from "../home/state-file.js";
import { type Problem, ProblemError, pathsOf } from "../problems.js";
import { type Server, withServer } from "../server.js";
import { statusOf } from "./status.js";
import { asProblem, type Report, stopsOnly, syncWith } from "./sync.js";
import type { Workspace } from "./workspace.js";

/** Lets a save end. It must outlast the 50 ms in which the file watcher drops a file's further events. */
const SETTLE_MS = 60;
/** How often the disk is looked at without an event, and the clock for a jump. */
const TICK_MS = 5 * SECOND_MS;
/** Holds the wait between attempts to about four seconds. */
const MAX_DOUBLINGS = 2;

export interface WatchOptions {
  /** Asked before each sync, since the owner's rules or the checkout may have changed. It throws to pause. */
  open(): Promise<Workspace>;
  clock: Clock;
  signal: AbortSignal;
  onSync(report: Report, workspace: Workspace): Promise<void>;
  /** Both directions are live, at first and after each break. */
  onLive(workspace: Workspace): void;
  onBreak(error: Error): void;
}

/** The connection is not to be trusted any more, though nothing has failed. */
class Reconnect extends Error {}

/** Keeps a directory in sync until `signal` aborts. It throws only what no waiting can mend, such as a revocation. */
export async function watchWorkspace(options: WatchOptions): Promise<void> {
  const { clock, signal } = options;
  let hasBeenLive = false;
  for (let failures = 0; !signal.aborted; ) {
    const onLive = (workspace: Workspace) => {
      [hasBeenLive, failures] = [true, 0];
      options.onLive(workspace);
    };
    try {
      const { env } = await options.open();
      await withServer(env, (server) => follow(server, { ...options, onLive }), { signal, retries: 0 });
    } catch (error) {
      if (signal.aborted || error instanceof Reconnect) continue;
      if (!mayPass(error, hasBeenLive)) throw error;
      options.onBreak(error as Error);
      const refusal = error instanceof RecallError ? error : undefined;
      await sleep(clock, backoffMs(Math.min(failures++, MAX_DOUBLINGS), refusal), signal);
    }
  }
}

function mayPass(error: unknown, hasBeenLive: boolean): boolean {
  // After a restored backup, the next sync sends again what the server lost.
  if (error instanceof ProblemError)
    return error.problem.kind === "fork" && error.problem.fork.kind === "restored";
  // A laptop's clock can be wrong for a moment after it wakes.
  if (error instanceof RecallError) return isPassing(error) || (hasBeenLive && error.reason === "clock_skew");
  return hasBeenLive;
}

/** One connection's worth of watching. Events only wake it: what to do is always read from the disk and the state. */
async function follow(server: Server, options: WatchOptions): Promise<never> {
  const { clock, open, onSync } = options;
  const broken = new AbortController();
  const signal = AbortSignal.any([options.signal, broken.signal]);
  const workspace = await open();
  const { env, folders } = workspace;
  const alarm = createAlarm(clock, signal);
  const heard = new Map<Folder, number>();
  const isBehind = () => [...heard].some(([folder, cursor]) => stateFile(env, folder).load().cursor < cursor);

  /** Returns the test for whether another sync is due. */
  async function sync(): Promise<(now: Problem[]) => boolean> {
    if (JSON.stringify((await open()).folders) !== JSON.stringify(folders)) throw new Reconnect();
    const report = await syncWith(server, workspace, { signal: options.signal });
    await onSync(report, workspace);
    const stuck = stuckIn(statusOf(workspace).problems);
    // Notes in a folder that the server keeps this machine out of stay waiting, however often they are tried.
    const closed = pathsOf(report.problems, "skipped").filter((path) => path.endsWith("/"));
    const canGo = (path: string) => !closed.some((folder) => path.startsWith(folder));
    return (now) => pathsOf(now, "waiting").some(canGo) || stuckIn(now) !== stuck;
  }

  /** Resolves once the folder's stream is open, or has ended. */
  function listen(folder: Folder): Promise<void> {
    const state = stateFile(env, folder).load();
    const exchange = createExchange({ ...server, ...folder, client: server.client.sync, signal }, state);
    return new Promise((opened) => {
      async function read(): Promise<never> {
        for await (const { files, cursor } of exchange.watch(state.cursor)) {
          opened();
          if (files.length === 0) continue;
          heard.set(folder, Number(cursor));
          alarm.ring();
        }
        throw new RecallError("unreachable", "the server ended the stream of changes");
      }
      read()
        .catch((error) => stopsOnly(folder, error) || broken.abort(asProblem(error)))
        .finally(opened);
    });
  }

  const files = watchNotes(
    workspace.dir,
    () => alarm.ringWhenQuiet(SETTLE_MS),
    (error) => broken.abort(error),
  );
  try {
    await once(files, "ready", { signal });
    let isDue = await sync();
    await Promise.all(folders.map(listen));
    signal.throwIfAborted();
    options.onLive(workspace);

    for (;;) {
      const before = clock.now();
      await alarm.wait(TICK_MS);
      signal.throwIfAborted();
      // The machine slept, and its sockets may be dead without knowing it.
      if (Math.abs(clock.now() - before) > 2 * TICK_MS) throw new Reconnect();
      if (isBehind() || isDue(statusOf(workspace).problems)) isDue = await sync();
    }
  } finally {
    broken.abort();
    await files.close();
  }
}

/** What no sync has been able to settle. Only a change in it is worth another. */
function stuckIn(problems: Problem[]): string {
  return JSON.stringify(problems.filter(({ kind }) => ["held", "missing", "skipped"].includes(kind)));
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
