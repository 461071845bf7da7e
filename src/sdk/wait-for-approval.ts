import { type Clock, SECOND_MS, sleep, systemClock } from "../platform/clock.js";
import { CODE_TTL_SECONDS, POLL_INTERVAL_SECONDS } from "../protocol/limits.js";
import type { Scope } from "./recall.js";
import { type ErrorReason, RecallError } from "./recall-error.js";
import type { Services } from "./services.js";

/** What RFC 8628 adds to the interval after each `slow_down`. */
const SLOW_DOWN_SECONDS = 5;

const STILL_WAITING: ErrorReason[] = ["authorization_pending", "slow_down"];
/** A code stays valid through these, so polling goes on until it has expired. */
const OUTAGES: ErrorReason[] = ["unreachable", "timeout", "shutting_down", "overloaded", "rate_limited"];

/** Polls an enrollment until the owner approves it. Rejects with `access_denied` or `expired_token` otherwise. */
export async function waitForApproval(
  { enrollment }: { enrollment: Pick<Services["enrollment"], "pollEnrollment"> },
  code: { enrollmentId?: string; interval?: number; expiresIn?: number },
  { signal, clock = systemClock }: { signal?: AbortSignal; clock?: Clock } = {},
): Promise<{ deviceId: string; scope: Scope }> {
  const { enrollmentId, expiresIn = CODE_TTL_SECONDS } = code;
  const expiry = clock.now() + expiresIn * SECOND_MS;
  let interval = code.interval ?? POLL_INTERVAL_SECONDS;
  for (;;) {
    await sleep(clock, interval * SECOND_MS, signal);
    try {
      const approval = await enrollment.pollEnrollment({ enrollmentId }, { signal });
      return { ...approval, scope: approval.scope as Scope };
    } catch (error) {
      if (!(error instanceof RecallError)) throw error;
      const passing = OUTAGES.includes(error.reason) && clock.now() < expiry && !signal?.aborted;
      if (!passing && !STILL_WAITING.includes(error.reason)) throw error;
      if (error.reason === "slow_down") interval += SLOW_DOWN_SECONDS;
    }
  }
}
