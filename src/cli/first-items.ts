/** Reads pages of at most `maxPageSize` until it has `limit` items, or there are no more. */
export async function firstItems<
  Field extends string,
  Page extends Record<Field, unknown[]> & { nextPageToken: string },
>(
  field: Field,
  { limit, maxPageSize }: { limit: number; maxPageSize: number },
  read: (page: { pageSize: number; pageToken: string }) => Promise<Page>,
): Promise<{ items: Page[Field][number][]; hasMore: boolean }> {
  const items = [];
  let pageToken = "";
  do {
    const page = await read({ pageSize: Math.min(limit - items.length, maxPageSize), pageToken });
    items.push(...page[field]);
    pageToken = page.nextPageToken;
  } while (pageToken && items.length < limit);
  return { items, hasMore: pageToken !== "" };
}
