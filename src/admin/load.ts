import { keepPreviousData, QueryClient, useQuery } from "@tanstack/preact-query";
import { SECOND_MS } from "../platform/clock.js";

/** Neither field is set while the first answer is awaited. After a failed reload, both are. */
export interface Load<Value> {
  value?: Value;
  error?: unknown;
  /** The value is that of the key before, kept on screen until this one's has come. */
  isPrevious?: boolean;
}

export interface LoadOptions {
  /** How often to load it again while the tab is in view. False for what never changes. */
  pollMs?: number | false;
  /** Goes on showing the last value while that of a changed key loads. */
  keepPrevious?: boolean;
}

/** Names what is loaded and everything that it depends on, as `["file", note]`. It must be fit for JSON. */
export type Key = [name: string, ...inputs: unknown[]];

/** Each request keeps the session alive. The library makes none from a hidden tab, whose session can so go idle. */
export const POLL_MS = 5 * SECOND_MS;

const client = new QueryClient({
  defaultOptions: {
    queries: {
      // A view that is opened again shows nothing old, even for a moment.
      gcTime: 0,
      // The next poll is the retry, and meanwhile the failure is shown.
      retry: false,
      // A browser that thinks it is offline can still reach a server on its own machine.
      networkMode: "always",
    },
  },
});

/** Has everything on the page, or what has this name, load again, and resolves once it has. It never rejects. */
export function reload(name?: string): Promise<void> {
  return client.invalidateQueries({ queryKey: name ? [name] : undefined });
}

/** Gives up on every answer that is still awaited. A view that opens later would otherwise take it for its own. */
export function abandonLoads(): void {
  void client.cancelQueries();
}

/** Loads a value and follows the server: by polling, when the tab comes back into view, and after every form. */
export function useLoad<Value>(
  key: Key,
  load: () => Promise<Value>,
  { pollMs = POLL_MS, keepPrevious }: LoadOptions = {},
): Load<Value> {
  const { data, error, isPlaceholderData } = useQuery(
    {
      queryKey: key,
      // Boxed, because the library takes `undefined` for a mistake.
      queryFn: async () => ({ value: await load() }),
      refetchInterval: pollMs,
      placeholderData: keepPrevious ? keepPreviousData : undefined,
    },
    client,
  );
  return { value: data?.value, error: error ?? undefined, isPrevious: isPlaceholderData };
}
