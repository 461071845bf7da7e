import { setImmediate as nextTurn } from "node:timers/promises";

/** How long streams may keep the event loop before other requests get it. */
const SLICE_MS = 25;

/**
 * Returns a function that resolves for one caller at a time. Streams that a commit wakes together thus each build and
 * hand over their message before the next one starts, instead of all holding one in memory at once.
 */
export function createTurns(): () => Promise<void> {
  let sliceEnd: number | undefined;

  return async () => {
    do {
      await nextTurn();
      if (sliceEnd === undefined) {
        sliceEnd = performance.now() + SLICE_MS;
        setImmediate(() => {
          sliceEnd = undefined;
        });
      }
    } while (performance.now() > sliceEnd);
  };
}
