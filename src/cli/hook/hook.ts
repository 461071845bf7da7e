import { mkdirSync } from "node:fs";
import { isCloud, type Machine } from "../../claude/machine.js";
import { readIndex } from "../../claude/memory-index.js";
import { explainPause } from "../../claude/pause.js";
import { findProject, LOCAL_KEY_HINT, moveIn, type Project } from "../../claude/project.js";
import { targetsOf } from "../../claude/targets.js";
import { pendingIn } from "../../client/pending.js";
import type { exchange } from "./exchange.js";
import { afterSend, atSessionStart, contextFor, MEMORY_OFF_IN_CLOUD } from "./messages.js";

/** From the start of the process. It leaves time to answer within the 3 s that a session may be kept waiting. */
const DEADLINE_MS = 2500;
/** For a cloud session's last chance. Claude Code is told to wait 30 s. */
const LAST_PUSH_DEADLINE_MS = 20_000;

export interface HookCall {
  event: string;
  /** Where the session was started. */
  directory: string;
  machine: Machine;
  /** Loads the SDK, which costs more than all the rest. */
  loadExchange(): Promise<{ exchange: typeof exchange }>;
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
  return sendChanges(call, project, isLastChance);
}

async function startSession(call: HookCall, project: Project, isNew: boolean): Promise<HookAnswer> {
  // Only a directory that exists can be watched.
  mkdirSync(project.dir, { recursive: true });
  const indexBefore = readIndex(project.dir);
  const { exchange } = await call.loadExchange();
  const outcome = await exchange(project.env, targetsOf(project), { deadlineMs: DEADLINE_MS });

  const index = readIndex(project.dir);
  const hints = isNew && project.keySource === "local" ? [LOCAL_KEY_HINT] : [];
  return {
    warnings: [...atSessionStart(outcome, index), ...hints],
    context: contextFor(indexBefore, index, call.machine.env),
    watch: project.dir,
  };
}

/**
 * Sends, and takes nothing. If a hook rewrites the note that the model has just saved, Claude Code lets the model's
 * next write drop the merged text unseen. So the merge stays on the server until the next session starts.
 */
async function sendChanges(call: HookCall, project: Project, isLastChance: boolean): Promise<HookAnswer> {
  const findPending = () =>
    targetsOf(project).map((target) => ({ target, ...pendingIn(project.env, target) }));
  const before = findPending();
  const due = before.filter(({ waiting }) => waiting.length > 0).map(({ target }) => target);
  if (due.length === 0) return { warnings: afterSend({ reports: [] }, before, isLastChance) };

  const { exchange } = await call.loadExchange();
  const outcome = await exchange(project.env, due, {
    sendOnly: true,
    persistent: isLastChance,
    deadlineMs: isLastChance ? LAST_PUSH_DEADLINE_MS : DEADLINE_MS,
  });
  return { warnings: afterSend(outcome, findPending(), isLastChance) };
}
