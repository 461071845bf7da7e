import { MAX_BASE_CANDIDATES, MAX_PAGE_ITEMS } from "../protocol/limits.js";
import type { Disk } from "./disk.js";
import type { Exchange } from "./exchange.js";
import { isBlocked, type Scan } from "./scan.js";
import { ABSENT, baseOf, type Incoming, type SyncState } from "./state.js";

/** Keeps a request for bases under what proxies usually allow. */
const MAX_HASHES = 8000;

/** The id of an empty file that a sync stages after its texts, and that stays until the sync has ended. */
export function markerOf(incoming: Incoming[]): string | undefined {
  const id = incoming.find(({ stagedId }) => stagedId)?.stagedId;
  return id && `${id}-marker`;
}

/**
 * The changes to the disk that a sync had made when it was cut off. A text that is still staged never reached its
 * file. One that is gone did, so an edit made since then started from it. But if the marker is gone too, something
 * else may have cleared them all away, and a file that looks untouched is taken to be so.
 */
export function findApplied(disk: Disk, state: SyncState, scan: Scan): Incoming[] {
  if (state.incoming.length === 0) return [];
  const staged = new Set(disk.staged());
  const isUndisturbed = staged.has(markerOf(state.incoming) ?? "");
  return state.incoming.filter(({ path, stagedId }) => {
    const local = isBlocked(scan, path) ? undefined : (scan.notes.get(path)?.sha256 ?? ABSENT);
    if (stagedId === undefined) return local === ABSENT;
    return !staged.has(stagedId) && (isUndisturbed || local !== baseOf(state.files[path]));
  });
}

/**
 * Each note's bases from the newest that the server knows, for a state that has just listed everything. A note with
 * no bases, as in a rebuilt container, offers its own hash. One with bases has lived through a fork: if it is
 * missing on either side it gets none, so that the other side's copy comes back and nothing is deleted.
 */
export async function findBases(
  exchange: Exchange,
  state: SyncState,
  scan: Scan,
): Promise<Map<string, string[]>> {
  const found = new Map<string, string[]>();
  const questions: { filePath: string; sha256: string[] }[] = [];

  for (const [filePath, { bases, server, movedTo }] of Object.entries(state.files)) {
    const local = scan.notes.get(filePath)?.sha256;
    // A rename that the server has lost is made again, from the base that the note had under either name.
    const moved = movedTo && scan.notes.has(movedTo) ? state.files[movedTo] : undefined;
    if (moved && !moved.server && server?.sha256 && local === undefined)
      questions.push({
        filePath,
        sha256: candidates([...moved.bases, ...bases]).slice(0, MAX_BASE_CANDIDATES),
      });
    if (!server || (local === undefined && !isBlocked(scan, filePath))) continue;
    // The older bases stay, since another restore may take this text from the server again.
    if (local === server.sha256) found.set(filePath, bases[0] === local ? bases : [local, ...bases]);
    else if (bases.length === 0) questions.push({ filePath, sha256: local ? [local] : [] });
    else if (server.sha256 !== ABSENT) questions.push({ filePath, sha256: candidates(bases) });
  }

  while (questions.length > 0) {
    let hashes = 0;
    const isOver = ({ sha256 }: (typeof questions)[number], at: number) => {
      hashes += sha256.length;
      return at === MAX_PAGE_ITEMS || hashes > MAX_HASHES;
    };
    const end = questions.findIndex(isOver);
    const files = questions.splice(0, end === -1 ? questions.length : end);
    const { bases } = await exchange.findBases(files);
    for (const [index, { filePath, sha256 }] of files.entries()) {
      const newest = sha256.indexOf(bases[index] ?? ABSENT);
      if (newest >= 0) found.set(filePath, sha256.slice(newest));
    }
  }
  return found;
}

/**
 * A note that went from text A to B and back to A has A among its bases twice. A restored server may know A only
 * from before B, and taking it for the newest base would hide the edit that led back to it. So A keeps its older place.
 */
function candidates(bases: string[]): string[] {
  return bases.filter((base, at) => base !== ABSENT && bases.lastIndexOf(base) === at);
}
