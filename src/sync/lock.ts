import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { lock } from "proper-lockfile";
import { SECOND_MS, sleep, systemClock } from "../protocol/clock.js";

/** A holder renews its lock every second or so, and one that was killed is passed over after this long. */
const STALE_MS = 5 * SECOND_MS;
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
    return await work(signal ? AbortSignal.any([signal, lost.signal]) : lost.signal);
  } finally {
    if (!lost.signal.aborted) await release();
  }
}

async function acquire(path: string, signal: AbortSignal | undefined, onCompromised: () => void) {
  for (let waited = 0; waited < MAX_WAIT_MS && !signal?.aborted; waited += RETRY_MS) {
    try {
      return await lock(path, { realpath: false, stale: STALE_MS, update: SECOND_MS, onCompromised });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ELOCKED") throw error;
    }
    await sleep(systemClock, RETRY_MS, signal);
  }
  throw new Error("another Recall process is still at work here; try again in a moment");
}
