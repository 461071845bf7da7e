// A running session hears of other sessions' notes at its next prompt, which a person is waiting to have answered.
import { statePath } from "../client/home/state-file.js";
import type { Workspace } from "../client/workspace/workspace.js";
import { SECOND_MS } from "../platform/clock.js";
import type { HookAnswer, HookCall } from "./event.js";
import { heardBy, readNumbers, writeNumbers } from "./heard.js";
import { tellNews } from "./news.js";

/** However many sessions share the directory. */
const SYNC_EVERY_MS = 5 * SECOND_MS;
/** From the start of the process. They leave time to answer within a second. */
const SYNC_DEADLINE_MS = 800;
const DEADLINE_MS = 900;

/** It says nothing of a failure: the turn's end does, if there is something to send. */
export async function answerPrompt(call: HookCall, workspace: Workspace): Promise<HookAnswer> {
  const heard = heardBy(call, workspace);
  // A session that started without the hooks hears from here on.
  for (const folder of workspace.folders) heard.upTo(folder);
  heard.save();
  if (!(await syncIfDue(call, workspace))) return {};
  return tellNews(call, workspace, heard, { folders: workspace.folders, signal: call.deadline(DEADLINE_MS) });
}

/** False if the server is away, as far as is known. */
async function syncIfDue(call: HookCall, workspace: Workspace): Promise<boolean> {
  const [file, now] = [statePath(workspace.env, workspace.folders[0], "prompted"), call.clock.now()];
  const { triedAt = 0, failedAt } = readNumbers(file);
  if (Math.abs(now - triedAt) < SYNC_EVERY_MS) return !failedAt;
  writeNumbers(file, { triedAt: now });

  const signal = call.deadline(SYNC_DEADLINE_MS);
  const { confirmQuiet } = await import("../client/workspace/quiet.js");
  if (await confirmQuiet(workspace, signal, { onlyLooks: true })) return true;
  const outcome = signal.aborted
    ? undefined
    : await (await call.loadSync(call.event)).trySync(workspace, { signal });
  if (!outcome?.report) writeNumbers(file, { triedAt: now, failedAt: now });
  return outcome?.report !== undefined;
}
