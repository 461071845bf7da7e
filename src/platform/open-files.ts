// Windows does not replace a file that any process has open, even one that only reads it, as a virus scanner does.
import { SECOND_MS } from "./clock.js";

const REFUSALS = ["EPERM", "EACCES", "EBUSY"];
const RETRY_MS = 15;

/** Runs a step that replaces or removes a file, again and again while Windows refuses. Then it throws the last refusal. */
export function whenFree<T>(step: () => T, patienceMs = SECOND_MS): T {
  for (let waited = 0; ; waited += RETRY_MS) {
    try {
      return step();
    } catch (error) {
      if (!mayBeOpen(error) || waited >= patienceMs) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_MS);
    }
  }
}

/** Windows gives the same codes for a file that is open and for a lack of permission. */
export function mayBeOpen(error: unknown): boolean {
  return process.platform === "win32" && REFUSALS.includes((error as NodeJS.ErrnoException).code ?? "");
}
