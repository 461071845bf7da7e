import { MAX_PAGE_ITEMS } from "../../protocol/limits.js";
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

/** Cuts rows that were read with one to spare down to a page, and says where the next page starts. */
export function cutPage<Row>(rows: Row[], size: number, tokenOf: (last: Row) => string | number) {
  const items = rows.slice(0, size);
  const last = items.at(-1);
  return { items, nextPageToken: rows.length > size && last !== undefined ? String(tokenOf(last)) : "" };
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
