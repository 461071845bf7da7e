/** Reads every page of a list, and joins their `field`. `read` is given the token of the page to ask for. */
export async function allItems<
  Field extends string,
  Page extends Record<Field, unknown[]> & { nextPageToken: string },
>(field: Field, read: (pageToken: string) => Promise<Page>): Promise<Page[Field][number][]> {
  const items = [];
  let pageToken = "";
  do {
    const page = await read(pageToken);
    items.push(...page[field]);
    pageToken = page.nextPageToken;
  } while (pageToken !== "");
  return items;
}
