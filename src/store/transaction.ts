import type { AuditEvent } from "../audit/actions/index.js";
import { type Actor, encodeLeaf, type LeafRequest } from "../audit/leaf.js";
import { isoTime } from "../platform/clock.js";
import { insertLeaf } from "./audit-log.js";
import { NoRoom } from "./reserve.js";
import { type Computations, type Order, orderOf, type Routine } from "./routine.js";
import type { Connection, Sql } from "./sql.js";

/** Whom a write's leaves credit. One call keeps one origin through all its writes. */
export interface Origin {
  actor: Actor;
  /** A device's signature. The call's first leaf carries it, and later ones point at that leaf. */
  request?: LeafRequest;
  /** Set by the writer once that first leaf is committed. */
  firstSeq?: number;
}

export const SERVER: Origin = { actor: { kind: "server" } };
export const HOST: Origin = { actor: { kind: "host" } };

/** What a write may do. It is valid only until the write returns. */
export interface Transaction extends Sql {
  /** The clock's time, for deadlines. */
  readonly now: number;
  /** The time for stamping rows. Unlike the clock, it falls only by `setTimeBack`. */
  readonly at: string;
  /** Appends a leaf and returns its seq. `origin` credits someone other than the caller, without a signature. */
  record(event: AuditEvent, origin?: Origin): number;
  /** Has later writes dated by the clock again, though earlier ones were dated after it. Leaves keep their order. */
  setTimeBack(): void;
  /** Whether a leaf that is about to be committed credits the caller. */
  hasRecorded(): boolean;
  /** Runs `step`. If it throws, its rows and leaves are undone, and the error is thrown on. */
  attempt<T>(step: () => T): T;
  /**
   * Runs a routine that works on `bytes` of text, and whose output follows from its input alone: it may read texts by
   * their hashes, and no other rows. If that is much, this throws `Uncomputed`, and the write is run again once another
   * thread has the output.
   */
  compute<Input, Output>(routine: Routine<Input, Output>, input: Input, bytes: number): Output;
  /**
   * Has another thread run a long write in the caller's name, as one transaction straight after this one. Reads go on
   * meanwhile, and other writes wait. Return the promise, and make this the last write of the call.
   */
  handOver<Input, Output>(routine: Routine<Input, Output, Transaction>, input: Input): Promise<Output>;
}

/** A leaf that is in the table, but not committed yet. */
export interface PendingLeaf {
  seq: number;
  hash: Buffer;
  event: AuditEvent;
  origin: Origin;
}

/** A long write that is to follow a commit. */
export interface HandedOver {
  order: Order;
  origin: Origin;
  resolve(output: unknown): void;
}

/** What the writes of one commit share. */
export interface Group {
  db: Connection;
  sql: Sql;
  now: number;
  at: string;
  /** The same as `at`, unless the log is already past it: a leaf's time never falls. */
  leafAt: string;
  isDiskFull: boolean;
  firstSeq: number;
  leaves: PendingLeaf[];
  /** Set by the group's last write. */
  handedOver?: HandedOver;
}

/** What a full disk refuses. The rest is small, and a machine needs it to get its notes, or the owner to keep control. */
const NEED_ROOM = new Set<AuditEvent["action"]>(["push", "delete", "restore", "undo"]);

/** Without `computations`, the transaction runs every routine itself. */
export function createTransaction(group: Group, caller: Origin, computations?: Computations): Transaction {
  const { db, sql, now, at, leafAt, leaves } = group;

  function requestOf(origin: Origin): LeafRequest | null {
    if (!origin.request) return null;
    const first = origin.firstSeq ?? leaves.find((leaf) => leaf.origin === origin)?.seq;
    return first === undefined ? origin.request : { first_seq: first };
  }

  // On Node 20 a spread with more keys after it costs as much as a query, so keys are listed, here and in `record`.
  const { get, all, each, value, values, run } = sql;
  const tx: Transaction = {
    get,
    all,
    each,
    value,
    values,
    run,
    now,
    at,
    record(event, origin = caller) {
      if (group.isDiskFull && NEED_ROOM.has(event.action)) throw new NoRoom();
      const seq = group.firstSeq + leaves.length;
      const text = encodeLeaf({
        action: event.action,
        subject: event.subject,
        seq,
        at: leafAt,
        actor: origin.actor,
        request: requestOf(origin),
      });
      leaves.push({ seq, hash: insertLeaf(sql, seq, Buffer.from(text)), event, origin });
      return seq;
    },
    setTimeBack() {
      group.at = isoTime(now);
    },
    hasRecorded: () =>
      group.handedOver !== undefined || leaves.findLast((leaf) => leaf.origin === caller) !== undefined,
    attempt(step) {
      const kept = leaves.length;
      sql.run("SAVEPOINT attempt");
      try {
        return step();
      } catch (error) {
        leaves.length = kept;
        group.handedOver = undefined;
        if (db.inTransaction) sql.run("ROLLBACK TO attempt");
        throw error;
      } finally {
        if (db.inTransaction) sql.run("RELEASE attempt");
      }
    },
    compute: (routine, input, bytes) =>
      computations ? computations.get(tx, routine, input, bytes) : routine.run(tx, input),
    handOver(routine, input) {
      if (group.isDiskFull) throw new NoRoom();
      if (!computations) return Promise.resolve(routine.run(tx, input));
      return new Promise((resolve) => {
        group.handedOver = { order: orderOf(routine, input), origin: caller, resolve };
      });
    },
  };
  return tx;
}
