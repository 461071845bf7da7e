import { type Clock, MINUTE_MS, SECOND_MS } from "../platform/clock.js";
import { MAX_PAGE_BYTES, MAX_PAGE_ITEMS } from "../protocol/limits.js";
import { RecallError } from "../sdk/recall-error.js";
import type { SyncState } from "./state.js";

const KIB = 1024;
/** The first batch gets through a link of 50 KB/s within the time that a hook has. */
const BATCH_BYTES = { min: 4 * KIB, first: 64 * KIB, max: MAX_PAGE_BYTES };
/** A batch that takes about this long loses little when it is cut off, and spends little on round trips. */
const BATCH_MS = SECOND_MS;
/** One large note may need longer than the usual minute. This allows for a link of 10 KB/s. */
const SLOWEST_BYTES_PER_MS = 10;
/** The owner hears of a link that spends this long below this speed, counted before compression. */
const SLOW = { ms: 3 * SECOND_MS, bytesPerMs: 500 };

export type Pace = ReturnType<typeof createPace>;

/** Sizes the batches of one sync to the link, so that an attempt which is cut off keeps nearly all of its progress. */
export function createPace(state: Pick<SyncState, "batchBytes">, clock: Clock) {
  let bytes = state.batchBytes ?? BATCH_BYTES.first;
  let ceiling = BATCH_BYTES.max;
  let slowMs = 0;

  function resize(wanted: number): void {
    bytes = Math.round(Math.max(BATCH_BYTES.min, Math.min(wanted, ceiling)));
    state.batchBytes = bytes < BATCH_BYTES.first ? bytes : undefined;
  }

  const pace = {
    isSlow: false,
    get bytes() {
      return bytes;
    },

    /**
     * Makes one call with as many of the first items as fit a batch, and at least one. If they prove too much for the
     * link or for a proxy on it, it tries again with fewer.
     */
    async carry<Item, Answer>(
      items: Item[],
      sizeOf: (item: Item) => number,
      call: (batch: Item[], timeoutMs?: number) => Promise<Answer>,
    ): Promise<Answer> {
      let [count, size] = [0, 0];
      for (const item of items.slice(0, MAX_PAGE_ITEMS)) {
        if (count > 0 && size + sizeOf(item) > bytes) break;
        [count, size] = [count + 1, size + sizeOf(item)];
      }
      const startedAt = clock.now();
      try {
        const timeoutMs = size > 2 * BATCH_BYTES.first ? MINUTE_MS + size / SLOWEST_BYTES_PER_MS : undefined;
        const answer = await call(items.slice(0, count), timeoutMs && Math.round(timeoutMs));
        const tookMs = clock.now() - startedAt;
        if (size > BATCH_BYTES.min && size < tookMs * SLOW.bytesPerMs) slowMs += tookMs;
        pace.isSlow ||= slowMs > SLOW.ms;
        if (size > bytes / 2) resize(bytes * growthAfter(tookMs));
        return answer;
      } catch (error) {
        const reason = error instanceof RecallError ? error.reason : undefined;
        const isCutOff = reason === "timeout" || reason === "cancelled";
        pace.isSlow ||= isCutOff && (slowMs > BATCH_MS / 2 || size > BATCH_BYTES.first / 2);
        if (count === 1 || size <= BATCH_BYTES.min) throw error;
        if (reason === "too_large") ceiling = size / 2;
        // Some proxies refuse a large body by cutting the connection.
        if (isCutOff || reason === "too_large" || reason === "unreachable") resize(size / 2);
        if (reason !== "too_large" && reason !== "timeout") throw error;
        return pace.carry(items, sizeOf, call);
      }
    },
  };
  return pace;
}

function growthAfter(ms: number): number {
  if (ms < BATCH_MS / 4) return 16;
  if (ms < BATCH_MS * 0.75) return 2;
  return ms < BATCH_MS * 4 ? 1 : 0.5;
}
