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

/** The descriptions are those of docs/commands.md. */
export const SETTINGS = z.object({
  RECALL_WORKER_SERVER: z
    .string("is required: set it, or --server, to the server's URL")
    .describe("The server's URL, which is required. `RECALL_URL` is not read"),
  RECALL_WORKER_DIR: z
    .string()
    .optional()
    .meta({ description: "Where the key is kept", default: "`worker/` in `RECALL_HOME`" }),
  RECALL_WORKER_NAME: z
    .string()
    .default("worker")
    .describe("The name to enroll under, which its merges carry"),
  RECALL_WORKER_LEASE_SECONDS: count(LEASE_SECONDS.usual, LEASE_SECONDS.min, LEASE_SECONDS.max).describe(
    "How long it holds a job: 30 to 600, and at least the timeout plus 15 s",
  ),
  RECALL_WORKER_MAX_LEASES: count(4, 1, MAX_LEASES).describe("Jobs at a time, up to 64"),
  RECALL_HOME: z.string().optional().meta({ description: "Recall's own directory", default: "`~/.recall`" }),
  RECALL_ALLOW_CLEARTEXT: flag(false).describe("Allows `http:` to another machine"),
  RECALL_LOG_LEVEL: z
    .enum(["debug", "info", "warn", "error", "silent"])
    .default("info")
    .describe("`debug`, `info`, `warn`, `error` or `silent`"),
  RECALL_CLAUDE_BIN: z.string().default("claude").describe("Claude Code's executable"),
  RECALL_CLAUDE_MODEL: z.string().default("haiku").describe("Passed as `--model`"),
  RECALL_MERGE_TIMEOUT_MS: count(
    DEFAULT_TIMEOUT_MS,
    1,
    (LEASE_SECONDS.max - LEASE_MARGIN_SECONDS) * SECOND_MS,
  ).describe("The time for all of a job's questions to the model, up to 585000"),
  RECALL_CLAUDE_STATUS_INTERVAL_MS: count(30 * MINUTE_MS).describe(
    "How often an idle worker checks that `claude` is logged in",
  ),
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
