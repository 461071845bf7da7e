/** The only source of time and of waiting, so that tests can drive both. */
export interface Clock {
  /** Milliseconds since 1970. It may jump in either direction. */
  now(): number;
  /** Runs `callback` once after `ms`, unless the returned function is called first. */
  after(ms: number, callback: () => void): () => void;
  uptime?(): Uptime | undefined;
}

/** A count that setting the clock does not change. Two of them compare only within one boot of one machine. */
export interface Uptime {
  boot: string;
  ms: number;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  after(ms, callback) {
    const timer = setTimeout(callback, ms);
    return () => clearTimeout(timer);
  },
};

/** Resolves after `ms`, or as soon as `signal` aborts. It never rejects. */
export function sleep(clock: Clock, ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const finish = () => {
      cancel();
      signal?.removeEventListener("abort", finish);
      resolve();
    };
    const cancel = clock.after(ms, finish);
    signal?.addEventListener("abort", finish);
  });
}

export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

/** The one form that times take on the wire and in the store. Such strings sort as the times do. */
export function isoTime(ms: number): string {
  return new Date(ms).toISOString();
}
