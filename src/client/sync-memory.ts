import { type ErrorReason, RecallError } from "../sdk/recall-error.js";
import { newReport, type SyncReport } from "../sync/report.js";
import type { SyncChoices } from "../sync/run.js";
import { combine } from "./combine.js";
import { type Memory, targetsOf } from "./memory.js";
import { pendingIn, stranded } from "./pending.js";
import type { Server } from "./server.js";
import type { Target } from "./state-file.js";
import { syncTarget } from "./sync-target.js";

const DENIED: ErrorReason[] = ["project_forbidden", "project_removed", "project_renamed"];

/** Whether the server keeps this device out of a shared folder, which is no reason for the rest to stop. */
export function isDenied({ folder }: Target, error: unknown): error is RecallError {
  return folder !== undefined && error instanceof RecallError && DENIED.includes(error.reason);
}

/** Syncs a project and its shared folders side by side, each with its own state and delete guard. */
export async function syncMemory(
  server: Server,
  memory: Memory,
  choices: SyncChoices = {},
): Promise<SyncReport> {
  const { env } = memory;
  const idle = [...memory.idle];

  async function sync(target: Target): Promise<[Target, SyncReport]> {
    try {
      const isDue = !choices.sendOnly || pendingIn(env, target).waiting.length > 0;
      if (isDue) return [target, await syncTarget(env, server, target, choices)];
    } catch (error) {
      if (!(target.folder && isDenied(target, error))) throw error;
      idle.push({ ...target, folder: target.folder, reason: error.message });
    }
    return [target, newReport()];
  }

  const syncs = targetsOf(memory).map(sync);
  // Each must have let go of its lock before the first failure is thrown.
  await Promise.allSettled(syncs);
  const report = combine(await Promise.all(syncs));
  return { ...report, skipped: [...report.skipped, ...stranded(env, idle)] };
}
