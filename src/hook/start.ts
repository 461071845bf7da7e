// A session starts with every machine's notes, and with word of what has changed in those that steer it.
import { mkdirSync } from "node:fs";
import { isCloud } from "../agents/claude/machine.js";
import { readIndex, warnOfLongIndex } from "../agents/claude/memory-index.js";
import { likelyObstacle, MAYBE_IN_ACCOUNT } from "../agents/claude/obstacles.js";
import { mayHaveOlderKeys, type Project } from "../agents/claude/project.js";
import type { Survey } from "../agents/claude/survey.js";
import { isSurveyed } from "../agents/claude/surveyed.js";
import { keepSharedOutOfIndex, workspaceOf } from "../agents/claude/workspace.js";
import { sayIfBehind } from "../client/home/behind.js";
import { pathsOf } from "../client/problems.js";
import { statusOf } from "../client/workspace/status.js";
import type { Workspace } from "../client/workspace/workspace.js";
import { count } from "../platform/text.js";
import { contextFor, MAX_CONTEXT_CHARACTERS, newIndexLines } from "./context.js";
import type { HookAnswer, HookCall } from "./event.js";
import { forgetOldSessions, heardBy } from "./heard.js";
import { tellNews } from "./news.js";
import { contextForTools } from "./other-agents.js";
import type { Outcome } from "./try-sync.js";
import { inBrief, markAsTold, toTell } from "./warnings.js";

/** From the start of the process. They leave time to answer within the 3 s that a session may be kept waiting. */
const SYNC_DEADLINE_MS = 2500;
const DEADLINE_MS = 2750;

export async function startSession(call: HookCall, project: Project, hints: string[]): Promise<HookAnswer> {
  const { dir } = project;
  // Only a directory that exists can be watched.
  mkdirSync(dir, { recursive: true });
  const indexBefore = readIndex(dir);
  const versions: string[] = [];
  const { workspace, report, failure, isFinal, survey } = await syncAtStart(call, project, (version) =>
    versions.push(version),
  );
  keepSharedOutOfIndex(workspace);

  forgetOldSessions(workspace.env);
  const heard = heardBy(call, workspace);
  for (const folder of workspace.folders) heard.upTo(folder);
  const isClaude = call.caller === "claude";
  // The folders outside the memory directory are Claude Code's, and steer no other agent.
  const folders = workspace.folders.filter(
    ({ isAnnounced, isOutside }) => isAnnounced && (isClaude || !isOutside),
  );
  const news = await tellNews(call, workspace, heard, { folders, signal: call.deadline(DEADLINE_MS) });

  const { problems } = report ?? statusOf(workspace);
  const waiting = pathsOf(problems, "waiting").length;
  const edits = waiting
    ? `${count(waiting, "change")} will go later, or with 'recall sync'`
    : "edits will go later";
  const index = readIndex(dir);
  const warnings = [
    failure &&
      `this session may lack other machines' notes, and ${isFinal ? "its edits stay here" : edits}: ${failure}`,
    failure && likelyObstacle(project),
    ...inBrief(toTell(problems)).filter((line) => line !== failure),
    ...(news.warnings ?? []),
    pathsOf(problems, "refilled").length > 0 ? MAYBE_IN_ACCOUNT : undefined,
    warnOfLongIndex(index),
    // A cloud session's home is new each time, and its client comes from the setup script.
    isCloud(call.machine.env) ? undefined : await sayIfBehind(workspace.env, versions[0], call.clock.now()),
    ...hints,
    ...((await survey)?.hints ?? []),
  ].filter((line) => line !== undefined);
  const room = MAX_CONTEXT_CHARACTERS - (news.context?.length ?? 0);
  const indexes = isClaude
    ? contextFor(workspace, newIndexLines(indexBefore, index, call.machine.env), room)
    : contextForTools(workspace);
  return {
    warnings,
    context: [indexes, news.context].filter(Boolean).join("\n\n") || undefined,
    // Codex refuses an answer with a key that it does not know.
    watch: isClaude ? dir : undefined,
    async onTold() {
      await news.onTold?.();
      await markAsTold(workspace, problems);
    },
  };
}

async function syncAtStart(
  call: HookCall,
  project: Project,
  onServerVersion: (version: string) => void,
): Promise<Outcome & { workspace: Workspace; survey?: Promise<Survey> }> {
  const signal = call.deadline(SYNC_DEADLINE_MS);
  if (isSurveyed(project)) {
    const { confirmQuiet } = await import("../client/workspace/quiet.js");
    const workspace = workspaceOf(project);
    if (await confirmQuiet(workspace, signal, { onServerVersion })) return { workspace };
  }
  const { trySync, surveyServer } = await call.loadSync(call.event);
  const survey = surveyServer(project, call.machine, { signal });
  // The notes matter more than any hint, so they wait only for a survey that may change them.
  const workspace = workspaceOf(mayHaveOlderKeys(project) ? (await survey).project : project);
  return { workspace, survey, ...(await trySync(workspace, { signal, onServerVersion })) };
}
