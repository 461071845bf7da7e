// A sync changes a note by renaming a new file over it. A program that has the old file open goes on writing to that
// one, which nothing would ever read again. So the old file keeps a hidden name until nobody can be writing to it.
import { HOUR_MS } from "../platform/clock.js";
import { sha256 } from "../protocol/sha256.js";
import { type Disk, stagedName } from "./disk.js";
import type { Replaced, SyncState } from "./state.js";

/** Where open files cannot be seen, a replaced one is watched for this long after it was last touched. */
const WATCHED_MS = HOUR_MS;

/** The replaced files that have been written to, with their texts, and those that may yet be. */
export function lookAtReplaced(disk: Disk, { replaced }: SyncState) {
  // First, since a file that was closed by then has had its last write.
  const open = disk.openForWriting(replaced.map(({ id }) => stagedName(id)));
  const edited: (Replaced & { content: string })[] = [];
  const unfinished = replaced.filter((file) => {
    const name = stagedName(file.id);
    if (open?.has(name)) return true;
    const bytes = disk.read(name);
    if (!bytes) return false;
    if (sha256(bytes) === file.sha256) return !open && disk.info(name).touchedAt > Date.now() - WATCHED_MS;
    return edited.push({ ...file, content: bytes.toString() });
  });
  return { edited, unfinished };
}
