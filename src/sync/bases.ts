import { MAX_PAGE_ITEMS } from "../protocol/limits.js";
import { type Run, witnessed } from "./run.js";
import { isBlocked, type Scan } from "./scan.js";
import { ABSENT, fileState, type SeenCheckpoint, type SyncState } from "./state.js";

/** Lets go of all that rested on the old log. The bases stay, for `findBases` to choose from. */
export function startOver(state: SyncState, checkpoint: SeenCheckpoint): void {
  // A write that was under way is still on the disk, and will go again from a base that the server knows.
  Object.assign(state, { checkpoint, cursor: 0, adrift: true, unanswered: [] });
  for (const file of Object.values(state.files)) file.server = undefined;
}

/**
 * Gives each note the newest base that the server knows, once everything has been pulled. A note with no bases, as
 * in a rebuilt container, offers its own hash. One with bases has lived through a fork, which deletes nothing.
 */
export async function findBases(run: Run, scan: Scan): Promise<void> {
  const { client, state } = run;
  const found = new Map<string, string[]>();
  const questions: { filePath: string; sha256: string[] }[] = [];

  for (const [filePath, { bases, server }] of Object.entries(state.files)) {
    const local = scan.notes.get(filePath)?.sha256;
    if (!server || (local === undefined && !isBlocked(scan, filePath))) continue;
    if (local === server.sha256) found.set(filePath, [local]);
    else if (bases.length === 0) questions.push({ filePath, sha256: local ? [local] : [] });
    else if (server.sha256 !== ABSENT) questions.push({ filePath, sha256: candidates(bases) });
  }

  for (let at = 0; at < questions.length; at += MAX_PAGE_ITEMS) {
    const files = questions.slice(at, at + MAX_PAGE_ITEMS);
    const { bases } = await witnessed(run, (request, options) =>
      client.findBases({ ...request, files }, options),
    );
    for (const [index, { filePath, sha256 }] of files.entries()) {
      const newest = sha256.indexOf(bases[index] ?? ABSENT);
      if (newest >= 0) found.set(filePath, sha256.slice(newest));
    }
  }

  for (const path of Object.keys(state.files)) {
    Object.assign(fileState(state, path), { bases: found.get(path) ?? [], held: undefined });
  }
  state.adrift = false;
}

/** A text that the note went back to may be known only from its first time, so it counts as that old. */
function candidates(bases: string[]): string[] {
  return bases.filter((base, at) => base !== ABSENT && bases.lastIndexOf(base) === at);
}
