import type { File } from "../../gen/recall/v1/file_pb.js";
import { sha256 } from "../protocol/sha256.js";
import type { Exchange } from "./exchange.js";
import { isNotePath } from "./note-names.js";
import { ABSENT, type ServerFile, type SyncState } from "./state.js";

/** In place of a hash. It equals no base and names no text, so the note is reported and every sync asks again. */
const DAMAGED = "damaged";

export interface Fetched {
  /** What the server has, by path. */
  files: Map<string, ServerFile>;
  /** By hash. */
  texts: Map<string, string>;
  cursor: number;
  authkeyExpiresAt?: string;
}

/** Learns what changed on the server since the state's cursor, and reads the `wanted` paths again. */
export async function fetchChanges(exchange: Exchange, state: SyncState, wanted: string[]): Promise<Fetched> {
  const [files, texts] = [new Map<string, ServerFile>(), new Map<string, string>()];
  let cursor = wanted.reduce(
    (from, path) => Math.min(from, state.files[path]?.server?.seq ?? 0),
    state.cursor,
  );
  for (;;) {
    const page = await exchange.pull(cursor);
    for (const file of page.files.filter(({ filePath }) => isNotePath(filePath))) {
      const hash = checkedHash(file);
      if (file.content !== undefined && hash !== DAMAGED) texts.set(hash, file.content);
      files.set(file.filePath, { sha256: hash, seq: Number(file.seq), clash: file.clash || undefined });
    }
    const hasMore = page.hasMore && page.cursor > cursor;
    cursor = Number(page.cursor);
    if (!hasMore)
      return {
        files,
        texts,
        cursor: Math.max(state.cursor, cursor),
        authkeyExpiresAt: page.authkeyExpiresAt,
      };
  }
}

/** A file is believed only if it is plainly a delete, or a text that has the hash which came with it. */
function checkedHash({ deleted, content, sha256: claimed }: File): string {
  if (content === undefined) return deleted ? ABSENT : DAMAGED;
  return !deleted && sha256(content) === claimed ? claimed : DAMAGED;
}
