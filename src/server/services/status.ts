import { Health, HealthCheckResponse_ServingStatus as Status } from "../../../gen/health/v1/health_pb.js";
import { StatusService } from "../../../gen/recall/v1/status_service_pb.js";
import { isoTime, SECOND_MS } from "../../platform/clock.js";
import {
  CODE_TTL_SECONDS,
  MAX_AUDIT_PAGE_BYTES,
  MAX_BODY_BYTES,
  MAX_PAGE_ITEMS,
  POLL_INTERVAL_SECONDS,
} from "../../protocol/limits.js";
import { notFound } from "../../protocol/refusal.js";
import { PROTOCOL, VERSION } from "../../protocol/version.js";
import { newestWorker } from "../../store/credentials.js";
import { queueStatus } from "../../store/jobs.js";
import { hasMembers } from "../../store/people.js";
import { lastWriteIn, PROJECT_STATS } from "../../store/projects.js";
import { lastSyncAt } from "../../store/versions.js";
import { OPEN_RULE, readableProjects } from "../auth/access.js";
import { lastBackupAt, lastOffboxAt } from "../backups.js";
import type { Context } from "../context.js";
import { type Operation, operationsOf } from "../operation.js";
import { troublesOf } from "../troubles.js";

export function statusService(context: Context): Operation[] {
  const { store, config } = context;
  const { gitCommit, rateLimit } = config;

  return operationsOf(StatusService, {
    async getHealth(_request, call) {
      // This is the clock that signatures are checked against, so a client can tell from it whether its own is off.
      call.setHeader("date", new Date(context.clock.now()).toUTCString());
      if (store.failure) throw store.failure;
      await context.merges.expireLeases();
      return {
        status: "ok",
        gitCommit,
        startedAt: isoTime(context.startedAt),
        // Anyone may ask, so a write in a member's space does not count.
        lastSyncAt: hasMembers(store.db)
          ? lastWriteIn(store.db, readableProjects(store.db, call.caller))
          : lastSyncAt(store.db),
        lastBackupAt: lastBackupAt(context),
        lastOffboxAt: lastOffboxAt(config),
        merge: mergeHealth(context),
        troubles: troublesOf(context),
      };
    },

    getDiscovery: ({ challenge }) => ({
      keyProof: challenge.length > 0 ? context.checkpoints.prove(challenge) : undefined,
      protocol: { current: PROTOCOL, supported: [PROTOCOL] },
      server: {
        version: VERSION,
        build: { channel: "release", revision: gitCommit === "unknown" ? undefined : gitCommit },
      },
      minClient: "0.1.0",
      auth: { methods: ["bearer", "device-sig-v1"] },
      capabilities: {
        audit: { leaf_version: 1, max_page: MAX_PAGE_ITEMS, max_page_bytes: MAX_AUDIT_PAGE_BYTES },
        devices: {
          enroll_path: "/v1/devices/enroll",
          code_ttl_seconds: CODE_TTL_SECONDS,
          poll_interval_seconds: POLL_INTERVAL_SECONDS,
          signature_window_seconds: 60,
        },
        limits: {
          max_body_bytes: MAX_BODY_BYTES,
          rate_limit: { max: rateLimit.max, window_seconds: Math.ceil(rateLimit.windowMs / SECOND_MS) },
        },
        merge_base: {},
        merge_queue: {},
        scopes: { kinds: ["project", "global", "machine"] },
        writes: { replace: true, append: true },
      },
    }),

    async getStats(_, { caller }) {
      const projects = await store.read(PROJECT_STATS, readableProjects(store.db, caller));
      projects.sort((a, b) => b.lastUpdatedAt.localeCompare(a.lastUpdatedAt));
      const sum = (count: "fileCount" | "deletedCount") =>
        projects.reduce((total, project) => total + project[count], 0);
      const totals = {
        projectCount: projects.length,
        fileCount: sum("fileCount"),
        deletedCount: sum("deletedCount"),
      };
      return { projects, totals, gitCommit, lastBackupAt: lastBackupAt(context) };
    },
  });
}

function mergeHealth({ store, config, clock, merges }: Context) {
  const worker = newestWorker(store.db, isoTime(clock.now()));
  const queue = queueStatus(store.db);
  const { lastClaim } = merges;
  return {
    enabled: config.mergeEnabled,
    claudeCli: (worker && lastClaim?.claudeCli) ?? {},
    lastMergeAt: merges.lastMergeAt,
    lastMergeError: merges.lastError,
    worker: worker && {
      lastClaimAt: lastClaim && isoTime(lastClaim.at),
      agent: lastClaim?.agent ?? worker.agent,
    },
    queue: worker || queue.queued + queue.leased + queue.failed > 0 ? queue : undefined,
  };
}

/** The standard gRPC health service. Its proto is not ours, so its rule is given here. */
export function healthService({ store, wakeups }: Context, served: Operation[]): Operation[] {
  const names = ["", ...new Set(served.map(({ method }) => method.parent.typeName))];

  function statusOf(service: string): Status {
    if (!names.includes(service)) return Status.SERVICE_UNKNOWN;
    return store.failure || wakeups.stopping ? Status.NOT_SERVING : Status.SERVING;
  }

  return operationsOf(
    Health,
    {
      check({ service }) {
        if (!names.includes(service)) throw notFound("no such service; leave it empty for the server");
        return { status: statusOf(service) };
      },
      list: () => ({ statuses: Object.fromEntries(names.map((name) => [name, { status: statusOf(name) }])) }),
      async *watch({ service }, call) {
        let sent: Status | undefined;
        const now = () => statusOf(service);
        // The protocol has no heartbeat: a message means that the status has changed.
        for await (const status of wakeups.follow(call, "log", () => now() !== sent, now)) {
          if (status !== sent) yield { status };
          sent = status;
        }
      },
    },
    () => OPEN_RULE,
  );
}
