import type { ChangeResult } from "../../gen/recall/v1/sync_service_pb.js";
import { MAX_BODY_BYTES, MAX_PAGE_ITEMS } from "../protocol/limits.js";
import { sha256 } from "../protocol/sha256.js";
import { RecallError } from "../sdk/recall-error.js";
import type { Plan } from "./plan.js";
import { type Run, witnessed } from "./run.js";
import { readNote, type Scan, TOO_LARGE, whyUnread } from "./scan.js";
import { ABSENT, fileState, setBase, type Write } from "./state.js";

/** Leaves room for the project key, the remote and the checkpoint. */
const MAX_BATCH_BYTES = MAX_BODY_BYTES - 10 * 1024;
/** A change's id, base and framing. */
const CHANGE_OVERHEAD_BYTES = 160;

const sizeOf = ({ filePath, content = "" }: Write) =>
  Buffer.byteLength(filePath) + Buffer.byteLength(content) + CHANGE_OVERHEAD_BYTES;

/** Reads and screens what the plan sends. Deletes go last, so that a renamed note is never nowhere. */
export async function prepareWrites(run: Run, scan: Scan, plan: Plan): Promise<Write[]> {
  const writes: Write[] = [];
  for (const { path, base } of plan.send) {
    const content = readAgain(run, scan, path);
    if (content === undefined) continue;
    const write = { pushId: run.newId(), filePath: path, content, baseSha256: base };
    const reason = sizeOf(write) > MAX_BATCH_BYTES ? TOO_LARGE : await run.screen?.(path, content);
    if (reason) withhold(run, write, reason);
    else writes.push(write);
  }
  for (const { path, base } of plan.delete)
    writes.push({ pushId: run.newId(), filePath: path, baseSha256: base });
  return writes;
}

/** Sends the state's unanswered writes, which must have been saved. Says whether a worker now has one to merge. */
export async function sendUnanswered(run: Run, scan: Scan): Promise<boolean> {
  const { client, state, remote, sourceEnv } = run;
  let queued = false;
  while (state.unanswered.length > 0) {
    const batch = firstBatch(state.unanswered);
    const files = batch.map((write) => ({ ...write, deleted: write.content === undefined }));
    try {
      const { results } = await witnessed(run, (request, options) =>
        client.batchPush({ ...request, remote, sourceEnv, files }, options),
      );
      for (const [index, write] of batch.entries()) {
        const result = results[index];
        if (!result) throw new RecallError("bad_response", "the server left a note unanswered; sync again");
        recordAnswer(run, scan, write, result);
        queued ||= result.mergeJob !== undefined;
      }
    } catch (error) {
      // A machine that may only read still takes what others wrote.
      if (!(error instanceof RecallError && error.reason === "read_only")) throw error;
      for (const write of batch) withhold(run, write, error.message);
    }
    state.unanswered = state.unanswered.slice(batch.length);
    run.onProgress?.(run.report);
  }
  return queued;
}

function firstBatch(writes: Write[]): Write[] {
  let bytes = 0;
  const end = writes.findIndex((write, at) => {
    bytes += sizeOf(write);
    return at === MAX_PAGE_ITEMS || bytes > MAX_BATCH_BYTES;
  });
  return end === -1 ? writes : writes.slice(0, end);
}

/** The note may have changed since the scan, which is brought up to date. */
function readAgain({ disk }: Run, scan: Scan, path: string): string | undefined {
  const name = scan.notes.get(path)?.name ?? path;
  try {
    const bytes = readNote(disk, name);
    scan.notes.set(path, { name, sha256: sha256(bytes) });
    return bytes.toString();
  } catch (error) {
    scan.notes.delete(path);
    scan.blocked.push({ path, reason: whyUnread(error) });
    return undefined;
  }
}

function recordAnswer(run: Run, scan: Scan, write: Write, result: ChangeResult): void {
  const { state, report } = run;
  const { filePath: path, content } = write;
  const file = fileState(state, path);
  if (result.error?.reason === "forgotten") {
    const name = scan.notes.get(path)?.name;
    if (name) report.setAside.push({ path, movedTo: run.disk.setAside(name) });
    scan.notes.delete(path);
    file.bases = [];
    return;
  }
  if (result.error) {
    withhold(run, write, result.error.message);
    return;
  }

  // A text that was sent without a base does not descend from the earlier ones, which must not pass for its bases.
  if (write.baseSha256 === undefined) file.bases = [];
  setBase(file, content === undefined ? ABSENT : sha256(content));
  file.server = {
    sha256: result.sha256,
    seq: file.server?.sha256 === result.sha256 ? file.server.seq : state.cursor,
    clash: result.clash || undefined,
    merging: result.mergeJob !== undefined || undefined,
  };
  (content !== undefined ? report.sent : result.declined ? report.declined : report.deleted).push(path);
  if (result.merged || result.mergeJob) report.merged.push(path);
}

function withhold(
  { state, report, unattended }: Run,
  { filePath: path, content }: Write,
  reason: string,
): void {
  const hash = content === undefined ? ABSENT : sha256(content);
  if (!unattended) fileState(state, path).withheld = { sha256: hash, reason };
  report.skipped.push({ path, reason });
}
