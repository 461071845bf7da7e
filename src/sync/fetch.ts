// A sync first lists what changed, which is cheap and writes no leaf, and then reads only the texts that it needs.
import type { ClashAuthors, File } from "../../gen/recall/v1/file_pb.js";
import { MAX_PAGE_ITEMS } from "../protocol/limits.js";
import { sha256 } from "../protocol/sha256.js";
import type { Exchange } from "./exchange.js";
import { INDEX } from "./note-names.js";
import type { Pace } from "./pace.js";
import { ABSENT, type Author, type ServerFile, type SyncState } from "./state.js";

/** In place of a hash. It equals no base and names no text, so the note is reported and every sync asks again. */
const DAMAGED = "damaged";
/** About what a file takes in an answer, without its text. */
const LISTED_BYTES = 128;

/** How many files a listing of that size holds. */
export const pageSizeFor = (bytes: number) => Math.min(MAX_PAGE_ITEMS, Math.ceil((2 * bytes) / LISTED_BYTES));

/** A file is believed only if it is plainly a delete or plainly not. */
export function toServerFile(file: File): ServerFile {
  const { deleted, sha256, sizeBytes: size, renamedTo, forgottenAt, person, sourceEnv, session } = file;
  const isClear = deleted === (sha256 === ABSENT);
  return {
    sha256: isClear ? sha256 : DAMAGED,
    seq: Number(file.seq),
    size,
    renamedTo,
    forgottenAt,
    writer: { person, sourceEnv, session },
    ...clashesOf(file),
  };
}

export function clashesOf({ clash, clashes }: { clash: boolean; clashes: ClashAuthors[] }) {
  const author = ({ sourceEnv = "", createdAt = "" }: Partial<Author> = {}) => ({ sourceEnv, createdAt });
  return clash
    ? { clash, sides: clashes.map(({ stored, incoming }) => [author(stored), author(incoming)]) }
    : {};
}

export interface Fetched {
  file?: File;
  /** Missing unless it has the hash that came with it. */
  text?: string;
}

/** Reads files in batches, each by path. The index goes first, as a session needs it most, and large notes last. */
export async function* fetchTexts(exchange: Exchange, pace: Pace, { files }: SyncState, paths: string[]) {
  const sizeOf = (path: string) => (files[path]?.server?.size ?? 0) + LISTED_BYTES;
  let left = inSendingOrder(paths, (path) => path, sizeOf);
  async function fetchBatch(asked: string[], timeoutMs?: number) {
    const page = await exchange.pull(asked, timeoutMs);
    const answered = new Map(page.files.map((file) => [file.filePath, file]));
    // A page that is full ends early, and the rest is asked for again.
    const end = page.hasMore ? Math.max(1, asked.findLastIndex((path) => answered.has(path)) + 1) : undefined;
    return new Map(asked.slice(0, end).map((path) => [path, checked(answered.get(path))]));
  }
  const fetchNext = () => (left.length > 0 ? pace.carry(left, sizeOf, fetchBatch) : undefined);
  for (let next = fetchNext(); next; ) {
    const batch = await next;
    left = left.slice(batch.size);
    // It travels while this batch is written. Its failure is met above, or not at all if the caller has given up.
    next = fetchNext();
    next?.catch(() => {});
    yield batch;
  }
}

/** The same, all at once. */
export async function fetchAll(...wanted: Parameters<typeof fetchTexts>): Promise<Map<string, Fetched>> {
  const all = [];
  for await (const batch of fetchTexts(...wanted)) all.push(...batch);
  return new Map(all);
}

function checked(file: File | undefined): Fetched {
  const isWhole = file?.content !== undefined && !file.deleted && sha256(file.content) === file.sha256;
  return { file, text: isWhole ? file.content : undefined };
}

/** The index, then the small notes, then the large ones. So on a slow link a large note holds up no other. */
export function inSendingOrder<Item>(
  items: Item[],
  pathOf: (item: Item) => string,
  sizeOf: (item: Item) => number,
) {
  const rankOf = (item: Item) => (pathOf(item) === INDEX ? -1 : Math.floor(sizeOf(item) / 32_768));
  return items.toSorted((one, other) => rankOf(one) - rankOf(other));
}
