import { mkdirSync } from "node:fs";
import { isCloud, type Machine } from "../../claude/machine.js";
import { readIndex } from "../../claude/memory-index.js";
import { explainPause } from "../../claude/pause.js";
import { findProject, LOCAL_KEY_HINT, moveIn, type Project } from "../../claude/project.js";
import { keepSharedOutOfIndex, memoryOfProject } from "../../claude/project-memory.js";
import type { Memory } from "../../client/memory.js";
import { pendingOf } from "../../client/pending.js";
import { contextFor, newIndexLines } from "./context.js";
import type { exchange } from "./exchange.js";
import { afterSend, atSessionStart, MEMORY_OFF_IN_CLOUD } from "./messages.js";

/** From the start of the process. It leaves time to answer within the 3 s that a session may be kept waiting. */
const DEADLINE_MS = 2500;
/** For a cloud session's last chance. Claude Code is told to wait 30 s. */
const LAST_PUSH_DEADLINE_MS = 20_000;

/** What these print would reach the model and not the person, so the next Stop says it instead. */
export const BACKGROUND_EVENTS = ["PostToolUse", "FileChanged"];

export interface HookCall {
  event: string;
  /** Where the session was started. */
  directory: string;
  machine: Machine;
  /** Loads the SDK, which costs more than all the rest. */
  loadExchange(event: string): Promise<{ exchange: typeof exchange }>;
}

export interface HookAnswer {
  /** For the person. */
  warnings?: string[];
  /** For the model. */
  context?: string;
  /** The directory whose changes Claude Code should report. */
  watch?: string;
}

export async function answerHook(call: HookCall): Promise<HookAnswer> {
  const { event, machine } = call;
  const project = findProject(call.directory, machine);
  const { pause, memoryOn } = project;
  const isNew = memoryOn && (await moveIn(project, machine));
  if (pause?.kind === "ignored") return {};

  const cloud = isCloud(machine.env);
  const isStart = event === "SessionStart";
  // A container can be stopped after any turn, without a SessionEnd.
  const isLastChance = cloud && (event === "Stop" || event === "SessionEnd");
  if (!memoryOn) return isStart && cloud ? { warnings: [MEMORY_OFF_IN_CLOUD] } : {};
  if (pause) return isStart || isLastChance ? { warnings: [explainPause(pause, project)] } : {};

  if (isStart) return startSession(call, project, isNew);
  // Claude Code forgets what it was watching whenever the working directory changes.
  if (event === "CwdChanged") return { watch: project.dir };
  return sendChanges(call, memoryOfProject(project), isLastChance);
}

async function startSession(call: HookCall, project: Project, isNew: boolean): Promise<HookAnswer> {
  const { dir } = project;
  const memory = memoryOfProject(project);
  // Only a directory that exists can be watched.
  mkdirSync(dir, { recursive: true });
  const indexBefore = readIndex(dir);
  const { exchange } = await call.loadExchange(call.event);
  const outcome = await exchange(memory, { deadlineMs: DEADLINE_MS });
  keepSharedOutOfIndex(dir);

  const index = readIndex(dir);
  const hints = isNew && project.keySource === "local" ? [LOCAL_KEY_HINT] : [];
  const warnings = atSessionStart(outcome.report ?? pendingOf(memory), outcome.failure, index);
  const context = contextFor(memory, newIndexLines(indexBefore, index, call.machine.env));
  return { warnings: [...warnings, ...hints], context, watch: dir };
}

/**
 * Sends, and takes nothing. If a hook rewrites the note that the model has just saved, Claude Code lets the model's
 * next write drop the merged text unseen. So the merge stays on the server until the next session starts.
 */
async function sendChanges(call: HookCall, memory: Memory, isLastChance: boolean): Promise<HookAnswer> {
  const before = pendingOf(memory);
  if (before.waiting.length === 0) return { warnings: afterSend({}, before, isLastChance) };

  const { exchange } = await call.loadExchange(call.event);
  const outcome = await exchange(memory, {
    sendOnly: true,
    unattended: BACKGROUND_EVENTS.includes(call.event),
    persistent: isLastChance,
    deadlineMs: isLastChance ? LAST_PUSH_DEADLINE_MS : DEADLINE_MS,
  });
  return { warnings: afterSend(outcome, pendingOf(memory), isLastChance) };
}
