import { setImmediate, setTimeout } from "node:timers/promises";
import { type Packed, putPacked, readWhole } from "./deltas.js";
import { unfinishedJobs } from "./jobs.js";
import { PACK_TEXTS, type PackOrder } from "./pack-texts.js";
import type { Reader } from "./sql.js";
import type { Store } from "./store.js";
import { SERVER, type Transaction } from "./transaction.js";
import { lastVersionId } from "./version-ids.js";

// Pushes store whole texts. Packing follows in steps short enough to run between them: it reads some old texts, has
// another thread pack them, and swaps them in one transaction. It keeps no state, so it may be killed at any moment.

/** A step looks at this many whole texts, and takes no further one once it has read this much. */
const STEP_TEXTS = 100;
const STEP_BYTES = 2_000_000;
/** A text that must stay whole is compressed from this size on. A shorter one would gain nothing. */
const MIN_COMPRESSED_BYTES = 256;
/** The free pages that one step gives back to the disk. */
const STEP_PAGES = 500;
/** While pushes come in, a step is followed by a rest this many times as long, up to a limit. */
const REST_PER_WORK = 19;
const MAX_REST_MS = 2000;
/** How many of a note's later versions are tried as a base, before its current text is. */
const BASE_CANDIDATES = 50;

interface PackOptions {
  /** Ends the run after the step that is under way. */
  signal?: AbortSignal;
  onProgress?(done: number, total: number): void;
}

/** Packs every old text that is still whole, and returns how many there were. Current texts are only compressed. */
export async function packHistory(store: Store, { signal, onProgress }: PackOptions = {}): Promise<number> {
  const last = store.db.value<number>("SELECT max(rowid) FROM contents") ?? 0;
  let packed = 0;
  for (let reached = 0; reached < last && !signal?.aborted; await setImmediate()) {
    const [started, newest] = [performance.now(), lastVersionId(store.db)];
    const step = planStep(store.db, reached);
    reached = step.reached ?? last;
    if (step.orders.length === 0) continue;
    const results = await store.read(PACK_TEXTS, step.orders);
    packed += await store.write(SERVER, (tx) => commitStep(tx, results));
    onProgress?.(reached, last);
    if (lastVersionId(store.db) !== newest)
      await setTimeout(Math.min((performance.now() - started) * REST_PER_WORK, MAX_REST_MS));
  }
  while (!signal?.aborted && canShrink(store.db)) {
    await store.write(SERVER, () => store.connection.exec(`PRAGMA incremental_vacuum(${STEP_PAGES})`));
  }
  return packed;
}

/** The server's task. It does nothing until there is a new version, since only that makes a text old. */
export function createPacker(store: Store): (signal: AbortSignal) => Promise<void> {
  let packedUpTo = 0;
  return async (signal) => {
    const newest = lastVersionId(store.db);
    if (newest !== packedUpTo) await packHistory(store, { signal });
    packedUpTo = newest;
  };
}

/** A database that was created without `auto_vacuum` reuses its free pages, but shrinks only when it is rewritten. */
export const shrinksInPlace = (db: Reader) => db.value("PRAGMA auto_vacuum") !== 0;

const canShrink = (db: Reader) => shrinksInPlace(db) && db.value("PRAGMA freelist_count") !== 0;

/** Reads the texts to pack among the next whole ones, which come roughly in the order that they were written. */
function planStep(db: Reader, after: number): { orders: PackOrder[]; reached?: number } {
  const inJobs = textsInJobs(db);
  const orders: PackOrder[] = [];
  const leaving: string[] = [];
  let reached: number | undefined;
  let bytes = 0;
  for (const { rowid, sha256, compresses } of db.all<{ rowid: number; sha256: string; compresses: number }>(
    `SELECT rowid, sha256, typeof(content) = 'text' AND octet_length(content) >= ? AS compresses
     FROM contents WHERE rowid > ? ORDER BY rowid LIMIT ?`,
    ...[MIN_COMPRESSED_BYTES, after, STEP_TEXTS],
  )) {
    reached = rowid;
    const plan = inJobs.has(sha256) ? undefined : planText(db, sha256, leaving);
    const text = (plan || compresses) && readWhole(db, sha256);
    if (!text) continue;
    if (plan) leaving.push(sha256);
    const baseText = plan?.base && readWhole(db, plan.base);
    const base = plan?.base && baseText ? { sha256: plan.base, text: baseText } : undefined;
    orders.push({ sha256, text, base });
    bytes += text.length + (base?.text.length ?? 0);
    if (bytes > STEP_BYTES) break;
  }
  return { orders, reached };
}

/** While the thread worked, a text may have been written again, erased, or packed by another process. */
function commitStep(tx: Transaction, results: Packed[]): number {
  const inJobs = textsInJobs(tx);
  let packed = 0;
  for (const result of results) {
    const isWhole = tx.value("SELECT 1 FROM contents WHERE sha256 = ?", result.sha256);
    const plan = isWhole && !inJobs.has(result.sha256) ? planText(tx, result.sha256, []) : undefined;
    if (plan && plan.base === result.delta?.base) {
      putPacked(tx, result);
      packed++;
    } else {
      tx.run("UPDATE contents SET content = ? WHERE sha256 = ?", result.alone, result.sha256);
    }
  }
  return packed;
}

/** These stay whole, because each write to a note reads the texts of its jobs. */
function textsInJobs(db: Reader): Set<string | undefined> {
  return new Set(
    unfinishedJobs(db).flatMap((job) => [job.stored.sha256, job.incoming.sha256, job.flaggedSha256]),
  );
}

/**
 * How to pack a text, unless it must stay whole. Its base is the next newer text of its note that is whole, and will
 * still be once `earlier` are packed. A base is thus never a delta when it is chosen, so no chain can form a loop.
 */
function planText(db: Reader, sha256: string, earlier: string[]): { base?: string } | undefined {
  const uses = db.all<{ noteId: number; lastId: number; isCurrent: number }>(
    `SELECT note_id, max(versions.id) AS last_id, max(NOT deleted AND files.sha256 = versions.sha256) AS is_current
     FROM versions INDEXED BY versions_by_text JOIN files USING (project_key, file_path)
     WHERE substr(versions.sha256, 1, 8) = substr(?, 1, 8) AND versions.sha256 = ? AND NOT forgotten
     GROUP BY note_id`,
    ...[sha256, sha256],
  );
  const [note] = uses;
  if (!note || uses.some(({ isCurrent }) => isCurrent)) return undefined;
  // A text that notes share gets no base, so that each note's chains end there and never run on into another's.
  if (uses.length > 1) return {};

  const base = db.value<string>(
    `SELECT sha256 FROM (SELECT id, sha256 FROM versions WHERE note_id = ? AND id > ? AND NOT forgotten ORDER BY id LIMIT ?)
     WHERE sha256 IN (SELECT sha256 FROM contents) AND sha256 NOT IN (SELECT value FROM json_each(?)) ORDER BY id`,
    ...[note.noteId, note.lastId, BASE_CANDIDATES, earlier],
  );
  return { base: base ?? currentTextOf(db, note.noteId) };
}

/** Missing if the note is deleted. */
function currentTextOf(db: Reader, noteId: number): string | undefined {
  return db.value(
    `SELECT iif(deleted OR files.sha256 != versions.sha256, NULL, files.sha256)
     FROM versions JOIN files USING (project_key, file_path)
     WHERE note_id = ? AND kind != 'sent' ORDER BY versions.id DESC`,
    noteId,
  );
}
