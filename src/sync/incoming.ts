// The half of a sync that brings the server's changes to the disk.
import { sha256 } from "../protocol/sha256.js";
import { applyChanges, orderRemovals, stageChanges, type Wanted } from "./apply.js";
import { type Fetched, fetchTexts, pageSizeFor, toServerFile } from "./fetch.js";
import { isNotePath } from "./note-names.js";
import { isAmong } from "./only.js";
import { planSync } from "./plan.js";
import { recordApplied, recordListed } from "./record.js";
import type { Run } from "./run.js";
import type { Scan } from "./scan.js";
import { ABSENT, baseOf, fileState, type Incoming } from "./state.js";

/** Learns which files have changed on the server. */
export async function listChanges({ state, exchange, pace, listed, only }: Run): Promise<void> {
  const { cursor: from, checkpoint } = listed?.asked ?? {};
  let ahead =
    from === state.cursor && (checkpoint?.signedNote ?? "") === (state.checkpoint?.signedNote ?? "")
      ? listed
      : undefined;
  for (let [cursor, hasMore] = [state.cursor, true]; hasMore; ahead = undefined) {
    const page = await exchange.list(cursor, pageSizeFor(pace.bytes), ahead);
    for (const file of page.files)
      if (isNotePath(file.filePath) && isAmong(only, file.filePath))
        recordListed(state, file.filePath, toServerFile(file));
    Object.assign(state, { authkeyExpiresAt: page.authkeyExpiresAt, carriedTo: page.carriedTo });
    hasMore = page.hasMore && (page.files.length > 0 || ahead !== undefined);
    cursor = Number(page.cursor);
    // A write that is sent again gets its first answer, which may be older than this listing. The next one mends that.
    if (state.outbox.length === 0) state.cursor = cursor;
  }
}

/** Writes and removes files a batch at a time, so that a sync which is cut off keeps what has arrived. */
export async function receive(run: Run, scan: Scan): Promise<Incoming[]> {
  const { state, disk } = run;
  const plan = planSync(state, scan, disk.rules);
  const applied: Incoming[] = [];
  state.unwritten = plan.skip;

  async function apply(wanted: Wanted[]): Promise<void> {
    if (wanted.length === 0) return;
    const staged = await stageChanges(run, wanted, scan);
    // The changes are saved before they are made, so that a crash cannot leave a base in doubt.
    state.incoming = staged.changes;
    await run.save();
    const { changes, skipped } = applyChanges(disk, staged.changes, scan);
    recordApplied(state, changes);
    state.unwritten.push(...staged.skipped, ...skipped);
    applied.push(...changes);
    const done = applied.filter(({ stagedId }) => stagedId).length;
    run.onProgress?.("Received", done, plan.write.length);
  }

  /** The text may be newer than the listing. */
  function toWanted([path, { file, text }]: [string, Fetched]): Wanted[] {
    if (file && text !== undefined) {
      fileState(state, path).server = toServerFile(file);
      return file.sha256 === baseOf(state.files[path]) ? [] : [{ path, sha256: file.sha256, text }];
    }
    const isGone = file?.deleted && file.content === undefined && file.sha256 === ABSENT;
    if (isGone) fileState(state, path).server = toServerFile(file);
    else state.unwritten.push({ path, cause: { kind: "damaged" } });
    return [];
  }

  const removal = (path: string): Wanted => ({ path, sha256: ABSENT });
  const { first, last } = orderRemovals(disk, state, plan.remove);
  const { here, elsewhere } = findHere(run, scan, plan.write);
  await apply([...first.map(removal), ...here]);
  for await (const batch of fetchTexts(run.exchange, run.pace, state, elsewhere))
    await apply([...batch].flatMap(toWanted));
  const hasArrived = ({ renamedTo }: (typeof last)[number]) =>
    baseOf(state.files[renamedTo]) !== ABSENT || scan.notes.has(renamedTo);
  await apply(last.filter(hasArrived).map(({ path }) => removal(path)));
  return applied;
}

/** Parts the texts that the machine has under another name from those that must be fetched. */
function findHere({ state, disk, findText }: Run, { notes }: Scan, paths: string[]) {
  const names = new Map(
    paths.length > 0 ? [...notes.values()].map(({ name, sha256 }) => [sha256, name]) : [],
  );
  const [here, elsewhere]: [Wanted[], string[]] = [[], []];
  for (const path of paths) {
    const hash = state.files[path]?.server?.sha256 ?? ABSENT;
    const name = names.get(hash);
    const text = unlessItFails(() => (name ? disk.read(name)?.toString() : findText?.(path)));
    if (text !== undefined && sha256(text) === hash) here.push({ path, sha256: hash, text });
    else elsewhere.push(path);
  }
  return { here, elsewhere };
}

/** A copy that cannot be read only means that the text is fetched. */
function unlessItFails(read: () => string | undefined): string | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
