import { setImmediate as nextTurn } from "node:timers/promises";
import type { AuditEvent } from "../audit/actions/index.js";
import { type Clock, SECOND_MS } from "../platform/clock.js";
import { HEARTBEAT_MS } from "../protocol/limits.js";
import { Refusal } from "../protocol/refusal.js";
import type { Commit } from "../store/writer.js";
import type { Call } from "./operation.js";

/** Streams and long polls that may be waiting at once. */
const MAX_WAITERS = 10_000;

/** Every waiting call hears "all". */
export type Topic = "all" | "log" | "jobs" | `project:${string}`;

/** After these, every waiting call must prove its credential again. */
const NARROWS_ACCESS = new Set<AuditEvent["action"]>([
  "revoke",
  "sweep",
  "authkey_revoke",
  "token_revoke",
  "limits_set",
  "person_limit",
  "person_remove",
  "passkey_remove",
  "sessions_end",
]);

/** Lets calls wait for commits, so that nothing polls. */
export class Wakeups {
  #waiters = new Map<Topic, Set<() => void>>();
  #count = 0;
  #stopping = false;
  readonly #turn = createTurns();

  constructor(private readonly clock: Clock) {}

  get stopping(): boolean {
    return this.#stopping;
  }

  announce({ events }: Commit): void {
    if (!events || events.some(({ action }) => NARROWS_ACCESS.has(action))) {
      this.wakeAll();
      return;
    }
    for (const { action, subject } of events) {
      this.wake("log");
      if (action !== "pull" && "project_key" in subject) this.wake(`project:${subject.project_key}`);
      if (action === "project_rename") this.wake(`project:${subject.from}`);
      // A change to a file may queue a job, or close one and so leave its worker room for another.
      if ("file_path" in subject) this.wake("jobs");
    }
  }

  wake(topic: Topic): void {
    for (const waiter of this.#waiters.get(topic) ?? []) waiter();
  }

  wakeAll(): void {
    this.wake("all");
  }

  /** Ends every wait, now and from now on. */
  stop(): void {
    this.#stopping = true;
    this.wakeAll();
  }

  /**
   * Waits until `ready` holds, `ms` pass, the caller leaves or the server stops. `ready` is asked after each commit
   * on one of `topics`. Throws as soon as the call's credential no longer allows it.
   */
  async until(call: Call, topics: Topic | Topic[], ms: number, ready: () => boolean): Promise<void> {
    if (ms <= 0 || ready()) return;
    // A call that was busy sending when its credential was revoked missed that wake-up, so it checks now.
    call.recheck();
    if (this.#count >= MAX_WAITERS) {
      throw new Refusal("overloaded", "too many streams are open; try again", { retryAfterSeconds: 5 });
    }

    let over = call.signal.aborted;
    let resume = () => {};
    const wake = () => resume();
    const end = () => {
      over = true;
      resume();
    };
    const cancelTimer = this.clock.after(ms, end);
    call.signal.addEventListener("abort", end);
    const heard = ["all" as const, topics].flat();
    for (const topic of heard) this.#waiters.set(topic, (this.#waiters.get(topic) ?? new Set()).add(wake));
    this.#count++;
    try {
      while (!over && !this.#stopping) {
        await new Promise<void>((resolve) => {
          resume = resolve;
        });
        call.recheck();
        if (ready()) return;
      }
    } finally {
      cancelTimer();
      call.signal.removeEventListener("abort", end);
      for (const topic of heard) {
        const waiters = this.#waiters.get(topic);
        waiters?.delete(wake);
        if (waiters?.size === 0) this.#waiters.delete(topic);
      }
      this.#count--;
    }
  }

  /** Yields `next()` at once, then whenever `ready` holds or a heartbeat is due, for as long as the call is allowed. */
  async *follow<T>(
    call: Call,
    topics: Topic | Topic[],
    ready: () => boolean,
    next: () => T | Promise<T>,
  ): AsyncGenerator<T> {
    while (!call.signal.aborted) {
      if (this.#stopping) throw new Refusal("shutting_down", "the server is stopping; open the stream again");
      await call.keepAlive(HEARTBEAT_MS + SECOND_MS);
      await this.#turn();
      if (call.signal.aborted) return;
      call.recheck();
      yield await next();
      await this.until(call, topics, HEARTBEAT_MS, ready);
    }
  }
}

/** How long the callers that take turns may together keep the event loop, before other work gets it. */
const SLICE_MS = 25;

/**
 * Returns a function that resolves for one caller at a time. Reads that arrive together, and streams that a commit
 * wakes together, thus each hand over their answer before the next builds one, instead of all holding one at once.
 */
export function createTurns(): () => Promise<void> {
  let sliceEnd: number | undefined;

  return async () => {
    do {
      await nextTurn();
      if (sliceEnd === undefined) {
        sliceEnd = performance.now() + SLICE_MS;
        setImmediate(() => {
          sliceEnd = undefined;
        });
      }
    } while (performance.now() > sliceEnd);
  };
}
