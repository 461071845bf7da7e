import type { Memory } from "../../client/memory.js";
import { withServer } from "../../client/server.js";
import { serverUrl } from "../../client/settings.js";
import { syncMemory } from "../../client/sync-memory.js";
import { SECOND_MS, sleep, systemClock } from "../../platform/clock.js";
import { isPassing, RecallError } from "../../sdk/recall-error.js";
import type { SyncReport } from "../../sync/report.js";
import type { SyncChoices } from "../../sync/run.js";

/** Short, so that a connection that hangs leaves time for another. */
const PERSISTENT_ATTEMPT_MS = 6 * SECOND_MS;
const RETRY_MS = 500;
/** Long enough for a worker's built-in merge, and not for a model's. */
const MERGE_WAIT_MS = 500;

interface Options extends Pick<SyncChoices, "sendOnly" | "unattended"> {
  /** Counted from the start of the process. */
  deadlineMs: number;
  /** Keeps trying until the deadline. */
  persistent?: boolean;
}

export interface Outcome {
  report?: SyncReport;
  /** Why there is no report. */
  failure?: string;
}

/** The part of a hook that talks to the server. It ends by the deadline, and never throws. */
export async function exchange(memory: Memory, options: Options): Promise<Outcome> {
  const { deadlineMs, persistent, ...choices } = options;
  const signal = AbortSignal.timeout(Math.max(0, Math.round(deadlineMs - process.uptime() * SECOND_MS)));
  const attempt = () =>
    withServer(
      memory.env,
      (server) => syncMemory(server, memory, { ...choices, signal, mergeWaitMs: MERGE_WAIT_MS }),
      persistent ? { signal, retries: 0, timeoutMs: PERSISTENT_ATTEMPT_MS } : { signal, retries: 1 },
    );

  for (;;) {
    try {
      return { report: await attempt() };
    } catch (error) {
      const isLate = signal.aborted && error instanceof RecallError;
      const failure = isLate ? `${serverUrl(memory.env)} did not answer in time` : (error as Error).message;
      if (!(persistent && isPassing(error))) return { failure };
      await sleep(systemClock, RETRY_MS, signal);
      if (signal.aborted) return { failure };
    }
  }
}
