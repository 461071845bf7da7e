import type { AuditEvent } from "../audit/actions/index.js";
import type { MerkleTree } from "../audit/tree.js";
import { type Clock, isoTime } from "../platform/clock.js";
import { Refusal } from "../protocol/refusal.js";
import { catchUp, lastLeafTime, loadTree, saveTiles } from "./audit-log.js";
import { BUSY_TIMEOUT_MS, sqliteCode } from "./database.js";
import { latestTime, saveLatestTime } from "./dates.js";
import { DISK_FULL, NoRoom, type Reserve } from "./reserve.js";
import { type Computations, Uncomputed } from "./routine.js";
import { type Connection, createSql, type Reader, type Sql } from "./sql.js";
import type { Threads } from "./threads.js";
import {
  createTransaction,
  type Group,
  type HandedOver,
  type Origin,
  type Transaction,
} from "./transaction.js";

/** Past this many waiting writes, callers are told to come back. */
const MAX_WAITING_WRITES = 10_000;
/** A group takes no further write after this long, so that the event loop gets its turn. */
const GROUP_BUDGET_MS = 25;
/** SQLite waits for another process's lock by blocking the thread, so it may wait only this long at a time. */
const BUSY_STEP_MS = 5;
/** Between those waits, the thread is free to serve reads. */
const BUSY_PAUSE_MS = 15;

/** What became part of the log. `events` is missing when another process or thread wrote it. */
export interface Commit {
  events?: AuditEvent[];
  writes: number;
}

interface Write {
  origin: Origin;
  run(tx: Transaction): unknown;
  computations?: Computations;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

/** The one write path. Writes that wait together share a commit, and so a sync to disk. */
export class Writer {
  /** Why the database could not be written, until something is written again. */
  failure: Refusal | undefined;
  /** Sees committed state only, because a group of writes runs and commits within one tick. */
  readonly db: Reader;
  readonly tree: Omit<MerkleTree, "append" | "appendTile">;
  readonly #sql: Sql;
  readonly #tree: MerkleTree;
  readonly #listeners = new Set<(commit: Commit) => void>();
  #waiting: Write[] = [];
  #busySince: number | undefined;
  #lastAt: number;
  #isTurnDue = false;
  /** While this is above 0, the waiting writes go on waiting. */
  #holds = 0;

  protected constructor(
    /** For pragmas. Rows are changed through `write` alone. */
    readonly connection: Connection,
    private readonly clock: Clock,
    protected readonly threads: Threads,
    /** Only the server has one. */
    readonly reserve?: Reserve,
  ) {
    this.db = this.#sql = createSql(connection);
    this.tree = this.#tree = connection.transaction(() => loadTree(this.db))();
    this.#lastAt = lastLeafTime(this.db);
    connection.pragma(`busy_timeout = ${BUSY_STEP_MS}`);
  }

  /** Queues a write, and settles with its commit. One that has waited for a thread already goes first. */
  protected enqueue<T>(origin: Origin, run: (tx: Transaction) => T, computations?: Computations): Promise<T> {
    return new Promise((resolve, reject) => {
      if (!this.connection.open)
        throw new Refusal("shutting_down", "the server is stopping; try again shortly");
      if (this.#waiting.length >= MAX_WAITING_WRITES) {
        throw new Refusal("overloaded", "too many writes are waiting; try again", { retryAfterSeconds: 1 });
      }
      const write = { origin, run, computations, resolve, reject };
      if (computations?.count) this.#waiting.unshift(write);
      else this.#waiting.push(write);
      this.#planTurn();
    });
  }

  /** Begins no write until `work` has ended. */
  protected async holdWrites<T>(work: Promise<T>): Promise<T> {
    this.#holds++;
    try {
      return await work;
    } finally {
      this.#holds--;
      this.#planTurn();
    }
  }

  /** The `at` that a write would get now: the clock's time, unless an earlier write is dated after it. */
  get at(): string {
    return isoTime(Math.max(this.clock.now(), latestTime(this.db)));
  }

  onCommit(listener: (commit: Commit) => void): void {
    this.#listeners.add(listener);
  }

