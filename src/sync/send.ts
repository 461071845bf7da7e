import { MAX_BODY_BYTES } from "../protocol/limits.js";
import { sha256 } from "../protocol/sha256.js";
import { RecallError } from "../sdk/recall-error.js";
import type { Exchange } from "./exchange.js";
import { clashesOf } from "./fetch.js";
import type { Pace } from "./pace.js";
import type { Plan } from "./plan.js";
import type { Run } from "./run.js";
import { readNote, type Scan, whyUnread } from "./scan.js";
import { findEarlierBase } from "./stale-saves.js";
import type { Cause, ServerFile, SyncState, Write } from "./state.js";

/** Leaves room for the project key, the remote and the checkpoint. */
const MAX_WRITE_BYTES = MAX_BODY_BYTES - 10 * 1024;
/** A change's id, base and framing. */
const CHANGE_OVERHEAD_BYTES = 160;

export const sizeOf = ({ filePath, content = "" }: Draft) =>
  Buffer.byteLength(filePath) + Buffer.byteLength(content) + CHANGE_OVERHEAD_BYTES;

/** A write that has no id yet. */
export type Draft = Omit<Write, "pushId">;

/** What became of a write. */
export type Outcome = { write: Write } & (
  | {
      kind: "answered";
      server: Omit<ServerFile, "seq">;
      merged: boolean;
      declined: boolean;
      sessionUndone?: boolean;
    }
  | { kind: "withheld"; cause: Cause }
  | { kind: "forgotten"; forgottenAt?: string }
);

/** Reads what the plan sends. A note may have changed since the scan, so the scan comes back brought up to date. */
export async function draftWrites(run: Run, plan: Plan, scanned: Scan) {
  const { disk } = run;
  const scan: Scan = { ...scanned, notes: new Map(scanned.notes), blocked: [...scanned.blocked] };
  function block(path: string, cause: Cause): void {
    scan.notes.delete(path);
    scan.blocked.push({ path, cause });
  }
  const notes = plan.send.flatMap((step) => {
    const note = scan.notes.get(step.path);
    return note ? { ...step, note } : [];
  });
  // Half of a new note harms nobody, but half of an edit would remove lines everywhere.
  const open = disk.openForWriting(notes.flatMap(({ base, note }) => (base ? note.name : [])));

  const drafts: Draft[] = [];
  for (const { path: filePath, base, renamedFrom, note } of notes) {
    let content: string;
    try {
      content = readNote(disk, note.name).toString();
    } catch (error) {
      block(filePath, whyUnread(error));
      continue;
    }
    // The plan judged the text that the scan saw. Any other is still being written, and goes with the next sync.
    if (open?.has(note.name) || sha256(content) !== note.sha256) {
      block(filePath, { kind: "busy" });
      continue;
    }
    const earlier = await findEarlierBase(run, renamedFrom ?? filePath, base, content);
    drafts.push({ filePath, content, renamedFrom, baseSha256: base, ...earlier });
  }
  for (const { path, base } of plan.delete) drafts.push({ filePath: path, baseSha256: base });
  return { drafts, scan };
}

/** Gives each draft its id, and parts those that may go from those that must stay. */
export async function screenWrites({ newId, screen, state, sendOnly }: Run, drafts: Draft[]) {
  const writes: Write[] = [];
  const withheld: Outcome[] = [];
  for (const draft of drafts) {
    const path = draft.renamedFrom ?? draft.filePath;
    // A hook's session still has the erased text, and nobody has been told yet.
    const isUntold =
      sendOnly && state.notices.some((notice) => notice.kind === "setAside" && notice.path === path);
    const forgottenAt = isUntold ? "" : lastErasing(state, [path, draft.filePath]);
    const write = { ...draft, pushId: newId(), forgottenAt };
    const isTooLarge = sizeOf(write) > MAX_WRITE_BYTES;
    const cause = isTooLarge
      ? { kind: "tooLarge" as const }
      : write.content !== undefined && (await screen?.(path, write.content));
    if (cause) withheld.push({ kind: "withheld", write, cause });
    else writes.push(write);
  }
  return { writes, withheld };
}

/** The latest erasing that the disk has caught up with, at any of a write's paths. Undefined if the state cannot say. */
function lastErasing({ files, cursor }: SyncState, paths: string[]): string | undefined {
  if (cursor === 0 && paths.some((path) => files[path]?.server)) return undefined;
  return paths
    .map((path) => files[path]?.forgottenAt ?? "")
    .sort()
    .at(-1);
}

/** Sends as many of the first writes as fit one call, and gives an outcome for each of those. */
export function sendBatch(exchange: Exchange, pace: Pace, outbox: Write[]): Promise<Outcome[]> {
  return pace.carry(outbox, sizeOf, async (batch, timeoutMs) => {
    const withheld = (write: Write, cause: Cause): Outcome => ({ kind: "withheld", write, cause });
    try {
      const { results } = await exchange.push(batch, timeoutMs);
      return batch.map((write, index): Outcome => {
        const result = results[index];
        if (!result) throw new RecallError("bad_response", "the server's answer left a note out; sync again");
        const { error, sha256, renamedTo, merged, declined, sessionUndone } = result;
        if (error?.reason === "forgotten")
          return { kind: "forgotten", write, forgottenAt: error.forgottenAt };
        if (error) return withheld(write, { kind: "worded", reason: error.message });
        return {
          kind: "answered",
          write,
          merged,
          declined,
          sessionUndone,
          server: { sha256, renamedTo, ...clashesOf(result) },
        };
      });
    } catch (error) {
      if (!(error instanceof RecallError)) throw error;
      // A machine that may not write, or cannot while the server's disk is full, still takes what others wrote.
      if (error.reason === "read_only" || error.reason === "disk_full")
        return batch.map((write) => withheld(write, { kind: "worded", reason: error.message }));
      if (error.reason !== "too_large" || batch.length > 1) throw error;
      return batch.map((write) => withheld(write, { kind: "overProxyLimit" }));
    }
  });
}
