import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import type { Logger } from "pino";
import { z } from "zod";
import { type Clock, MINUTE_MS, SECOND_MS } from "../platform/clock.js";
import { count, flag, parseSettings } from "../platform/settings.js";
import { LEASE_SECONDS, MAX_LEASES } from "../protocol/limits.js";
import { parseServerUrl } from "../sdk/server-url.js";
import type { Model } from "./claude.js";
import { DEFAULT_TIMEOUT_MS } from "./handle-job.js";

/** How much longer a lease lasts than the model may take, so that a slow merge keeps its job. */
const LEASE_MARGIN_SECONDS = 15;

const SETTINGS = z.object({
  RECALL_WORKER_SERVER: z.string("is required: set it, or --server, to the server's URL"),
  RECALL_WORKER_DIR: z.string().optional(),
  RECALL_WORKER_NAME: z.string().default("worker"),
  RECALL_WORKER_LEASE_SECONDS: count(LEASE_SECONDS.usual, LEASE_SECONDS.min, LEASE_SECONDS.max),
  RECALL_WORKER_MAX_LEASES: count(4, 1, MAX_LEASES),
  RECALL_HOME: z.string().optional(),
  RECALL_ALLOW_CLEARTEXT: flag(false),
  RECALL_LOG_LEVEL: z.enum(["debug", "info", "warn", "error", "silent"]).default("info"),
  RECALL_CLAUDE_BIN: z.string().default("claude"),
  RECALL_CLAUDE_MODEL: z.string().default("haiku"),
  RECALL_MERGE_TIMEOUT_MS: count(
    DEFAULT_TIMEOUT_MS,
    1,
    (LEASE_SECONDS.max - LEASE_MARGIN_SECONDS) * SECOND_MS,
  ),
  RECALL_CLAUDE_STATUS_INTERVAL_MS: count(30 * MINUTE_MS),
});

export type WorkerConfig = ReturnType<typeof readWorkerConfig>;

export interface WorkerOptions {
  config: WorkerConfig;
  model: Model;
  clock: Clock;
  log: Logger;
  /** Says what needs a person. */
  tell(message: string): void;
  /** Stops the worker. */
  signal: AbortSignal;
}

/** Throws, naming each setting that is bad. */
export function readWorkerConfig(env: NodeJS.ProcessEnv) {
  const settings = parseSettings(SETTINGS, env);
  const { RECALL_ALLOW_CLEARTEXT: allowCleartext, RECALL_CLAUDE_BIN: bin } = settings;
  const timeoutMs = settings.RECALL_MERGE_TIMEOUT_MS;
  return {
    url: parseServerUrl(settings.RECALL_WORKER_SERVER, { allowCleartext }),
    allowCleartext,
    dir: resolve(
      settings.RECALL_WORKER_DIR ?? join(settings.RECALL_HOME ?? join(homedir(), ".recall"), "worker"),
    ),
    name: settings.RECALL_WORKER_NAME,
    logLevel: settings.RECALL_LOG_LEVEL,
    maxLeases: settings.RECALL_WORKER_MAX_LEASES,
    leaseSeconds: Math.max(
      settings.RECALL_WORKER_LEASE_SECONDS,
      Math.ceil(timeoutMs / SECOND_MS) + LEASE_MARGIN_SECONDS,
    ),
    timeoutMs,
    statusIntervalMs: settings.RECALL_CLAUDE_STATUS_INTERVAL_MS,
    // `claude` runs in a directory of its own, where a relative path would mean something else.
    claude: { bin: basename(bin) === bin ? bin : resolve(bin), model: settings.RECALL_CLAUDE_MODEL, env },
  };
}
