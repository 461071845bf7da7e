import type { Effort } from "../../notes/clash-authors.js";
import { MAX_PAGE_BYTES, MAX_PAGE_ITEMS } from "../../protocol/limits.js";
import { invalid } from "../../protocol/refusal.js";
import type { Page } from "../../store/sql.js";

export interface PageRequest {
  pageSize: number;
  pageToken: string;
}

export function pageSize(asked: number, { usual = MAX_PAGE_ITEMS, max = MAX_PAGE_ITEMS } = {}): number {
  if (asked > max) throw invalid(`page_size is at most ${max}`);
  return asked || usual;
}

/** The number in a page token, or `first` for the first page. */
export function tokenNumber(pageToken: string, first: number): number {
  if (pageToken === "") return first;
  if (!/^\d{1,15}$/.test(pageToken))
    throw invalid("page_token must be the next_page_token of an earlier answer");
  return Number(pageToken);
}

/** The most that a field's tag, with its length or its number, takes in protobuf. */
const FIELD_BYTES = 12;

/** At least the size of a value in protobuf. Encoding it to find out would double the cost of every answer. */
export function encodedBytes(value: unknown): number {
  if (value === undefined) return 0;
  if (typeof value === "string") return FIELD_BYTES + Buffer.byteLength(value);
  if (typeof value !== "object" || value === null) return FIELD_BYTES;
  return Object.values(value).reduce<number>((sum, field) => sum + encodedBytes(field), FIELD_BYTES);
}

/** Naming the authors of a file's clashes reads its history. A page ends past this, which is some dozens of notes. */
const MAX_EFFORT = 4_000_000;

/** The room in one answer, which several lists may share. Its first item always fits, however large. */
export class PageRoom {
  #isEmpty = true;
  readonly #effort: Effort = { spent: 0 };

  constructor(
    private items: number,
    private bytes = MAX_PAGE_BYTES,
  ) {}

  /** Counts a text that will go with the item that is being made. */
  reserve(bytes: number): void {
    this.bytes -= 2 * FIELD_BYTES + bytes;
  }

  /** Takes items, in order, until one does not fit. It reads no row after that one. */
  fill<Row, Item>(
    rows: Iterable<Row>,
    toItem: (row: Row, effort: Effort) => Item,
  ): { items: Item[]; hasMore: boolean } {
    const items: Item[] = [];
    for (const row of rows) {
      if (this.items <= 0 || this.bytes < 0 || this.#effort.spent > MAX_EFFORT)
        return { items, hasMore: true };
      const item = toItem(row, this.#effort);
      this.bytes -= encodedBytes(item);
      if (this.bytes < 0 && !this.#isEmpty) return { items, hasMore: true };
      items.push(item);
      this.items--;
      this.#isEmpty = false;
    }
    return { items, hasMore: false };
  }

  /** One page of a list, and the token of the next. `rows` must hold one to spare, if there is one. */
  page<Row, Item>(
    rows: Row[],
    toItem: (row: Row, effort: Effort) => Item,
    tokenOf: (last: Row) => string | number,
  ) {
    const { items, hasMore } = this.fill(rows, toItem);
    const last = rows[items.length - 1];
    return { items, nextPageToken: hasMore && last !== undefined ? String(tokenOf(last)) : "" };
  }
}

/** Cuts rows that were read with one to spare down to a page, and says where the next page starts. */
export function cutPage<Row>(rows: Row[], size: number, tokenOf: (last: Row) => string | number) {
  return new PageRoom(size).page(rows, (row) => row, tokenOf);
}

/** One page of a list that runs from the newest row to the oldest. */
export function newestFirst<Row>(
  request: PageRequest,
  read: (page: Page) => Row[],
  positionOf: (row: Row) => number,
  size = pageSize(request.pageSize),
) {
  const before = tokenNumber(request.pageToken, Number.MAX_SAFE_INTEGER);
  return cutPage(read({ before, size: size + 1 }), size, positionOf);
}
