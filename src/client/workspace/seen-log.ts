// What this machine's folders, taken together, have seen of the server's log.
import type { TreeHead } from "../../audit/verifier.js";
import { verifyCheckpoint } from "../../sync/checkpoints.js";
import { type Fork, openFork, startOver } from "../../sync/state.js";
import { withLock } from "../home/lock.js";
import { readPin, savePin } from "../home/settings.js";
import { type Folder, savedFolders, stateFile, statePath } from "../home/state-file.js";
import type { Server } from "../server.js";
import { asProblem } from "./sync.js";

/** The log's key, and the checkpoints that it must still extend. */
export function seenLog({ env, url }: Server): { verifierKey?: string; checkpoints: TreeHead[] } {
  const verifierKey = readPin(env, url)?.verifierKey;
  const checkpoints = savedFolders(env)
    .flatMap(({ state }) => openFork(state)?.held ?? state.checkpoint ?? [])
    .filter((seen) => seen.verifierKey === verifierKey && seen.treeSize > 0)
    .map(({ treeSize, rootHash }) => ({ size: treeSize, root: Buffer.from(rootHash, "base64") }));
  return { verifierKey, checkpoints };
}

/**
 * For a machine that has just connected, so that it knows its server after a move even if it has not synced. A key that
 * notes have synced with is not replaced: that takes `acceptLog`.
 */
export async function pinKey({ env, url, client }: Server): Promise<void> {
  const pin = readPin(env, url);
  if (pin && savedFolders(env, () => {}).length > 0) return;
  const { verifierKey } = verifyCheckpoint(undefined, await client.audit.getCheckpoint({}));
  if (verifierKey !== pin?.verifierKey) await savePin(env, url, { verifierKey });
}

/** Takes the server's log as it is now, for every folder. Returns the forks that were open, which stay on file. */
export async function acceptLog({ env, url, client }: Server) {
  const checkpoint = await client.audit
    .getCheckpoint({})
    .then((answer) => verifyCheckpoint(undefined, answer))
    .catch((error) => Promise.reject(asProblem(error)));
  await savePin(env, url, { verifierKey: checkpoint.verifierKey, accepted: true });

  const cleared: { folder: Folder; fork: Fork }[] = [];
  for (const { folder } of savedFolders(env)) {
    await withLock(statePath(env, folder), undefined, async () => {
      const store = stateFile(env, folder);
      const state = store.load();
      const fork = openFork(state);
      if (!fork) return;
      // After a restored backup it has started over already.
      if (fork.kind !== "restored") startOver(state, checkpoint);
      for (const each of state.forks) each.accepted = true;
      await store.save({ ...state, notices: state.notices.filter(({ kind }) => kind !== "healed") });
      cleared.push({ folder, fork });
    });
  }
  return { checkpoint, cleared };
}
