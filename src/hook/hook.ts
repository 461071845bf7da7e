import { mkdirSync, readFileSync, writeSync } from "node:fs";
import { firstHints } from "../agents/claude/local-key.js";
import { isCloud, type Machine, thisMachine } from "../agents/claude/machine.js";
import { readIndex, warnOfLongIndex } from "../agents/claude/memory-index.js";
import { likelyObstacle, MAYBE_IN_ACCOUNT } from "../agents/claude/obstacles.js";
import { explainPause } from "../agents/claude/pause.js";
import { mayHaveOlderKeys, type Project, recordCheckout } from "../agents/claude/project.js";
import { findSessionProject, type SessionEvent } from "../agents/claude/session.js";
import type { Survey, surveyServer } from "../agents/claude/survey.js";
import { isSurveyed } from "../agents/claude/surveyed.js";
import { keepSharedOutOfIndex, workspaceOf } from "../agents/claude/workspace.js";
import { explain, ofKind, type Problem, pathsOf } from "../client/problems.js";
import { markTold, statusOf, untold } from "../client/workspace/status.js";
import type { Workspace } from "../client/workspace/workspace.js";
import { SECOND_MS } from "../platform/clock.js";
import { count, printable, someOf } from "../platform/text.js";
import { contextFor, newIndexLines } from "./context.js";
import type { Outcome, trySync } from "./try-sync.js";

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

/** The problems that keep a note's changes on this disk even when the server answers. */
const UNSENT = ["skipped", "damaged", "postponed"] as const;

const MEMORY_OFF_IN_CLOUD =
  "memory is off in this cloud session; run 'recall init --repo' in the repository, and commit the result";

