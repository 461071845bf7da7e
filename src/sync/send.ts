import { MAX_BODY_BYTES, MAX_PAGE_ITEMS } from "../protocol/limits.js";
import { sha256 } from "../protocol/sha256.js";
import { RecallError } from "../sdk/recall-error.js";
import type { Disk } from "./disk.js";
import type { Exchange } from "./exchange.js";
import type { Plan } from "./plan.js";
import { readNote, type Scan, whyUnread } from "./scan.js";
import type { Cause, Write } from "./state.js";

/** Leaves room for the project key, the remote and the checkpoint. */
const MAX_BATCH_BYTES = MAX_BODY_BYTES - 10 * 1024;
/** A change's id, base and framing. */
const CHANGE_OVERHEAD_BYTES = 160;

const sizeOf = ({ filePath, content = "" }: Write) =>
  Buffer.byteLength(filePath) + Buffer.byteLength(content) + CHANGE_OVERHEAD_BYTES;

export interface SendOptions {
  disk: Disk;
  /** Random, for pushes and staged files. */
  newId(): string;
  /** Says why a note must not leave the machine, if it must not. */
  screen?(path: string, content: string): Promise<Cause | undefined>;
}

/** What became of a write. */
export type Outcome = { write: Write } & (
  | { kind: "answered"; sha256: string; merged: boolean; declined: boolean; clash: boolean }
  | { kind: "withheld"; cause: Cause }
  | { kind: "forgotten" }
);

/**
 * Reads and screens what the plan sends. A note may have changed since the scan, so the scan comes back brought up
 * to date. Deletes go last, so that the server has a renamed note under its new name before it loses the old one.
 */
export async function prepareWrites({ disk, newId, screen }: SendOptions, plan: Plan, scanned: Scan) {
  const scan: Scan = { ...scanned, notes: new Map(scanned.notes), blocked: [...scanned.blocked] };
  const writes: Write[] = [];
  const withheld: Outcome[] = [];
  for (const { path, base } of plan.send) {
    const name = scan.notes.get(path)?.name ?? path;
    let content: string;
    try {
      content = readNote(disk, name).toString();
    } catch (error) {
      scan.notes.delete(path);
      scan.blocked.push({ path, cause: whyUnread(error) });
      continue;
    }
    scan.notes.set(path, { name, sha256: sha256(content) });
    const write = { pushId: newId(), filePath: path, content, baseSha256: base };
    const cause =
      sizeOf(write) > MAX_BATCH_BYTES ? { kind: "tooLarge" as const } : await screen?.(path, content);
    if (cause) withheld.push({ kind: "withheld", write, cause });
    else writes.push(write);
  }
  for (const { path, base } of plan.delete)
    writes.push({ pushId: newId(), filePath: path, baseSha256: base });
  return { writes, withheld, scan };
}

/** Sends as many of the first writes as fit one call, and gives an outcome for each of those. */
export async function sendBatch(exchange: Exchange, outbox: Write[]): Promise<Outcome[]> {
  const batch = firstBatch(outbox);
  const refused = (write: Write, reason: string): Outcome => ({
    kind: "withheld",
    write,
    cause: { kind: "worded", reason },
  });
  try {
    const { results } = await exchange.push(batch);
    return batch.map((write, index) => {
      const result = results[index];
      if (!result) throw new RecallError("bad_response", "the server's answer left a note out; sync again");
      const { error, sha256, merged, mergeJob, declined, clash } = result;
      if (error)
        return error.reason === "forgotten" ? { kind: "forgotten", write } : refused(write, error.message);
      return { kind: "answered", write, sha256, merged: merged || mergeJob !== undefined, declined, clash };
    });
  } catch (error) {
    // A machine that may only read still takes what others wrote.
    if (!(error instanceof RecallError && error.reason === "read_only")) throw error;
    return batch.map((write) => refused(write, error.message));
  }
}

function firstBatch(writes: Write[]): Write[] {
  let bytes = 0;
  const end = writes.findIndex((write, at) => {
    bytes += sizeOf(write);
    return at === MAX_PAGE_ITEMS || bytes > MAX_BATCH_BYTES;
  });
  return end === -1 ? writes : writes.slice(0, end);
}
