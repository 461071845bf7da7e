import { MINUTE_MS, SECOND_MS } from "../platform/clock.js";
import type { RecallError } from "./recall-error.js";

/** The wait after that many earlier failures in a row: about a second at first, doubling up to a minute. */
export function backoffMs(failures: number, error?: RecallError): number {
  // Spread out, so that clients do not all return to a restarted server at once.
  const spread = 0.5 + Math.random() / 2;
  const own = Math.round(Math.min(SECOND_MS * 2 ** failures, MINUTE_MS) * spread);
  return Math.max(own, (error?.retryAfterSeconds ?? 0) * SECOND_MS);
}
