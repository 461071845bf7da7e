import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { SECOND_MS, sleep, systemClock } from "../../platform/clock.js";

/** A holder renews its lock every second. One that is alive may be too busy to, and is given longer. */
const STALE_MS = { holderGone: 2 * SECOND_MS, holderAlive: 15 * SECOND_MS };
const MAX_WAIT_MS = 30 * SECOND_MS;
const RETRY_MS = 25;

/**
 * Runs `work` while no other process holds the lock on `path`, which need not exist. The signal that `work` gets
 * aborts with the caller's, and also if the lock is lost, as it can be while a laptop sleeps.
 */
export async function withLock<T>(
  path: string,
  signal: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const lost = new AbortController();
  const release = await acquire(path, signal, () =>
    lost.abort(new Error("another Recall process took over this work; try again")),
  );
  try {
    writeFileSync(`${path}.pid`, `${process.pid}`, { mode: 0o600 });
    return await work(signal ? AbortSignal.any([signal, lost.signal]) : lost.signal);
  } finally {
    if (!lost.signal.aborted) await release();
  }
}

async function acquire(path: string, signal: AbortSignal | undefined, onCompromised: () => void) {
  // Most hooks take no lock, and should not pay for loading this.
  const { lock } = await import("proper-lockfile");
  for (let waited = 0; waited < MAX_WAIT_MS && !signal?.aborted; waited += RETRY_MS) {
    const stale = isHolderAlive(path) ? STALE_MS.holderAlive : STALE_MS.holderGone;
    try {
      return await lock(path, { realpath: false, stale, update: SECOND_MS, onCompromised });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ELOCKED") throw error;
    }
    await sleep(systemClock, RETRY_MS, signal);
  }
  throw new Error("another Recall process is still at work here; try again in a moment");
}

function isHolderAlive(path: string): boolean {
  try {
    // Signal 0 only asks whether the process exists.
    return process.kill(Number.parseInt(readFileSync(`${path}.pid`, "utf8"), 10), 0);
  } catch {
    return false;
  }
}
