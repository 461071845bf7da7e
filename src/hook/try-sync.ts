import { serverUrl } from "../client/home/settings.js";
import { ProblemError } from "../client/problems.js";
import { type Report, syncWorkspace } from "../client/workspace/sync.js";
import type { Workspace } from "../client/workspace/workspace.js";
import { SECOND_MS, sleep, systemClock } from "../platform/clock.js";
import { hasReason, isPassing, RecallError } from "../sdk/recall-error.js";

export { surveyServer } from "../agents/claude/survey.js";
export { findWriters } from "../client/workspace/writers.js";

/** Short, so that a connection that hangs leaves time for another. */
const PERSISTENT_ATTEMPT_MS = 6 * SECOND_MS;
const RETRY_MS = 500;

interface Options {
  /** Aborts at the hook's deadline. */
  signal: AbortSignal;
  sendOnly?: boolean;
  /** Keeps trying until the deadline. */
  persistent?: boolean;
  onServerVersion?(version: string): void;
}

export interface Outcome {
  report?: Report;
  /** Why there is no report. */
  failure?: string;
  /** No later sync will work either. */
  isFinal?: boolean;
}

/** The part of a hook that talks to the server. It ends by the deadline, and never throws. */
export async function trySync(workspace: Workspace, options: Options): Promise<Outcome> {
  const { persistent, onServerVersion, ...choices } = options;
  const { signal } = choices;
  const patience = persistent ? { retries: 0, timeoutMs: PERSISTENT_ATTEMPT_MS } : { retries: 1 };
  for (;;) {
    try {
      // An edit that no tool has claimed was made by hand, whatever RECALL_SESSION says.
      return {
        report: await syncWorkspace(workspace, { ...choices, session: "" }, { ...patience, onServerVersion }),
      };
    } catch (error) {
      const isLate = signal.aborted && error instanceof RecallError;
      const failure = isLate
        ? `${serverUrl(workspace.env)} did not answer in time`
        : (error as Error).message;
      const isSlow = error instanceof ProblemError && error.problem.kind === "slow";
      if (!(persistent && (isSlow || isPassing(error))))
        return { failure, isFinal: hasReason(error, "person_removed") };
      await sleep(systemClock, RETRY_MS, signal);
      if (signal.aborted) return { failure };
    }
  }
}
