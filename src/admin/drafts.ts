import { useMemo } from "preact/hooks";
import { sharedValue } from "./shared-value.js";

// What has been typed and not yet saved. It is in the tab's own storage, which outlasts a reload and a new sign-in,
// and leaves no note's text behind on a borrowed computer.

const PREFIX = "recall-draft ";

const drafts = new Map<string, ReturnType<typeof sharedValue<unknown>>>();

export interface Draft<Value> {
  /** The latest value, also after the component has gone. */
  get(): Value | undefined;
  /** Undefined discards it. */
  set(value: Value | undefined): void;
}

/** A draft of anything that is fit for JSON. `name` says what it is a draft of. */
export function useDraft<Value>(name: string): [Value | undefined, Draft<Value>] {
  const key = PREFIX + name;
  const shared =
    drafts.get(key) ?? sharedValue<unknown>(JSON.parse(sessionStorage.getItem(key) ?? "null") ?? undefined);
  drafts.set(key, shared);

  function set(value: Value | undefined) {
    shared.set(value);
    // First, so that a draft too large to store does not leave an older one to come back in its place.
    sessionStorage.removeItem(key);
    try {
      if (value !== undefined) sessionStorage.setItem(key, JSON.stringify(value));
    } catch {
      // It is still in memory, and the browser asks before the page is left.
    }
  }
  return [
    shared.use() as Value | undefined,
    useMemo(() => ({ get: shared.get as Draft<Value>["get"], set }), [key]),
  ];
}

addEventListener("beforeunload", (event) => {
  const isUnstored = [...drafts].some(
    ([key, draft]) => draft.get() !== undefined && !sessionStorage.getItem(key),
  );
  if (isUnstored) event.preventDefault();
});
