import { type Clock, systemClock } from "../platform/clock.js";
import { Refusal } from "../protocol/refusal.js";
import { BUSY_TIMEOUT_MS, type OpenOptions, openDatabase, sqliteCode } from "./database.js";
import type { Reserve } from "./reserve.js";
import { Computations, type Order, orderOf, type Routine, Uncomputed } from "./routine.js";
import { createLane, Threads } from "./threads.js";
import { HOST, type Origin, type Transaction } from "./transaction.js";
import { Writer } from "./writer.js";

/**
 * A write needs another computation if its note has changed during the last. After this many, other writes wait for
 * the next, so that a note which changes all the time cannot keep a write out for ever.
 */
const MAX_OVERTAKEN = 3;

interface StoreOptions extends OpenOptions {
  reserve?: Reserve;
}

/** A database that is open for reading and writing. The modules beside this one hold its queries. */
export class Store extends Writer {
  /** Two, so that one slow search does not hold up the rest. */
  readonly #reading = createLane(2);
  /** One write at a time, since two that merge into one note would undo each other's work. */
  readonly #computing = createLane(1);

  /** `path` may be `IN_MEMORY`, for tests. */
  static open(path: string, clock: Clock = systemClock, options: StoreOptions = {}): Store {
    const connection = openDatabase(path, options);
    try {
      return new Store(connection, clock, new Threads(path), options.reserve);
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  /**
   * Runs `run`, which must be synchronous, under the write lock. Resolves once its rows and leaves are on disk and
   * in the tree. If it throws, neither is kept. It may be undone and run again, so it must change nothing else.
   */
  write<T>(origin: Origin, run: (tx: Transaction) => T): Promise<T> {
    // A host command keeps no request waiting, and no other thread can open a database that is in memory.
    if (origin === HOST || this.connection.memory) return this.enqueue(origin, run);
    return this.enqueue(origin, run, new Computations()).catch((error) => {
      if (!(error instanceof Uncomputed)) throw error;
      return this.#computing(() => this.#writeWithThread(origin, run));
    });
  }

  /** Runs a routine on another thread, where it sees what has been committed, as of one moment. */
  async read<Input, Output>(routine: Routine<Input, Output>, input: Input): Promise<Output> {
    if (this.connection.memory) return routine.run(this.db, input);
    return this.#reading(() => this.threads.run(orderOf(routine, input)));
  }

  async #writeWithThread<T>(origin: Origin, run: (tx: Transaction) => T): Promise<T> {
    for (const computations = new Computations(); ; ) {
      try {
        return await this.enqueue(origin, run, computations);
      } catch (error) {
        if (!(error instanceof Uncomputed)) throw error;
        const result = this.#compute(error.order);
        computations.add(
          error.order,
          await (computations.count < MAX_OVERTAKEN ? result : this.holdWrites(result)),
        );
      }
    }
  }

  async #compute(order: Order): Promise<{ output: unknown } | undefined> {
    try {
      return { output: await this.threads.run(order) };
    } catch (error) {
      // The thread could not find a text: the write itself stores it, or it has been forgotten. The write knows which.
      if (error instanceof Refusal) return undefined;
      throw error;
    }
  }

  /**
   * Copies the write-ahead log into the database file, and returns whether all of it went. PASSIVE waits for
   * nothing. TRUNCATE waits for readers up to the busy timeout, and leaves the log empty.
   */
  flushWal(mode: "PASSIVE" | "TRUNCATE"): boolean {
    const timeout = this.connection.pragma("busy_timeout", { simple: true });
    this.connection.pragma(`busy_timeout = ${BUSY_TIMEOUT_MS}`);
    try {
      const row = this.db.get<{ busy: number; log: number; checkpointed: number }>(
        `PRAGMA wal_checkpoint(${mode})`,
      );
      return row?.busy === 0 && row.log === row.checkpointed;
    } finally {
      this.connection.pragma(`busy_timeout = ${timeout}`);
    }
  }

  /** Commits what is waiting and closes. Returns whether the database file is now whole without its log. */
  close(): boolean {
    try {
      this.commitWaiting();
      return this.flushWal("TRUNCATE");
    } catch (error) {
      // The commits are safe in the log, and the next open finds them.
      if (/^SQLITE_(FULL|IOERR)/.test(sqliteCode(error) ?? "")) return false;
      throw error;
    } finally {
      this.connection.close();
    }
  }
}
