import { writeSync } from "node:fs";
import { firstHints } from "../agents/claude/local-key.js";
import { isCloud, thisMachine } from "../agents/claude/machine.js";
import { explainPause } from "../agents/claude/pause.js";
import { findProject, recordCheckout } from "../agents/claude/project.js";
import { findSessionProject } from "../agents/claude/session.js";
import { workspaceOf } from "../agents/claude/workspace.js";
import { SECOND_MS, systemClock } from "../platform/clock.js";
import { printable } from "../platform/text.js";
import { type HookAnswer, type HookCall, readEvent } from "./event.js";
import { answerPrompt } from "./prompt.js";
import { isLastChanceOf, sendChanges } from "./send.js";
import { startSession } from "./start.js";
import { trackClaims } from "./tools.js";

/** What these print would reach the model and not the person, or be said at every tool, so they print nothing. */
const SILENT_EVENTS = ["PreToolUse", "PostToolUse", "FileChanged"];

const MEMORY_OFF_IN_CLOUD =
  "memory is off in this cloud session; run 'recall init --repo' in the repository, and commit the result";

/** Answers an agent's event on standard input, and ends the process. Nothing that goes wrong fails the hook. */
export async function runHook(loadSync: HookCall["loadSync"]): Promise<never> {
  // The Claude Code that a merge worker starts must not sync, or a merge could set off another.
  if (process.env.RECALL_IN_WORKER === "1") process.exit(0);

  let event = "";
  let answer: HookAnswer;
  try {
    const payload = readEvent();
    event = payload.event;
    answer = await answerHook({ ...payload, machine: thisMachine(), clock: systemClock, deadline, loadSync });
  } catch (error) {
    // A session's start and the end of its turn say it, and every prompt need not.
    answer =
      event === "UserPromptSubmit" ? {} : { warnings: [`nothing was synced: ${(error as Error).message}`] };
  }
  try {
    if (!SILENT_EVENTS.includes(event)) print(event, answer);
    await answer.onTold?.();
  } finally {
    // Whatever failed just now, the worst that follows is that a problem is told twice.
    exit();
  }
}

const deadline = (ms: number) =>
  AbortSignal.timeout(Math.max(0, Math.round(ms - process.uptime() * SECOND_MS)));

function print(hookEventName: string, { warnings = [], context, watch }: HookAnswer): void {
  const systemMessage = warnings.length > 0 ? printable(`Recall: ${warnings.join(". Also, ")}`) : undefined;
  const hookSpecificOutput = (context || watch) && {
    hookEventName,
    additionalContext: context,
    watchPaths: watch && [watch],
  };
  if (systemMessage || hookSpecificOutput)
    writeSync(1, `${JSON.stringify({ systemMessage, hookSpecificOutput })}\n`);
  // By then there is no session left to show it in, but the debug log keeps this.
  if (systemMessage && hookEventName === "SessionEnd") writeSync(2, `${systemMessage}\n`);
}

function exit(): never {
  // Node waits at exit for a name lookup, which on a dead network takes far longer than a hook may.
  // On Windows a kill counts as a failure, and the answer would be dropped.
  const isLookingUp = process.getActiveResourcesInfo().includes("GetAddrInfoReqWrap");
  if (isLookingUp && process.platform !== "win32") process.kill(process.pid, "SIGKILL");
  process.exit(0);
}

export async function answerHook(call: HookCall): Promise<HookAnswer> {
  const { caller, event, machine } = call;
  const isStart = event === "SessionStart";
  if (caller === "cursor" || (caller !== "claude" && !isStart)) return {};
  // Every command starts the hook, so one that names no note must cost as little as can be.
  if (call.tool?.command?.includes(".md") === false) return {};
  // Claude Code's options and its switch for memory say nothing about another agent.
  const project =
    caller === "claude"
      ? await findSessionProject(call, machine)
      : { ...findProject(call.directory, machine), memoryOn: true };
  const { pause, memoryOn } = project;
  const isNew = memoryOn && (await recordCheckout(project, machine));
  if (pause?.kind === "ignored" && !pause.doubt) return {};

  if (!memoryOn) return isStart && isCloud(machine.env) ? { warnings: [MEMORY_OFF_IN_CLOUD] } : {};
  if (pause) return isStart || isLastChanceOf(call) ? { warnings: [explainPause(pause, project)] } : {};
  // Claude Code forgets what it was watching whenever the working directory changes.
  if (event === "CwdChanged") return { watch: project.dir };
  if (isStart)
    return startSession(call, project, [...project.faults, ...(isNew ? firstHints(project, machine) : [])]);

  const workspace = workspaceOf(project);
  // An edit that cannot be saved under its session, as on a full disk, must still be sent.
  await trackClaims(call, workspace).catch(() => {});
  if (event === "PreToolUse") return {};
  return event === "UserPromptSubmit" ? answerPrompt(call, workspace) : sendChanges(call, project, workspace);
}
