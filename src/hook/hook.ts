import { mkdirSync, readFileSync, writeSync } from "node:fs";
import { isCloud, type Machine, thisMachine } from "../agents/claude/machine.js";
import { readIndex, warnOfLongIndex } from "../agents/claude/memory-index.js";
import { explainPause } from "../agents/claude/pause.js";
import { findProject, LOCAL_KEY_HINT, recordCheckout } from "../agents/claude/project.js";
import { keepSharedOutOfIndex, workspaceOf } from "../agents/claude/workspace.js";
import { explain, ofKind, type Problem, pathsOf } from "../client/problems.js";
import { markTold, statusOf, untold } from "../client/workspace/status.js";
import type { Workspace } from "../client/workspace/workspace.js";
import { SECOND_MS } from "../platform/clock.js";
import { count, printable, someOf } from "../platform/text.js";
import { contextFor, newIndexLines } from "./context.js";
import type { trySync } from "./try-sync.js";

/** From the start of the process. It leaves time to answer within the 3 s that a session may be kept waiting. */
const DEADLINE_MS = 2500;
/** For a cloud session's last chance. Claude Code is told to wait 30 s. */
const LAST_PUSH_DEADLINE_MS = 20_000;
/** For a lock, once the answer has been given. */
const MARK_TOLD_MS = 250;
/** The skipped notes and the clashes that one line explains. The others are only named. */
const MAX_EXPLAINED = 3;

/** What these print would reach the model and not the person, so they print nothing. */
const BACKGROUND_EVENTS = ["PostToolUse", "FileChanged"];
/** Only after these does the person see a hook's message. */
const ATTENDED_EVENTS = ["SessionStart", "Stop"];

const MEMORY_OFF_IN_CLOUD =
  "memory is off in this cloud session; run 'recall init --repo' in the repository, and commit the result";

interface HookCall {
  event: string;
  /** Where the session was started. */
  directory: string;
  machine: Machine;
  /** Loads the SDK, which costs more than all the rest. */
  loadSync(event: string): Promise<{ trySync: typeof trySync }>;
}

interface HookAnswer {
  /** For the person. */
  warnings?: string[];
  /** For the model. */
  context?: string;
  /** The directory whose changes Claude Code should report. */
  watch?: string;
  /** To be called once the warnings have been printed. */
  onTold?(): Promise<void>;
}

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

async function answerHook(call: HookCall): Promise<HookAnswer> {
  const { event, machine } = call;
  const project = findProject(call.directory, machine);
  const { pause, memoryOn } = project;
  const isNew = memoryOn && (await recordCheckout(project, machine));
  if (pause?.kind === "ignored") return {};

  const cloud = isCloud(machine.env);
  const isStart = event === "SessionStart";
  // A container can be stopped after any turn, without a SessionEnd.
  const isLastChance = cloud && (event === "Stop" || event === "SessionEnd");
  if (!memoryOn) return isStart && cloud ? { warnings: [MEMORY_OFF_IN_CLOUD] } : {};
  if (pause) return isStart || isLastChance ? { warnings: [explainPause(pause, project)] } : {};
  // Claude Code forgets what it was watching whenever the working directory changes.
  if (event === "CwdChanged") return { watch: project.dir };

  const workspace = workspaceOf(project);
  const { problems, ...answer } = isStart
    ? await startSession(call, workspace, isNew && project.keySource === "local" ? [LOCAL_KEY_HINT] : [])
    : await sendChanges(call, workspace, isLastChance);
  if (!ATTENDED_EVENTS.includes(event)) return answer;
  return { ...answer, onTold: () => markTold(workspace, problems, MARK_TOLD_MS) };
}

const deadline = (ms: number) =>
  AbortSignal.timeout(Math.max(0, Math.round(ms - process.uptime() * SECOND_MS)));

/** A hook sends what is waiting, and a session's start brings back what is missing, so neither is news by itself. */
const toTell = (problems: Problem[]) =>
  problems.filter(({ kind }) => kind !== "waiting" && kind !== "missing");

async function startSession(call: HookCall, workspace: Workspace, hints: string[]) {
  const { dir } = workspace;
  // Only a directory that exists can be watched.
  mkdirSync(dir, { recursive: true });
  const indexBefore = readIndex(dir);
  const { trySync } = await call.loadSync(call.event);
  const { report, failure } = await trySync(workspace, { signal: deadline(DEADLINE_MS) });
  keepSharedOutOfIndex(workspace);

  const { problems } = report ?? statusOf(workspace);
  const waiting = pathsOf(problems, "waiting").length;
  const edits = waiting
    ? `${count(waiting, "change")} will go later, or with 'recall sync'`
    : "edits will go later";
  const index = readIndex(dir);
  const warnings = [
    failure && `this session may lack other machines' notes, and ${edits}: ${failure}`,
    ...inBrief(toTell(problems)).filter((line) => line !== failure),
    warnOfLongIndex(index),
    ...hints,
  ].filter((line) => line !== undefined);
  const context = contextFor(workspace, newIndexLines(indexBefore, index, call.machine.env));
  return { warnings, context, watch: dir, problems: toTell(problems) };
}

/**
 * Sends, and takes nothing. If a hook rewrites the note that the model has just saved, Claude Code lets the model's
 * next write drop the merged text unseen. So the merge stays on the server until the next session starts.
 */
async function sendChanges(call: HookCall, workspace: Workspace, isLastChance: boolean) {
  let { problems } = statusOf(workspace);
  let failure: string | undefined;
  if (pathsOf(problems, "waiting").length > 0) {
    const { trySync } = await call.loadSync(call.event);
    const signal = deadline(isLastChance ? LAST_PUSH_DEADLINE_MS : DEADLINE_MS);
    const outcome = await trySync(workspace, { signal, sendOnly: true, persistent: isLastChance });
    [{ problems }, failure] = [outcome.report ?? statusOf(workspace), outcome.failure];
  }

  const waiting = failure ? pathsOf(problems, "waiting") : [];
  const lost = isLastChance ? [...waiting, ...pathsOf(problems, "skipped")] : [];
  const why = failure ?? inBrief(ofKind(problems, "skipped"))[0];
  // An authkey's end concerns the next session, which is told at its start.
  const news = untold(workspace, toTell(problems)).filter(({ kind }) => kind !== "authkey");
  const warnings = inBrief(news).filter((line) => line !== (lost.length > 0 ? why : failure));
  if (lost.length > 0)
    warnings.unshift(`changes to ${someOf(lost, 20)} will be lost when this cloud session ends: ${why}`);
  else if (waiting.length > 0)
    warnings.unshift(`${count(waiting.length, "change")} will be sent later: ${failure}`);
  return { warnings, problems: toTell(problems) };
}

/** A hook has one line. What it leaves unexplained is only of the kinds that `recall status` goes on showing. */
function inBrief(problems: Problem[]): string[] {
  const others = (["skipped", "clash"] as const).flatMap((kind) =>
    ofKind(problems, kind).slice(MAX_EXPLAINED),
  );
  const isLeftOut = new Set<Problem>(others);
  const lines = problems.filter((problem) => !isLeftOut.has(problem)).map((problem) => explain(problem));
  const paths = others.map(({ path }) => path);
  return paths.length > 0 ? [...lines, `${someOf(paths)} need you too; 'recall status' says why`] : lines;
}
