import { dirname, join } from "node:path";
import { z } from "zod";
import { count, flag, parseSettings } from "../platform/settings.js";

/** The longest that a timer can wait. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Origins as browsers send them: in lowercase, and without a default port or a final slash. */
const origins = z
  .string()
  .transform((list) => list.split(/[\s,]+/).filter(Boolean))
  .pipe(
    z.array(
      z
        .string()
        .refine(
          (text) => /^[a-z][a-z\d+.-]*:\/\/[^/\\?#@*]+\/?$/i.test(text) && URL.canParse(text),
          "must list whole origins such as https://app.example.com, with no path and no *",
        )
        .transform((text) => new URL(text))
        // Not `origin`, which is "null" for a browser extension's scheme, as it is for any sandboxed page.
        .transform(({ protocol, host }) => `${protocol}//${host}`),
    ),
  );

/** The descriptions are those of docs/commands.md. */
export const SETTINGS = z
  .object({
    RECALL_HOST: z
      .string()
      .default("127.0.0.1")
      .describe("The address to listen on; `0.0.0.0` or `::` for all"),
    RECALL_PORT: count(8787, 0, 65535).describe("The port. `0` picks a free one"),
    RECALL_DB_PATH: z
      .string()
      .default("data/recall.db")
      .describe("The database. Keep it on a local disk, never a network filesystem"),
    RECALL_TOKEN: z
      .string()
      .regex(/^[\x21-\x7e]+$/, "must be printable ASCII without spaces")
      .optional()
      .describe("The root token. If unset, one is made and kept in `recall.token` beside the database"),
    RECALL_PUBLIC_URL: z
      .url({ protocol: /^https?$/, error: "must be an http or https URL" })
      .optional()
      .meta({
        description: "The address that browsers use. Passkeys are tied to its host",
        default: "`http://localhost:PORT`",
      }),
    RECALL_CORS_ORIGINS: origins
      .default([])
      .describe("Origins whose pages may [call the server](server.md#browsers), separated by commas"),
    RECALL_GIT_COMMIT: z.string().default("unknown").describe("Shown in health and discovery"),
    RECALL_LOG_LEVEL: z
      .enum(["debug", "info", "warn", "error", "silent"])
      .default("info")
      .describe("`debug`, `info`, `warn`, `error` or `silent`"),
    RECALL_RATE_LIMIT_MAX: count(600).describe("Requests from one address in a window"),
    RECALL_RATE_LIMIT_WINDOW_MS: count(60_000, 1, MAX_TIMER_MS).describe("The length of that window"),
    RECALL_TRUSTED_IP_HEADER: z
      .string()
      .regex(/^[\w-]+$/, "must be the name of a header")
      .toLowerCase()
      .optional()
      .describe("The header whose last address is the client's. Set it only if a proxy is the one way in"),
    RECALL_MERGE_ENABLED: flag(true).describe(
      "With `false` the last write wins, and the other stays in the history",
    ),
    RECALL_EPHEMERAL_DEVICE_TTL_HOURS: count(24, 1, 24 * 3650).describe(
      "How long an ephemeral device is kept after it was last seen",
    ),
    RECALL_BACKUP_DIR: z
      .string()
      .optional()
      .meta({ description: "Where snapshots go", default: "`backups/` beside the database" }),
    RECALL_BACKUP_INTERVAL_HOURS: count(24, 0, 24 * 365).describe(
      "How often a snapshot is taken. `0` turns that off",
    ),
    RECALL_BACKUP_KEEP: count(7).describe("How many snapshots are kept"),
    RECALL_TLS_CERT: z.string().optional().describe("A PEM file with the full certificate chain"),
    RECALL_TLS_KEY: z.string().optional().describe("A PEM file with its key"),
    RECALL_TLS_REQUIRED: flag(false).describe("Refuse to start without those files"),
    RECALL_TLS_MAX_CONNECTIONS: count(4096).describe("Open connections, with or without TLS"),
    RECALL_TLS_ACME_DOMAINS: z
      .never("is not supported; use certificate files or a proxy")
      .optional()
      .describe("Refused, so that a server meant to have TLS never starts without it. Use files or a proxy"),
  })
  .check(({ value, issues }) => {
    const refuse = (name: keyof typeof value, message: string) =>
      issues.push({ code: "custom", input: value, path: [name], message });
    if (!value.RECALL_TLS_CERT !== !value.RECALL_TLS_KEY) {
      refuse("RECALL_TLS_CERT", "and RECALL_TLS_KEY must be set together");
    }
    if (value.RECALL_TLS_REQUIRED && !value.RECALL_TLS_CERT) {
      refuse("RECALL_TLS_REQUIRED", "needs RECALL_TLS_CERT and RECALL_TLS_KEY");
    }
    if (value.RECALL_TLS_CERT && value.RECALL_TRUSTED_IP_HEADER) {
      refuse("RECALL_TRUSTED_IP_HEADER", "cannot be used with direct TLS, where any client could set it");
    }
  });

export type Config = ReturnType<typeof readConfig>;

/** Reads the `RECALL_*` settings, of which an empty one counts as unset. Throws, naming each one that is bad. */
export function readConfig(env: Record<string, string | undefined>) {
  const settings = parseSettings(SETTINGS, env);
  const { RECALL_DB_PATH: dbPath, RECALL_TLS_CERT: cert, RECALL_TLS_KEY: key } = settings;
  return {
    host: settings.RECALL_HOST,
    port: settings.RECALL_PORT,
    dbPath,
    token: settings.RECALL_TOKEN,
    tokenPath: join(dirname(dbPath), "recall.token"),
    publicUrl: settings.RECALL_PUBLIC_URL,
    corsOrigins: settings.RECALL_CORS_ORIGINS,
    gitCommit: settings.RECALL_GIT_COMMIT,
    logLevel: settings.RECALL_LOG_LEVEL,
    rateLimit: { max: settings.RECALL_RATE_LIMIT_MAX, windowMs: settings.RECALL_RATE_LIMIT_WINDOW_MS },
    trustedIpHeader: settings.RECALL_TRUSTED_IP_HEADER,
    mergeEnabled: settings.RECALL_MERGE_ENABLED,
    ephemeralTtlHours: settings.RECALL_EPHEMERAL_DEVICE_TTL_HOURS,
    backup: {
      dir: settings.RECALL_BACKUP_DIR ?? join(dirname(dbPath), "backups"),
      intervalHours: settings.RECALL_BACKUP_INTERVAL_HOURS,
      keep: settings.RECALL_BACKUP_KEEP,
    },
    tls: cert && key ? { cert, key } : undefined,
    maxConnections: settings.RECALL_TLS_MAX_CONNECTIONS,
  };
}
