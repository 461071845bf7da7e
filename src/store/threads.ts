import { once } from "node:events";
import { Worker } from "node:worker_threads";
import Database from "better-sqlite3";
import { SECOND_MS } from "../platform/clock.js";
import { type Reason, Refusal, type RefusalDetails } from "../protocol/refusal.js";
import type { Order } from "./routine.js";
import type { Group, Origin } from "./transaction.js";

/** A thread ends after this long without work, which gives all its memory back. */
const IDLE_MS = 20 * SECOND_MS;
/** Past this many requests in one lane, callers are told to come back. */
const MAX_IN_LANE = 256;

/** An order that writes, in a transaction which follows on from the one that handed it over. */
export interface WriteOrder extends Order {
  origin: Origin;
  group: Pick<Group, "now" | "at" | "leafAt" | "firstSeq">;
}

/** An error that is copied between threads loses its class and its own fields, so those come beside it. */
export type Answer =
  | { output: unknown }
  | { error: Error; refusal?: { reason: Reason; details: RefusalDetails }; sqliteCode?: string };

/** A thread holds nothing between orders, so any store of this process may use it, and none has to end it. */
const idle = new Map<Worker, NodeJS.Timeout>();

/** Runs orders on a database, each on a thread that has no other. Callers bound how many run at once. */
export class Threads {
  constructor(private readonly dbPath: string) {}

  async run<Output>(order: Order | WriteOrder): Promise<Output> {
    const thread = takeThread();
    thread.postMessage({ dbPath: this.dbPath, order });
    // If the thread itself fails, this throws, and the thread is gone.
    const [answer] = (await once(thread, "message")) as [Answer];
    rest(thread);
    if ("output" in answer) return answer.output as Output;

    const { error, refusal, sqliteCode } = answer;
    if (refusal) throw new Refusal(refusal.reason, error.message, refusal.details);
    throw sqliteCode ? new Database.SqliteError(error.message, sqliteCode) : error;
  }
}

function takeThread(): Worker {
  const [thread] = idle.keys();
  if (!thread) return new Worker(new URL("./routine-thread.js", import.meta.url));
  clearTimeout(idle.get(thread));
  idle.delete(thread);
  thread.ref();
  return thread;
}

/** An idle thread does not keep the process alive. */
function rest(thread: Worker): void {
  const end = () => idle.delete(thread) && thread.terminate();
  thread.unref();
  idle.set(thread, setTimeout(end, IDLE_MS).unref());
}

/** Returns a function that runs its callers' work in the order that they came, `width` at a time. */
export function createLane(width: number): <T>(work: () => Promise<T>) => Promise<T> {
  const waiting: (() => void)[] = [];
  let inLane = 0;

  return async (work) => {
    if (inLane >= MAX_IN_LANE) {
      throw new Refusal("overloaded", "too many large requests are waiting; try again", {
        retryAfterSeconds: 5,
      });
    }
    if (++inLane > width) await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      return await work();
    } finally {
      inLane--;
      waiting.shift()?.();
    }
  };
}
