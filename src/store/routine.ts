import { isDeepStrictEqual } from "node:util";
import type { Reader } from "./sql.js";

/**
 * Work that may be too long for the main thread. Another thread finds `run` by its name, so `module` must export it.
 * Its input and output are copied between the threads, and so must be plain data.
 */
export interface Routine<Input, Output, Db = Reader> {
  /** The `import.meta.url` of that module. */
  module: string;
  run(db: Db, input: Input): Output;
}

/** A routine with its input, as a thread is sent it. */
export interface Order {
  module: string;
  name: string;
  input: unknown;
}

export function orderOf<Input>({ module, run }: Routine<Input, unknown, never>, input: Input): Order {
  return { module, name: run.name, input };
}

/** Work on this much text takes some tens of milliseconds at worst, and usually less than starting a thread. */
export const MAX_INLINE_BYTES = 100_000;

/** Undoes a write that needs a long computation. The store has that done, and runs the write again. */
export class Uncomputed extends Error {
  constructor(readonly order: Order) {
    super(`${order.name} has not been computed yet`);
  }
}

/** What threads have computed for one write, over all its runs. */
export class Computations {
  readonly #done: { order: Order; result?: { output: unknown } }[] = [];

  get count(): number {
    return this.#done.length;
  }

  /** Without a result, the write will run the routine itself. */
  add(order: Order, result?: { output: unknown }): void {
    this.#done.push({ order, result });
  }

  /** See `Transaction.compute`. A result counts only for the very same input, so it is never out of date. */
  get<Input, Output>(db: Reader, routine: Routine<Input, Output>, input: Input, bytes: number): Output {
    if (bytes <= MAX_INLINE_BYTES) return routine.run(db, input);
    const order = orderOf(routine, input);
    const done = this.#done.find((each) => isDeepStrictEqual(each.order, order));
    if (!done) throw new Uncomputed(order);
    return done.result ? (done.result.output as Output) : routine.run(db, input);
  }
}
