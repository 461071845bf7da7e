import { statSync } from "node:fs";
import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { SECOND_MS } from "../platform/clock.js";
import { queueStatus } from "../store/jobs.js";
import { lastBackupAt } from "./backups.js";
import type { Context } from "./context.js";
import type { Backlog, Exchange } from "./http/exchange.js";

const LATENCY_BUCKETS_SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10];
const COMMIT_BUCKETS_WRITES = [1, 2, 4, 8, 16, 32, 64, 128, 256];

/** Every label takes its values from a fixed set, so no caller can add a series and none names a project or file. */
export function createMetrics(context: Context, backlog: Backlog) {
  const registry = new Registry();
  const registers = [registry];
  collectDefaultMetrics({ register: registry });
  registerState(registers, context, backlog);

  const requests = new Counter({
    name: "recall_requests_total",
    help: "Requests that are over, by call and outcome.",
    labelNames: ["call", "outcome"],
    registers,
  });
  const latency = new Histogram({
    name: "recall_request_duration_seconds",
    help: "From a request's headers to the end of its answer. For a stream, how long it was open.",
    labelNames: ["call"],
    buckets: LATENCY_BUCKETS_SECONDS,
    registers,
  });
  const commitSize = new Histogram({
    name: "recall_commit_writes",
    help: "Writes that shared one commit, and so one sync to disk.",
    buckets: COMMIT_BUCKETS_WRITES,
    registers,
  });
  context.store.onCommit(({ writes }) => writes > 0 && commitSize.observe(writes));

  return {
    registry,
    /** Counts a request that is over. */
    observe({ logged, response }: Exchange, ms: number): void {
      const { call = "unknown", reason = response.statusCode < 400 ? "ok" : "invalid_argument" } = logged;
      requests.inc({ call, outcome: reason });
      latency.observe({ call }, ms / SECOND_MS);
    },
  };
}

/** What is read at each scrape, and so costs nothing in between. */
function registerState(registers: Registry[], context: Context, backlog: Backlog): void {
  const { store, config, clock, merges } = context;
  const sizeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  const secondsSince = (time: string) => (clock.now() - Date.parse(time)) / SECOND_MS;
  const gauge = (name: string, help: string, read: () => number) =>
    new Gauge({
      name,
      help,
      registers,
      collect() {
        this.set(read());
      },
    });

  gauge("recall_log_leaves", "Leaves in the audit log.", () => store.tree.size);
  gauge("recall_database_bytes", "Size of the database file.", () => sizeOf(config.dbPath));
  gauge("recall_wal_bytes", "Size of the write-ahead log.", () => sizeOf(`${config.dbPath}-wal`));
  gauge("recall_storage_failed", "1 while the database cannot be written.", () => (store.failure ? 1 : 0));
  gauge("recall_unsent_bytes", "Answers that callers have not read yet.", () => backlog.bytes);
  gauge("recall_backup_age_seconds", "Age of the newest snapshot; +Inf with none.", () => {
    const at = lastBackupAt(context);
    return at ? secondsSince(at) : Number.POSITIVE_INFINITY;
  });
  gauge("recall_oldest_queued_job_age_seconds", "Age of the oldest queued job; 0 with none.", () => {
    const { oldestQueuedAt } = queueStatus(store.db);
    return oldestQueuedAt ? secondsSince(oldestQueuedAt) : 0;
  });

  new Gauge({
    name: "recall_jobs",
    help: "Merge jobs that are not done, by state.",
    labelNames: ["state"],
    registers,
    collect() {
      const queue = queueStatus(store.db);
      for (const state of ["queued", "leased", "failed"] as const) this.set({ state }, queue[state]);
    },
  });
  new Counter({
    name: "recall_merges_total",
    help: "Merges, by outcome.",
    labelNames: ["outcome"],
    registers,
    collect() {
      this.reset();
      for (const [outcome, count] of Object.entries(merges.counts)) this.inc({ outcome }, count);
    },
  });
}
