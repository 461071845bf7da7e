import type { TreeHead } from "../audit/verifier.js";
import { openFork } from "../sync/state.js";
import { readPin } from "./pin.js";
import { stateFile, syncedTargets } from "./state-file.js";

/** What this machine's syncs have seen of a server's log: its key, and the checkpoints that it must still extend. */
export function witnessedLog(
  env: NodeJS.ProcessEnv,
  url: string,
): { verifierKey?: string; checkpoints: TreeHead[] } {
  const verifierKey = readPin(env, url)?.verifierKey;
  const checkpoints = syncedTargets(env)
    .map((target) => stateFile(env, target).load())
    .flatMap((state) => openFork(state)?.held ?? state.checkpoint ?? [])
    .filter((seen) => seen.verifierKey === verifierKey && seen.treeSize > 0)
    .map(({ treeSize, rootHash }) => ({ size: treeSize, root: Buffer.from(rootHash, "base64") }));
  return { verifierKey, checkpoints };
}