  protected commitWaiting(): void {
    while (this.#waiting.length > 0) this.#commitGroup();
  }

  /** Reads in the leaves that another process has committed. Never call it inside a write. */
  refresh(): void {
    if (!catchUp(this.#sql, this.#tree)) return;
    this.#lastAt = lastLeafTime(this.#sql);
    this.#publish({ writes: 0 });
  }

  #planTurn(): void {
    if (this.#isTurnDue || this.#waiting.length === 0) return;
    this.#isTurnDue = true;
    if (this.#busySince === undefined) setImmediate(() => this.#turn());
    else setTimeout(() => this.#turn(), BUSY_PAUSE_MS);
  }

  #turn(): void {
    this.#isTurnDue = false;
    if (this.#holds > 0 || this.#waiting.length === 0) return;
    this.#commitGroup();
    this.#planTurn();
  }

  #commitGroup(): void {
    const [db, sql, tree] = [this.connection, this.#sql, this.#tree];
    const answers: (() => void)[] = [];
    let group: Group;
    try {
      const isDiskFull = this.reserve?.isDiskFull ?? false;
      if (isDiskFull) this.reserve?.makeRoom();
      sql.run("BEGIN IMMEDIATE");
      const changesBefore = this.failure && sql.value("SELECT total_changes()");
      this.refresh();
      // The tree holds only committed leaves at this point, so no saved tile can cover a leaf that the table lacks.
      saveTiles(sql, tree);

      const [now, at] = [this.clock.now(), this.at];
      const leafAt = isoTime(Math.max(Date.parse(at), this.#lastAt));
      group = { db, sql, now, at, leafAt, isDiskFull, firstSeq: tree.size, leaves: [] };
      const failure = this.failure;
      const deadline = performance.now() + GROUP_BUDGET_MS;
      for (const write of this.#waiting) {
        const { answer, isLast } = this.#run(group, write);
        answers.push(answer);
        if (isLast || performance.now() > deadline) break;
      }
      if (group.leaves.length > 0) saveLatestTime(sql, group.at);
      sql.run("COMMIT");
      if (failure && failure === this.failure && sql.value("SELECT total_changes()") !== changesBefore) {
        this.failure = undefined;
      }
    } catch (error) {
      this.#abandon(error);
      return;
    }

    this.#busySince = undefined;
    this.#waiting.splice(0, answers.length);
    const at = Date.parse(group.leafAt);
    // Not earlier: a root that we served but never stored would fork the log.
    for (const { hash, origin, seq } of group.leaves) {
      tree.append(hash);
      if (origin.request) origin.firstSeq ??= seq;
      this.#lastAt = at;
    }
    group.handedOver?.resolve(this.holdWrites(this.#writeOnThread(group.handedOver, group)));
    // Refusals wait for the commit too, since they may rest on an earlier write of the group.
    for (const answer of answers) answer();
    this.#publish({ events: group.leaves.map(({ event }) => event), writes: answers.length });
  }

  /** A write that needs a thread is the last of its group, so that none gets past it before writes are held. */
  #run(group: Group, write: Write): { answer(): void; isLast: boolean } {
    const tx = createTransaction(group, write.origin, write.computations);
    try {
      const value = tx.attempt(() => write.run(tx));
      return { answer: () => write.resolve(value), isLast: group.handedOver !== undefined };
    } catch (error) {
      // A full disk can end the whole transaction. The next savepoint would then commit alone.
      if (!this.connection.inTransaction) throw error;
      const reason = this.#explain(error);
      return { answer: () => write.reject(reason), isLast: error instanceof Uncomputed };
    }
  }

  async #writeOnThread({ order, origin }: HandedOver, { now, at, leafAt }: Group): Promise<unknown> {
    try {
      return await this.threads.run({
        ...order,
        origin,
        group: { now, at, leafAt, firstSeq: this.#tree.size },
      });
    } catch (error) {
      throw this.#explain(error);
    } finally {
      if (this.connection.open) this.refresh();
    }
  }

  /** If a failed commit reached the disk after all, the next `refresh` finds its leaves. */
  #abandon(error: unknown): void {
    if (this.connection.inTransaction) this.#sql.run("ROLLBACK");
    if (sqliteCode(error)?.startsWith("SQLITE_BUSY")) {
      this.#busySince ??= performance.now();
      if (performance.now() - this.#busySince < BUSY_TIMEOUT_MS) return;
    }
    this.#busySince = undefined;
    const reason = this.#explain(error);
    for (const write of this.#waiting.splice(0)) write.reject(reason);
  }

  #explain(error: unknown): unknown {
    const code = sqliteCode(error) ?? "";
    if (error instanceof NoRoom || (code === "SQLITE_FULL" && this.reserve?.isInUse)) {
      return new Refusal("disk_full", DISK_FULL, { cause: error });
    }
    if (!/^SQLITE_(FULL|IOERR|BUSY|READONLY|CANTOPEN|CORRUPT)/.test(code)) return error;
    const cause = code.startsWith("SQLITE_BUSY")
      ? "another process holds its lock; end that process"
      : "its disk is full or failing; make room there";
    const message = `the server cannot write its database (${code}): ${cause}, then try again`;
    this.failure = new Refusal("storage_failed", message, { cause: error });
    return this.failure;
  }

  #publish(commit: Commit): void {
    for (const listener of this.#listeners) listener(commit);
  }
}
