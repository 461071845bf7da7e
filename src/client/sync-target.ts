import { systemClock } from "../platform/clock.js";
import { checkProjectKey } from "../protocol/names.js";
import { uniqueId } from "../signing/unique-id.js";
import { syncNotes } from "../sync/engine.js";
import { withLock } from "../sync/lock.js";
import type { SyncReport } from "../sync/report.js";
import type { SyncChoices } from "../sync/run.js";
import { diskOf } from "./pending.js";
import { readPin, savePin } from "./pin.js";
import { screenFor } from "./screen.js";
import type { Server } from "./server.js";
import { stateFile, statePath, type Target } from "./state-file.js";

/** Syncs a real directory, once no other Recall process is syncing it. Call it inside `withServer`. */
export function syncTarget(
  env: NodeJS.ProcessEnv,
  { url, client, sourceEnv }: Server,
  target: Target,
  choices: SyncChoices = {},
): Promise<SyncReport> {
  checkProjectKey(target.projectKey);
  return withLock(statePath(env, target), choices.signal, async (signal) => {
    const store = stateFile(env, target);
    const pin = readPin(env, url);
    const report = await syncNotes({
      ...target,
      ...choices,
      ...{ signal, store, pin, sourceEnv },
      client: client.sync,
      disk: diskOf(env, target),
      screen: screenFor(env, client, target, signal),
      clock: systemClock,
      newId: uniqueId,
    });
    const verifierKey = !pin && store.load().checkpoint?.verifierKey;
    if (verifierKey) await savePin(env, url, { verifierKey });
    return report;
  });
}
