// While a session runs, its edits go to the server as soon as a hook sees them.
import { isCloud } from "../agents/claude/machine.js";
import { likelyObstacle } from "../agents/claude/obstacles.js";
import type { Project } from "../agents/claude/project.js";
import { editFiles, MAX_SAVED_EDITS } from "../client/home/edit-files.js";
import { ofKind, pathsOf } from "../client/problems.js";
import { statusOf, untold } from "../client/workspace/status.js";
import type { Workspace } from "../client/workspace/workspace.js";
import { sleep } from "../platform/clock.js";
import { count, someOf } from "../platform/text.js";
import type { HookAnswer, HookCall } from "./event.js";
import { inBrief, markAsTold, toTell } from "./warnings.js";

/** From the start of the process. It leaves time to answer within the 3 s that a session may be kept waiting. */
const DEADLINE_MS = 2500;
/** For a cloud session's last chance. Claude Code is told to wait 30 s. */
const LAST_PUSH_DEADLINE_MS = 20_000;
/** `FileChanged` cannot tell whose an edit is. Nobody waits for it, so it lets the writer's own hook go first. */
const WRITER_FIRST_MS = 1000;

/** The problems that keep a note's changes on this disk even when the server answers. */
const UNSENT = ["skipped", "damaged", "postponed"] as const;

/** A container can be stopped after any turn, without a SessionEnd. */
export const isLastChanceOf = ({ event, machine }: HookCall) =>
  isCloud(machine.env) && (event === "Stop" || event === "SessionEnd");

/**
 * Sends, and takes nothing. If a hook rewrites the note that the model has just saved, Claude Code lets the model's
 * next write drop the merged text unseen. So the merge stays on the server until the next prompt.
 */
export async function sendChanges(
  call: HookCall,
  project: Project,
  workspace: Workspace,
): Promise<HookAnswer> {
  const isLastChance = isLastChanceOf(call);
  let { problems } = statusOf(workspace);
  let failure: string | undefined;
  if (pathsOf(problems, "waiting").length > 0) {
    const pause = call.event === "FileChanged" ? WRITER_FIRST_MS : 0;
    if (pause) await sleep(call.clock, pause);
    const { trySync } = await call.loadSync(call.event);
    const signal = call.deadline(pause + (isLastChance ? LAST_PUSH_DEADLINE_MS : DEADLINE_MS));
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
  if (obstacle) warnings.push(obstacle);
  if (waiting.length > 0 && workspace.folders.some((folder) => editFiles(workspace.env, folder).isFull()))
    warnings.push(`${count(MAX_SAVED_EDITS, "edit")} are waiting, so later ones will not name their session`);
  // Only after a Stop does the person see the message.
  return { warnings, onTold: call.event === "Stop" ? () => markAsTold(workspace, problems) : undefined };
}
