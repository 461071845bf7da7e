import { useEffect, useState } from "preact/hooks";
import { sharedValue } from "./shared-value.js";

/** Neither field is set while the first answer is awaited. After a failed reload, both are. */
export interface Load<Value> {
  value?: Value;
  error?: unknown;
}

export const PAGE_SIZE = 25;
/** For views of things that change without the reader, such as waiting machines. */
export const POLL_MS = 5000;

const generation = sharedValue(0);

/** Has everything on the page load again. */
export function reload(): void {
  generation.set(generation.get() + 1);
}

/** Loads a value, and again whenever `inputs` change, after `reload`, and every `pollMs` while the page is in view. */
export function useLoad<Value>(
  load: () => Promise<Value>,
  inputs: (string | undefined)[] = [],
  pollMs?: number,
): Load<Value> {
  const key = JSON.stringify(inputs);
  const [state, setState] = useState<Load<Value> & { key?: string }>({});

  useEffect(() => {
    let wanted = true;
    let timer: number | undefined;
    async function run() {
      try {
        const value = await load();
        if (wanted) setState({ key, value });
      } catch (error) {
        if (wanted) setState((last) => ({ key, error, value: last.key === key ? last.value : undefined }));
      }
      poll();
    }
    // Each request keeps the session alive, so a hidden tab makes none, and its session can go idle.
    function poll() {
      if (wanted && pollMs) timer = setTimeout(() => void (document.hidden ? poll() : run()), pollMs);
    }
    void run();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [key, generation.use()]);

  return state.key === key ? state : {};
}

export interface Pages<Item> extends Load<Item[]> {
  number: number;
  previous?(): void;
  next?(): void;
}

/** Loads one page of a list at a time. `field` names the list in an answer. */
export function usePages<
  Field extends string,
  Answer extends Record<Field, unknown[]> & { nextPageToken: string },
>(
  field: Field,
  load: (page: { pageSize: number; pageToken: string }) => Promise<Answer>,
  pollMs?: number,
): Pages<Answer[Field][number]> {
  const [tokens, setTokens] = useState([""]);
  const pageToken = tokens.at(-1) ?? "";
  const { value, error } = useLoad(() => load({ pageSize: PAGE_SIZE, pageToken }), [pageToken], pollMs);
  return {
    value: value?.[field],
    error,
    number: tokens.length,
    previous: tokens.length > 1 ? () => setTokens(tokens.slice(0, -1)) : undefined,
    next: value?.nextPageToken ? () => setTokens([...tokens, value.nextPageToken]) : undefined,
  };
}

/** The same for a list that the server sends whole. It is kept up to date. */
export function usePagesOf<Item>(loadAll: () => Promise<Item[]>): Pages<Item> {
  async function load({ pageToken }: { pageToken: string }) {
    const [all, end] = [await loadAll(), Number(pageToken) + PAGE_SIZE];
    return { items: all.slice(Number(pageToken), end), nextPageToken: end < all.length ? `${end}` : "" };
  }
  return usePages("items", load, POLL_MS);
}
