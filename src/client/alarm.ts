import { type Clock, sleep } from "../platform/clock.js";

/** Wakes one waiter. A ring while nobody waits ends the next wait at once. */
export function createAlarm(clock: Clock, signal: AbortSignal) {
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
