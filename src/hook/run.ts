import { readFileSync, writeSync } from "node:fs";
import { thisMachine } from "../agents/claude/machine.js";
import { printable } from "../platform/text.js";
import { answerHook, BACKGROUND_EVENTS, type HookAnswer, type HookCall } from "./hook.js";

/** Answers the Claude Code event on standard input, and ends the process. Nothing that goes wrong fails the hook. */
export async function runHook(loadSync: HookCall["loadSync"]): Promise<never> {
  // The Claude Code that a merge worker starts must not sync, or a merge could set off another.
  if (process.env.RECALL_IN_WORKER === "1") process.exit(0);

  let event = "";
  let answer: HookAnswer;
  try {
    const payload = readPayload();
    event = payload.event;
    // The payload's directory follows the model's `cd`, and the variable does not.
    const directory = process.env.CLAUDE_PROJECT_DIR || payload.cwd;
    answer = await answerHook({ event, directory, machine: thisMachine(), loadSync });
  } catch (error) {
    answer = { warnings: [`nothing was synced: ${(error as Error).message}`] };
  }
  try {
    if (!BACKGROUND_EVENTS.includes(event)) print(event, answer);
    await answer.onTold?.();
  } finally {
    // Whatever failed just now, the worst that follows is that a problem is told twice.
    exit();
  }
}

function readPayload(): { event: string; cwd: string } {
  try {
    const { hook_event_name: event, cwd = "." } = JSON.parse(readFileSync(0, "utf8"));
    if (typeof event === "string") return { event, cwd };
  } catch {
    // The remedy is the same whatever was wrong with it.
  }
  throw new Error(
    "a hook expects Claude Code's event as JSON on standard input; 'recall sync' syncs by hand",
  );
}

function print(hookEventName: string, { warnings = [], context, watch }: HookAnswer): void {
  const systemMessage = warnings.length > 0 ? printable(`Recall: ${warnings.join(". Also, ")}`) : undefined;
  const hookSpecificOutput = watch && { hookEventName, additionalContext: context, watchPaths: [watch] };
  if (systemMessage || hookSpecificOutput)
    writeSync(1, `${JSON.stringify({ systemMessage, hookSpecificOutput })}\n`);
  // By then there is no session left to show it in, but the debug log keeps this.
  if (systemMessage && hookEventName === "SessionEnd") writeSync(2, `${systemMessage}\n`);
}

function exit(): never {
  // Node waits at exit for a name lookup, which on a dead network takes far longer than a hook may.
  if (process.getActiveResourcesInfo().includes("GetAddrInfoReqWrap")) process.kill(process.pid, "SIGKILL");
  process.exit(0);
}
