import { sha256 } from "../protocol/sha256.js";
import type { Plan } from "./plan.js";
import type { Run } from "./run.js";
import { isBlocked, type Scan } from "./scan.js";
import { ABSENT, baseOf, fileState, type Incoming, setBase } from "./state.js";

/** Texts are flushed to the disk this many at a time, which lets the filesystem group them. */
const STAGED_AT_ONCE = 200;

/** Brings the disk up to date with the server. A file that is no longer what the scan saw is left alone. */
export async function applyPlan(run: Run, scan: Scan, plan: Plan): Promise<void> {
  const { state } = run;
  // Removals go first, to make room for a note whose name changed only in case.
  const incoming: Incoming[] = plan.remove.map((path) => ({ path, sha256: ABSENT }));
  for (let at = 0; at < plan.write.length; at += STAGED_AT_ONCE) {
    run.signal?.throwIfAborted();
    const staged = await Promise.all(
      plan.write.slice(at, at + STAGED_AT_ONCE).map((path) => stage(run, path)),
    );
    incoming.push(...staged.flat());
  }
  if (incoming.length === 0) return;

  const marker = markerOf(incoming);
  // Without it, as on a full disk, a recovery is only more careful.
  if (marker) await run.disk.stage(marker, "").catch(() => {});
  state.incoming = incoming;
  await run.save();
  for (const change of incoming) {
    try {
      apply(run, scan, change);
    } catch (error) {
      fail(run, change.path, error);
    }
  }
  state.incoming = [];
  run.onProgress?.(run.report);
}

/**
 * Finds out which changes a sync made before it was cut off. A text that is still staged never reached its file.
 * One that is gone did, so an edit made since then started from it. But if the marker is gone too, something else
 * may have cleared them all away, and a file that looks untouched is taken to be so.
 */
export function recoverIncoming({ state, disk }: Pick<Run, "state" | "disk">, scan: Scan): void {
  if (state.incoming.length === 0) return;
  const staged = new Set(disk.staged());
  const isUndisturbed = staged.has(markerOf(state.incoming) ?? "");
  for (const { path, sha256, stagedId } of state.incoming) {
    const file = fileState(state, path);
    const local = isBlocked(scan, path) ? undefined : (scan.notes.get(path)?.sha256 ?? ABSENT);
    const made =
      stagedId === undefined
        ? local === ABSENT
        : !staged.has(stagedId) && (isUndisturbed || local !== baseOf(file));
    if (made) setBase(file, sha256);
  }
  state.incoming = [];
}

/** The id of an empty file that is staged after the texts, and stays until the sync has ended. */
function markerOf(incoming: Incoming[]): string | undefined {
  const id = incoming.find(({ stagedId }) => stagedId)?.stagedId;
  return id && `${id}-marker`;
}

async function stage(run: Run, path: string): Promise<Incoming[]> {
  const sha256 = run.state.files[path]?.server?.sha256 ?? ABSENT;
  const content = run.pulled.get(sha256);
  if (content === undefined) return [];
  const stagedId = run.newId();
  try {
    await run.disk.stage(stagedId, content);
    return [{ path, sha256, stagedId }];
  } catch (error) {
    fail(run, path, error);
    return [];
  }
}

function apply({ disk, state, report }: Run, scan: Scan, { path, stagedId, ...change }: Incoming): void {
  const { name, sha256: expected } = scan.notes.get(path) ?? { name: path, sha256: ABSENT };
  const present = disk.read(name);
  // It was edited in the meantime. The next sync sends that, and the server merges.
  if ((present ? sha256(present) : ABSENT) !== expected) return;

  if (stagedId === undefined) disk.remove(name);
  else disk.commit(stagedId, name);
  setBase(fileState(state, path), change.sha256);
  (stagedId === undefined ? report.removed : report.received).push(path);
}

function fail({ state }: Run, path: string, error: unknown): void {
  const { code, message } = error as NodeJS.ErrnoException;
  const reason = `it cannot be written here (${code ?? message}); check its name, the permissions and the free space`;
  state.unwritten.push({ path, reason });
}
