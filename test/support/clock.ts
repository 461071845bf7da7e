/** A clock that moves only when told to. It starts at the real time, so that real clients' signatures are fresh. */
export function createTestClock(start = Date.now()) {
  let now = start;
  const timers = new Set();
  return {
    now: () => now,
    after(ms, callback) {
      const timer = { due: now + ms, callback };
      timers.add(timer);
      return () => void timers.delete(timer);
    },
    /** Jumps ahead, or back, and fires the timers that are then due. */
    advance(ms) {
      now += ms;
      for (const timer of [...timers].sort((a, b) => a.due - b.due)) {
        if (timer.due <= now && timers.delete(timer)) timer.callback();
      }
    },
  };
}
