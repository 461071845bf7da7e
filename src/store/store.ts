import { type Clock, systemClock } from "../platform/clock.js";
import { BUSY_TIMEOUT_MS, type OpenOptions, openDatabase, sqliteCode } from "./database.js";
import type { Reserve } from "./reserve.js";
import { Writer } from "./writer.js";

interface StoreOptions extends OpenOptions {
  reserve?: Reserve;
}

/** A database that is open for reading and writing. The modules beside this one hold its queries. */
export class Store extends Writer {
  /** `path` may be `IN_MEMORY`, for tests. */
  static open(path: string, clock: Clock = systemClock, options: StoreOptions = {}): Store {
    const connection = openDatabase(path, options);
    try {
      return new Store(connection, clock, options.reserve);
    } catch (error) {
      connection.close();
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
