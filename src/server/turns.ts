import { setImmediate as nextTurn } from "node:timers/promises";

/** How long those who take turns may keep the event loop before other work gets it. */
const SLICE_MS = 25;

/**
 * Returns a function that resolves for one caller at a time. Reads that arrive together, and streams that a commit
 * wakes together, thus each hand over their answer before the next builds one, instead of all holding one at once.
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
