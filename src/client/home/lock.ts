import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { SECOND_MS, sleep, systemClock } from "../../platform/clock.js";
import { readText } from "../../platform/files.js";
import { cannotWrite, withPath } from "./saved-file.js";

/** A holder renews its lock every second. One that is alive may be too busy to, and is given longer. */
const STALE_MS = { holderGone: 2 * SECOND_MS, holderAlive: 15 * SECOND_MS };
const MAX_WAIT_MS = 30 * SECOND_MS;
const RETRY_MS = 25;
/** No process can start and take a lock over this soon, so a thousand quick writes need not each read the holder. */
const RECHECK_MS = 10;

/**
 * Runs `work` while no other process holds the lock on `path`, which need not exist. The lock can be lost, as it is
 * while a laptop sleeps or the process is stopped. The signal that `work` gets then aborts, as it does with the
 * caller's, but only once a timer has noticed. So `work` calls `requireLock` before each write, which throws at once.
 */
export async function withLock<T>(
  path: string,
  signal: AbortSignal | undefined,
  work: (signal: AbortSignal, requireLock: () => void) => Promise<T>,
): Promise<T> {
  withPath(path, () => mkdirSync(dirname(path), { recursive: true, mode: 0o700 }));
  const lost = new AbortController();
  const lose = () => lost.abort(new Error("another Recall process took over this work; try again"));
  const release = await acquire(path, signal, lose);
  // The random part tells apart two containers whose processes have the same id.
  const holder = `${process.pid} ${Math.random()}`;
  let isOurs = () => true;
  try {
    withPath(path, () => writeFileSync(`${path}.pid`, holder, { mode: 0o600 }));
    isOurs = () => !lost.signal.aborted && readHolder(path) === holder;
    let checkedAt = Date.now();
    return await work(signal ? AbortSignal.any([signal, lost.signal]) : lost.signal, () => {
      if (Math.abs(Date.now() - checkedAt) > RECHECK_MS) {
        checkedAt = Date.now();
        if (!isOurs()) lose();
      }
      lost.signal.throwIfAborted();
    });
  } finally {
    if (isOurs()) await release();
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
      if ((error as NodeJS.ErrnoException).code !== "ELOCKED") throw cannotWrite(path, error);
    }
    await sleep(systemClock, RETRY_MS, signal);
  }
  throw new Error("another Recall process is still at work here; try again in a moment");
}

const readHolder = (path: string) => readText(`${path}.pid`);

function isHolderAlive(path: string): boolean {
  try {
    // Signal 0 only asks whether the process exists.
    return process.kill(Number.parseInt(readHolder(path) ?? "", 10), 0);
  } catch {
    return false;
  }
}
