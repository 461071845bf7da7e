import { RecallError } from "../sdk/recall-error.js";
import { asForkError, toRequest, witness } from "../sync/witness.js";
import type { Server } from "./server.js";
import { stateFile, type Target } from "./state-file.js";
import { isDenied } from "./sync-memory.js";

/** Resolves once the stream is open, or has ended. Each message must prove that the log extends the one before. */
export function openStream(
  { client }: Server,
  env: NodeJS.ProcessEnv,
  target: Target,
  signal: AbortSignal,
  { onCursor, onEnd }: { onCursor(cursor: number): void; onEnd(error: unknown): void },
): Promise<void> {
  const { projectKey, remote } = target;
  let { checkpoint: held, cursor } = stateFile(env, target).load();
  return new Promise((opened) => {
    async function read(): Promise<never> {
      const request = { projectKey, remote, cursor: BigInt(cursor), checkpoint: toRequest(held) };
      for await (const message of client.sync.watch(request, { signal })) {
        held = witness(held, message);
        if (message.files.length > 0) onCursor(Number(message.cursor));
        opened();
      }
      throw new RecallError("unreachable", "the server ended the stream of changes");
    }
    read()
      .catch((error) => isDenied(target, error) || onEnd(asForkError(error, held)))
      .finally(opened);
  });
}
