import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { basename } from "node:path";
import { watch as watchFiles } from "chokidar";
import { type Clock, SECOND_MS, sleep } from "../platform/clock.js";
import { backoffMs } from "../sdk/backoff.js";
import { isPassing, RecallError } from "../sdk/recall-error.js";
import type { Pending } from "../sync/pending.js";
import type { SyncReport } from "../sync/report.js";
import { ForkError } from "../sync/witness.js";
import { createAlarm } from "./alarm.js";
import { type Memory, targetsOf } from "./memory.js";
import { pendingOf } from "./pending.js";
import { type Server, withServer } from "./server.js";
import { stateFile, type Target } from "./state-file.js";
import { syncMemory } from "./sync-memory.js";
import { openStream } from "./watch-stream.js";

/** Lets a save end. It must outlast the 50 ms in which the file watcher drops a file's further events. */
const SETTLE_MS = 60;
/** How often the disk is looked at without an event, and the clock for a jump. */
const TICK_MS = 5 * SECOND_MS;
/** Holds the wait between attempts to about four seconds. */
const MAX_DOUBLINGS = 2;

export interface WatchOptions {
  /** Asked before each sync, since the owner's rules or the checkout may have changed. It throws to pause. */
  findMemory(): Promise<Memory>;
  clock: Clock;
  signal: AbortSignal;
  onSync(report: SyncReport, memory: Memory): void;
  /** Both directions are live, at first and after each break. */
  onLive(memory: Memory): void;
  onBreak(error: Error): void;
}

/** The connection is not to be trusted any more, though nothing has failed. */
class StartOver extends Error {}

/** Keeps a directory in sync until `signal` aborts. It throws only what no waiting can mend, such as a revocation. */
export async function watchMemory(options: WatchOptions): Promise<void> {
  const { clock, signal } = options;
  let hasBeenLive = false;
  for (let failures = 0; !signal.aborted; ) {
    const onLive = (memory: Memory) => {
      [hasBeenLive, failures] = [true, 0];
      options.onLive(memory);
    };
    try {
      const { env } = await options.findMemory();
      await withServer(env, (server) => follow(server, { ...options, onLive }), { signal, retries: 0 });
    } catch (error) {
      if (signal.aborted || error instanceof StartOver) continue;
      if (!mayPass(error, hasBeenLive)) throw error;
      options.onBreak(error as Error);
      const refusal = error instanceof RecallError ? error : undefined;
      await sleep(clock, backoffMs(Math.min(failures++, MAX_DOUBLINGS), refusal), signal);
    }
  }
}

function mayPass(error: unknown, hasBeenLive: boolean): boolean {
  // The next sync heals after a restored backup.
  if (error instanceof ForkError) return error.fork.kind === "restored";
  // A laptop's clock can be wrong for a moment after it wakes.
  if (error instanceof RecallError) return isPassing(error) || (hasBeenLive && error.reason === "clock_skew");
  return hasBeenLive;
}

/** One connection's worth of watching. Events only wake it: what to do is always read from the disk and the state. */
async function follow(server: Server, options: WatchOptions): Promise<never> {
  const { clock, findMemory, onSync } = options;
  const broken = new AbortController();
  const signal = AbortSignal.any([options.signal, broken.signal]);
  const memory = await findMemory();
  const { env } = memory;
  const alarm = createAlarm(clock, signal);
  const heard = new Map<Target, number>();
  const isBehind = () => [...heard].some(([target, cursor]) => stateFile(env, target).load().cursor < cursor);

  /** Returns the test for whether another sync is due. */
  async function sync(): Promise<(now: Pending) => boolean> {
    if (JSON.stringify(targetsOf(await findMemory())) !== JSON.stringify(targetsOf(memory)))
      throw new StartOver();
    const report = await syncMemory(server, memory, { signal: options.signal });
    onSync(report, memory);
    const stuck = stuckIn(pendingOf(memory));
    const canGo = (path: string) =>
      !report.skipped.some((folder) => folder.path.endsWith("/") && path.startsWith(folder.path));
    // A merge that ends without changing the file is on no stream.
    return (now) => now.waiting.some(canGo) || now.merging.length > 0 || stuckIn(now) !== stuck;
  }

  const files = watchNotes(
    memory.project.dir,
    () => alarm.ringWhenQuiet(SETTLE_MS),
    (error) => broken.abort(error),
  );
  try {
    await once(files, "ready", { signal });
    let isDue = await sync();
    const streams = targetsOf(memory).map((target) =>
      openStream(server, env, target, signal, {
        onCursor(cursor) {
          heard.set(target, cursor);
          alarm.ring();
        },
        onEnd: (error) => broken.abort(error),
      }),
    );
    await Promise.all(streams);
    signal.throwIfAborted();
    options.onLive(memory);

    for (;;) {
      const before = clock.now();
      await alarm.wait(TICK_MS);
      signal.throwIfAborted();
      // The machine slept, and its sockets may be dead without knowing it.
      if (Math.abs(clock.now() - before) > 2 * TICK_MS) throw new StartOver();
      if (isBehind() || isDue(pendingOf(memory))) isDue = await sync();
    }
  } finally {
    broken.abort();
    await files.close();
  }
}

/** What no sync has been able to settle. Only a change in it is worth another. */
function stuckIn({ held, missing, skipped }: Pending): string {
  return JSON.stringify([held, missing, skipped]);
}

function watchNotes(dir: string, onChange: () => void, onLost: (error: unknown) => void) {
  mkdirSync(dir, { recursive: true });
  const ignored = (path: string) => path !== dir && basename(path).startsWith(".");
  return watchFiles(dir, { ignoreInitial: true, ignorePermissionErrors: true, atomic: false, ignored })
    .on("all", (event, path) =>
      event === "unlinkDir" && path === dir ? onLost(new StartOver()) : onChange(),
    )
    .on("error", onLost);
}
