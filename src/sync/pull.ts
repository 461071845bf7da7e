import { sha256 } from "../protocol/sha256.js";
import { isNotePath } from "./note-names.js";
import { type Run, witnessed } from "./run.js";
import { ABSENT, fileState } from "./state.js";

/** Learns what changed on the server, and reads the `wanted` paths again. It moves no base. */
export async function pull(run: Run, wanted: string[] = [], mergeWaitMs = 0): Promise<void> {
  const { client, state, remote } = run;
  let cursor = wanted.reduce(
    (from, path) => Math.min(from, state.files[path]?.server?.seq ?? 0),
    state.cursor,
  );

  for (let hasMore = true, wait = mergeWaitMs; hasMore; wait = 0) {
    const page = await witnessed(run, (request, options) =>
      client.pull({ ...request, remote, cursor: BigInt(cursor), mergeWaitMs: wait }, options),
    );
    for (const { filePath, content, seq, clash, merging } of page.files) {
      if (!isNotePath(filePath)) continue;
      const hash = content === undefined ? ABSENT : sha256(content);
      if (content !== undefined) run.pulled.set(hash, content);
      fileState(state, filePath).server = {
        sha256: hash,
        seq: Number(seq),
        clash: clash || undefined,
        merging: merging || undefined,
      };
    }
    hasMore = page.hasMore && page.cursor > cursor;
    cursor = Number(page.cursor);
    state.cursor = Math.max(state.cursor, cursor);
    state.authkeyExpiresAt = page.authkeyExpiresAt;
  }
}
