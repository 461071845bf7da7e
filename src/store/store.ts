import type { MerkleTree } from "../audit/tree.js";
import { type Clock, systemClock } from "../platform/clock.js";
import type { Refusal } from "../protocol/refusal.js";
import { loadTree } from "./audit-log.js";
import { BUSY_TIMEOUT_MS, type Connection, openDatabase, sqliteCode } from "./database.js";
import { createSql, type Reader } from "./sql.js";
import type { Origin, Transaction } from "./transaction.js";
import { type Commit, Writer } from "./writer.js";

/** The database and its audit tree. The modules beside this one hold the queries, a file for each table. */
export class Store {
  /** Sees committed state only, because a group of writes runs and commits within one tick. */
  readonly db: Reader;
  readonly tree: Omit<MerkleTree, "append" | "appendTile">;
  readonly #writer: Writer;

  /** `path` may be `IN_MEMORY`, for tests. */
  static open(path: string, clock: Clock = systemClock): Store {
    const connection = openDatabase(path);
    try {
      return new Store(connection, clock);
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  private constructor(
    /** For pragmas. Rows are changed through `write` alone. */
    readonly connection: Connection,
    clock: Clock,
  ) {
    const sql = createSql(connection);
    const tree = connection.transaction(() => loadTree(sql))();
    this.db = sql;
    this.tree = tree;
    this.#writer = new Writer(connection, sql, tree, clock);
  }

  /** Resolves once the write's rows and leaves are on disk. A crash or a throw keeps both or neither. */
  write<T>(origin: Origin, run: (tx: Transaction) => T): Promise<T> {
    return this.#writer.write(origin, run);
  }

  /** Why the database could not be written, until something is written again. */
  get failure(): Refusal | undefined {
    return this.#writer.failure;
  }

  /** The `at` that a leaf written now would get: the clock's time, unless the log is already past it. */
  get at(): string {
    return this.#writer.at;
  }

  /** Catches the tree up with other processes. Never call it inside a write. */
  refresh(): void {
    this.#writer.refresh();
  }

  onCommit(listener: (commit: Commit) => void): void {
    this.#writer.listeners.add(listener);
  }

  /**
   * Copies the write-ahead log into the database file, and returns whether all of it went. PASSIVE waits for
   * nothing. TRUNCATE waits for readers up to the busy timeout, and leaves the log empty.
   */
  checkpointWal(mode: "PASSIVE" | "TRUNCATE"): boolean {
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
      this.#writer.flush();
      return this.checkpointWal("TRUNCATE");
    } catch (error) {
      // The commits are safe in the log, and the next open finds them.
      if (/^SQLITE_(FULL|IOERR)/.test(sqliteCode(error) ?? "")) return false;
      throw error;
    } finally {
      this.connection.close();
    }
  }
}
