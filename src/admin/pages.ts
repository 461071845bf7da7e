import { useEffect } from "preact/hooks";
import { type Key, type Load, type LoadOptions, useLoad } from "./load.js";
import { go, hrefWith, replace, useParam } from "./route.js";

// The page that a list is on lives in the URL, so that Back, a reload and a copied link all lead to it.

export const PAGE_SIZE = 25;

export interface Pages<Item> extends Load<Item[]> {
  number: number;
  /** The number of the last page, where that is known. */
  last?: number;
  previous?(): void;
  next?(): void;
}

interface PageOptions extends Pick<LoadOptions, "pollMs"> {
  /** The list's name in the URL, for a view with several. */
  param?: `${string}page`;
  pageSize?: number;
}

/** Loads one page of a list at a time. `field` names the list in an answer. */
export function usePages<
  Field extends string,
  Answer extends Record<Field, unknown[]> & { nextPageToken: string },
>(
  key: Key,
  field: Field,
  load: (page: { pageSize: number; pageToken: string }) => Promise<Answer>,
  { param = "page", pageSize = PAGE_SIZE, pollMs }: PageOptions = {},
): Pages<Answer[Field][number]> & { answer?: Answer } {
  // A token leads forward only, so the URL holds that of every page so far. A token may be any text but NUL.
  const tokens = useParam(param).split("\0").filter(Boolean);
  const pageToken = tokens.at(-1) ?? "";
  const { value, ...state } = useLoad([...key, pageToken], () => load({ pageSize, pageToken }), {
    pollMs,
    keepPrevious: true,
  });
  const linkTo = (tokens: string[]) => hrefWith({ [param]: tokens.join("\0") });

  // Its items have gone, which says nothing of the pages before it.
  const isPastEnd = tokens.length > 0 && value?.[field].length === 0 && !value.nextPageToken;
  useEffect(() => {
    if (isPastEnd && !state.isPrevious) replace(linkTo(tokens.slice(0, -1)));
  }, [isPastEnd, state.isPrevious, pageToken]);

  const next = () => state.isPrevious || go(linkTo([...tokens, value?.nextPageToken ?? ""]));
  return {
    ...state,
    value: isPastEnd ? undefined : value?.[field],
    answer: value,
    number: tokens.length + 1,
    previous: tokens.length > 0 ? () => go(linkTo(tokens.slice(0, -1))) : undefined,
    next: value?.nextPageToken || (state.isPrevious && tokens.length === 0) ? next : undefined,
  };
}

/** The same for a list that has been loaded whole. It opens at the page of the item whose index is `startAt`. */
export function usePagesOf<Item>(
  { value: all, error }: Load<Item[]>,
  { param = "page", pageSize = PAGE_SIZE, startAt = 0 }: PageOptions & { startAt?: number } = {},
): Pages<Item> {
  const last = Math.max(1, Math.ceil((all?.length ?? 0) / pageSize));
  const first = Math.floor(startAt / pageSize) + 1;
  const number = Math.min(last, Math.max(1, Number.parseInt(useParam(param), 10) || first));
  const turnTo = (number: number) => () =>
    go(hrefWith({ [param]: number === first ? undefined : `${number}` }));
  return {
    value: all?.slice((number - 1) * pageSize, number * pageSize),
    error,
    number,
    last,
    previous: number > 1 ? turnTo(number - 1) : undefined,
    next: number < last ? turnTo(number + 1) : undefined,
  };
}

/** Reads every page of a list, for a view that filters or counts it. */
export async function loadAll<
  Field extends string,
  Answer extends Record<Field, unknown[]> & { nextPageToken: string },
>(field: Field, load: (page: { pageToken: string }) => Promise<Answer>): Promise<Answer[Field][number][]> {
  const answers = [await load({ pageToken: "" })];
  for (const { nextPageToken } of answers)
    if (nextPageToken) answers.push(await load({ pageToken: nextPageToken }));
  return answers.flatMap((answer) => answer[field]);
}
