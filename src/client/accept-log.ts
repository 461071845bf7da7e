import { startOver } from "../sync/bases.js";
import { withLock } from "../sync/lock.js";
import { type Fork, openFork } from "../sync/state.js";
import { witness } from "../sync/witness.js";
import { savePin } from "./pin.js";
import type { Server } from "./server.js";
import { stateFile, statePath, syncedTargets, type Target } from "./state-file.js";

/** Takes the server's log as it is now, for every directory. Returns the forks that were open, which stay on file. */
export async function acceptLog(env: NodeJS.ProcessEnv, { url, client }: Server) {
  const checkpoint = witness(undefined, await client.audit.getCheckpoint({}));
  await savePin(env, url, { verifierKey: checkpoint.verifierKey, accepted: true });

  const cleared: { target: Target; fork: Fork }[] = [];
  for (const target of syncedTargets(env)) {
    await withLock(statePath(env, target), undefined, async () => {
      const store = stateFile(env, target);
      const state = store.load();
      const fork = openFork(state);
      if (!fork) return;
      // After a restored backup it has started over already.
      if (fork.kind !== "restored") startOver(state, checkpoint);
      for (const each of state.forks) each.accepted = true;
      await store.save(state);
      cleared.push({ target, fork });
    });
  }
  return { checkpoint, cleared };
}
