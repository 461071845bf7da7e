import { useLayoutEffect, useState } from "preact/hooks";

/** A value that lives outside any component. Those that `use` it render again when it is set. */
export function sharedValue<Value>(value: Value) {
  const listeners = new Set<() => void>();
  return {
    get: () => value,
    set(next: Value): void {
      value = next;
      for (const listener of listeners) listener();
    },
    use(): Value {
      const [, setRenders] = useState(0);
      useLayoutEffect(() => {
        const rerender = () => setRenders((renders) => renders + 1);
        listeners.add(rerender);
        return () => void listeners.delete(rerender);
      }, [listeners]);
      return value;
    },
  };
}
