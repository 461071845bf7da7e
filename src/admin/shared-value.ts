import { useLayoutEffect, useState } from "preact/hooks";

/** A value that lives outside any component. Those that `use` it render again when it is set. */
export function sharedValue<Value>(value: Value) {
  const listeners = new Set<(value: Value) => void>();
  return {
    get: () => value,
    set(next: Value): void {
      value = next;
      for (const listener of listeners) listener(next);
    },
    use(): Value {
      const [, rerender] = useState(value);
      useLayoutEffect(() => {
        listeners.add(rerender);
        return () => void listeners.delete(rerender);
      }, []);
      return value;
    },
  };
}
