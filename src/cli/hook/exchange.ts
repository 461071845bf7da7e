import { withServer } from "../../client/server.js";
import { serverUrl } from "../../client/settings.js";
import type { Target } from "../../client/state-file.js";
import { syncTarget } from "../../client/sync-target.js";
import { SECOND_MS, sleep, systemClock } from "../../protocol/clock.js";
import { type ErrorReason, RecallError } from "../../sdk/recall-error.js";
import type { SyncReport } from "../../sync/report.js";

/** Short, so that a connection that hangs leaves time for another. */
const PERSISTENT_ATTEMPT_MS = 6 * SECOND_MS;
const RETRY_MS = 500;
/** Long enough for a worker's built-in merge, and not for a model's. */
const MERGE_WAIT_MS = 500;
/** A proxy in front of a restarting server gives a `bad_response`. */
const PASSING: ErrorReason[] = [
  "unreachable",
  "timeout",
  "shutting_down",
  "overloaded",
  "rate_limited",
  "bad_response",
];

interface Options {
  /** Counted from the start of the process. */
  deadlineMs: number;
  sendOnly?: boolean;
  /** Keeps trying until the deadline. */
  persistent?: boolean;
}

export interface Outcome {
  /** One for each target that was synced. */
  reports: (SyncReport & { target: Target })[];
  /** Why the other targets were not. */
  failure?: string;
}

/** The part of a hook that talks to the server. It ends by the deadline, and never throws. */
export async function exchange(
  env: NodeJS.ProcessEnv,
  targets: Target[],
  options: Options,
): Promise<Outcome> {
  const { deadlineMs, sendOnly, persistent } = options;
  const signal = AbortSignal.timeout(Math.max(0, Math.round(deadlineMs - process.uptime() * SECOND_MS)));
  const reports: Outcome["reports"] = [];
  const attempt = () =>
    withServer(
      env,
      async (server) => {
        for (const target of targets.slice(reports.length)) {
          const report = await syncTarget(env, server, target, {
            sendOnly,
            signal,
            mergeWaitMs: MERGE_WAIT_MS,
          });
          reports.push({ ...report, target });
        }
      },
      persistent ? { signal, retries: 0, timeoutMs: PERSISTENT_ATTEMPT_MS } : { signal, retries: 1 },
    );

  for (;;) {
    try {
      await attempt();
      return { reports };
    } catch (error) {
      const isLate = signal.aborted && error instanceof RecallError;
      const failure = isLate ? `${serverUrl(env)} did not answer in time` : (error as Error).message;
      if (!(persistent && error instanceof RecallError && PASSING.includes(error.reason)))
        return { reports, failure };
      await sleep(systemClock, RETRY_MS, signal);
      if (signal.aborted) return { reports, failure };
    }
  }
}
