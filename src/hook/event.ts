import { readFileSync } from "node:fs";
import type { Machine } from "../agents/claude/machine.js";
import type { SessionEvent } from "../agents/claude/session.js";
import type { Clock } from "../platform/clock.js";
import { isSessionId } from "../protocol/names.js";
import { callerOf } from "./other-agents.js";
import type * as Sync from "./try-sync.js";

/** What an agent has told the hook. */
export interface HookEvent extends SessionEvent {
  caller: ReturnType<typeof callerOf>;
  /** Before and after a tool. It has a `file` if it writes one, and a `command` if it runs one. */
  tool?: { id: string; cwd: string; file?: string; command?: string };
}

export interface HookCall extends HookEvent {
  machine: Machine;
  clock: Clock;
  /** Aborts that long after the process started. */
  deadline(ms: number): AbortSignal;
  /** Loads the SDK, which costs more than all the rest. */
  loadSync(event: string): Promise<typeof Sync>;
}

export interface HookAnswer {
  /** For the person. */
  warnings?: string[];
  /** For the model. */
  context?: string;
  /** The directory whose changes Claude Code should report. */
  watch?: string;
  /** To be called once the answer has been printed. */
  onTold?(): Promise<void>;
}

const textOrNone = (value: unknown) => (typeof value === "string" ? value : undefined);

export function readEvent(): HookEvent {
  try {
    const payload = JSON.parse(readFileSync(0, "utf8"));
    const { hook_event_name: event, session_id: id = "", cwd = ".", tool_input: input } = payload;
    const caller = callerOf(payload);
    // The payload's directory follows the model's `cd`, and the variable does not.
    const directory = (caller === "claude" && process.env.CLAUDE_PROJECT_DIR) || cwd;
    const file = textOrNone(payload.tool_response?.filePath ?? input?.file_path);
    // A subagent may have a memory of its own.
    const savedNote = payload.tool_response?.memdirStamped && !payload.agent_id ? file : undefined;
    const tool = input && { id: `${payload.tool_use_id}`, cwd, file, command: textOrNone(input.command) };
    // The server would refuse every edit that named such a session.
    const sessionId = isSessionId(`${id}`) ? `${id}` : "";
    if (typeof event === "string" || caller === "cursor")
      return { caller, event, sessionId, directory, savedNote, tool };
  } catch {
    // The remedy is the same whatever was wrong with it.
  }
  throw new Error("a hook expects an agent's event as JSON on standard input; 'recall sync' syncs by hand");
}