interface HookCall extends SessionEvent {
  machine: Machine;
  /** Loads the SDK, which costs more than all the rest. */
  loadSync(event: string): Promise<{ trySync: typeof trySync; surveyServer: typeof surveyServer }>;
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
    answer = await answerHook({ ...payload, machine: thisMachine(), loadSync });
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

function readPayload(): SessionEvent {
  try {
    const payload = JSON.parse(readFileSync(0, "utf8"));
    const { hook_event_name: event, session_id: sessionId = "", cwd = ".", tool_response: saved } = payload;
    // The payload's directory follows the model's `cd`, and the variable does not.
    const directory = process.env.CLAUDE_PROJECT_DIR || cwd;
    // A subagent may have a memory of its own.
    const savedNote =
      saved?.memdirStamped && !payload.agent_id
        ? (saved.filePath ?? payload.tool_input?.file_path)
        : undefined;
    if (typeof event === "string") return { event, sessionId: String(sessionId), directory, savedNote };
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
  const project = await findSessionProject(call, machine);
  const { pause, memoryOn } = project;
  const isNew = memoryOn && (await recordCheckout(project, machine));
  if (pause?.kind === "ignored" && !pause.doubt) return {};

  const cloud = isCloud(machine.env);
  const isStart = event === "SessionStart";
  // A container can be stopped after any turn, without a SessionEnd.
  const isLastChance = cloud && (event === "Stop" || event === "SessionEnd");
  if (!memoryOn) return isStart && cloud ? { warnings: [MEMORY_OFF_IN_CLOUD] } : {};
  if (pause) return isStart || isLastChance ? { warnings: [explainPause(pause, project)] } : {};
  // Claude Code forgets what it was watching whenever the working directory changes.
  if (event === "CwdChanged") return { watch: project.dir };

  const hints = isNew ? firstHints(project, machine) : [];
  const { workspace, problems, ...answer } = isStart
    ? await startSession(call, project, [...project.faults, ...hints])
    : await sendChanges(call, project, isLastChance);
  if (!ATTENDED_EVENTS.includes(event)) return answer;
  return { ...answer, onTold: () => markTold(workspace, problems, MARK_TOLD_MS) };
}

const deadline = (ms: number) =>
  AbortSignal.timeout(Math.max(0, Math.round(ms - process.uptime() * SECOND_MS)));

/** A hook sends what is waiting, and a session's start brings back what is missing, so neither is news by itself. */
const toTell = (problems: Problem[]) =>
  problems.filter(({ kind }) => kind !== "waiting" && kind !== "missing");

async function startSession(call: HookCall, project: Project, hints: string[]) {
  const { dir } = project;
  // Only a directory that exists can be watched.
  mkdirSync(dir, { recursive: true });
  const indexBefore = readIndex(dir);
  const { workspace, report, failure, survey } = await syncAtStart(call, project);
  keepSharedOutOfIndex(workspace);

  const { problems } = report ?? statusOf(workspace);
  const waiting = pathsOf(problems, "waiting").length;
  const edits = waiting
    ? `${count(waiting, "change")} will go later, or with 'recall sync'`
    : "edits will go later";
  const index = readIndex(dir);
  const warnings = [
    failure && `this session may lack other machines' notes, and ${edits}: ${failure}`,
    failure && likelyObstacle(project),
    ...inBrief(toTell(problems)).filter((line) => line !== failure),
    pathsOf(problems, "refilled").length > 0 ? MAYBE_IN_ACCOUNT : undefined,
    warnOfLongIndex(index),
    ...hints,
    ...((await survey)?.hints ?? []),
  ].filter((line) => line !== undefined);
  const context = contextFor(workspace, newIndexLines(indexBefore, index, call.machine.env));
  return { workspace, warnings, context, watch: dir, problems: toTell(problems) };
}

async function syncAtStart(
  call: HookCall,
  project: Project,
): Promise<Outcome & { workspace: Workspace; survey?: Promise<Survey> }> {
  const signal = deadline(DEADLINE_MS);
  if (isSurveyed(project)) {
    const { confirmQuiet } = await import("../client/workspace/quiet.js");
    const workspace = workspaceOf(project);
    if (await confirmQuiet(workspace, signal)) return { workspace };
  }
  const { trySync, surveyServer } = await call.loadSync(call.event);
  const survey = surveyServer(project, call.machine, { signal });
  // The notes matter more than any hint, so they wait only for a survey that may change them.
  const workspace = workspaceOf(mayHaveOlderKeys(project) ? (await survey).project : project);
  return { workspace, survey, ...(await trySync(workspace, { signal })) };
}

/**
 * Sends, and takes nothing. If a hook rewrites the note that the model has just saved, Claude Code lets the model's
 * next write drop the merged text unseen. So the merge stays on the server until the next session starts.
 */
async function sendChanges(call: HookCall, project: Project, isLastChance: boolean) {
  const workspace = workspaceOf(project);
  let { problems } = statusOf(workspace);
  let failure: string | undefined;
  if (pathsOf(problems, "waiting").length > 0) {
    const { trySync } = await call.loadSync(call.event);
    const signal = deadline(isLastChance ? LAST_PUSH_DEADLINE_MS : DEADLINE_MS);
    const outcome = await trySync(workspace, { signal, sendOnly: true, persistent: isLastChance });
    [{ problems }, failure] = [outcome.report ?? statusOf(workspace), outcome.failure];
  }

  const waiting = failure ? pathsOf(problems, "waiting") : [];
  const lost = isLastChance ? [...waiting, ...UNSENT.flatMap((kind) => pathsOf(problems, kind))] : [];
  const why = failure ?? inBrief(UNSENT.flatMap((kind) => ofKind(problems, kind)))[0];
  // An authkey's end concerns the next session, which is told at its start.
  const news = untold(workspace, toTell(problems)).filter(({ kind }) => kind !== "authkey");
  const warnings = inBrief(news).filter((line) => line !== (lost.length > 0 ? why : failure));
  if (lost.length > 0)
    warnings.unshift(`changes to ${someOf(lost, 20)} will be lost when this cloud session ends: ${why}`);
  else if (waiting.length > 0)
    warnings.unshift(`${count(waiting.length, "change")} will be sent later: ${failure}`);
  const obstacle = waiting.length > 0 && likelyObstacle(project);
  return { workspace, warnings: obstacle ? [...warnings, obstacle] : warnings, problems: toTell(problems) };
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
