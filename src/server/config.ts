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

const SETTINGS = z
  .object({
    RECALL_HOST: z.string().default("127.0.0.1"),
    RECALL_PORT: count(8787, 0, 65535),
    RECALL_DB_PATH: z.string().default("data/recall.db"),
    RECALL_TOKEN: z
      .string()
      .regex(/^[\x21-\x7e]+$/, "must be printable ASCII without spaces")
      .optional(),
    RECALL_PUBLIC_URL: z.url({ protocol: /^https?$/, error: "must be an http or https URL" }).optional(),
    RECALL_CORS_ORIGINS: origins.default([]),
    RECALL_GIT_COMMIT: z.string().default("unknown"),
    RECALL_LOG_LEVEL: z.enum(["debug", "info", "warn", "error", "silent"]).default("info"),
    RECALL_RATE_LIMIT_MAX: count(600),
    RECALL_RATE_LIMIT_WINDOW_MS: count(60_000, 1, MAX_TIMER_MS),
    RECALL_TRUSTED_IP_HEADER: z
      .string()
      .regex(/^[\w-]+$/, "must be the name of a header")
      .toLowerCase()
      .optional(),
    RECALL_MERGE_ENABLED: flag(true),
    RECALL_EPHEMERAL_DEVICE_TTL_HOURS: count(24, 1, 24 * 3650),
    RECALL_BACKUP_DIR: z.string().optional(),
    RECALL_BACKUP_INTERVAL_HOURS: count(24, 0, 24 * 365),
    RECALL_BACKUP_KEEP: count(7),
    RECALL_TLS_CERT: z.string().optional(),
    RECALL_TLS_KEY: z.string().optional(),
    RECALL_TLS_REQUIRED: flag(false),
    RECALL_TLS_MAX_CONNECTIONS: count(4096),
    RECALL_TLS_ACME_DOMAINS: z.never("is not supported; use certificate files or a proxy").optional(),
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
