import type { DescMethod, Message } from "@bufbuild/protobuf";
import { RateLimiterMemory } from "rate-limiter-flexible";
import { Health } from "../../../gen/health/v1/health_pb.js";
import { StatusService } from "../../../gen/recall/v1/status_service_pb.js";
import { SECOND_MS } from "../../platform/clock.js";
import { invalid, Refusal } from "../../protocol/refusal.js";
import { PROTOCOL } from "../../protocol/version.js";
import { authenticate, type Credential } from "../auth/authenticate.js";
import { ANYONE } from "../auth/caller.js";
import type { Context } from "../context.js";
import type { Operation } from "../operation.js";
import { createTurns } from "../turns.js";
import { createBodyReader } from "./body.js";
import { createCall } from "./call.js";
import { clientAddress } from "./client-address.js";
import type { Exchange } from "./exchange.js";
import { limitOpenRequests } from "./open-requests.js";

/** Calls that the rate limit leaves alone, so that a monitor never uses up its neighbours' share. */
const PROBES = new Set<DescMethod>([
  StatusService.method.getHealth,
  StatusService.method.getDiscovery,
  Health.method.check,
  Health.method.list,
]);
/** The body cap of those calls, since anyone may make them without end. */
const MAX_PROBE_BODY_BYTES = 1024;
/** An address may have as many requests open as it may make in a window, and never fewer than this. */
const MIN_OPEN_REQUESTS = 600;

/** A request that has passed the gate. */
export interface Admission {
  body: Buffer;
  maxBodyBytes: number;
  /** Checks the operation's rule against the decoded request, and runs it. */
  run(request: Message, signal?: AbortSignal): unknown;
  /** Every answer, a refusal included, must come through this, which holds it until its nonce is committed. */
  settle<T>(answer: () => T | Promise<T>): Promise<T>;
}

export type Gate = ReturnType<typeof createGate>;

/** What every request passes, in this order: rate limit, protocol, credential, body, digest. */
export function createGate(context: Context) {
  const { rateLimit, trustedIpHeader } = context.config;
  const windowSeconds = rateLimit.windowMs / SECOND_MS;
  const limiter = new RateLimiterMemory({ points: rateLimit.max, duration: windowSeconds });
  const readBody = createBodyReader(context.clock);
  const turn = createTurns();
  const countOpen = limitOpenRequests(Math.max(rateLimit.max, MIN_OPEN_REQUESTS));

  /** Counts the request against its address, and returns that address. */
  async function count(exchange: Exchange, { isProbe = false } = {}): Promise<string> {
    const address = clientAddress(exchange, trustedIpHeader);
    exchange.logged.address = address;
    countOpen(exchange, address);
    if (isProbe) return address;
    try {
      await limiter.consume(address);
      return address;
    } catch {
      const retryAfterSeconds = Math.ceil(windowSeconds);
      const message = `over ${rateLimit.max} requests in ${retryAfterSeconds} s; wait, or raise RECALL_RATE_LIMIT_MAX`;
      throw new Refusal("rate_limited", message, { retryAfterSeconds });
    }
  }

  async function admit(exchange: Exchange, operation: Operation, plain: boolean): Promise<Admission> {
    const { method, rule } = operation;
    const isProbe = PROBES.has(method);
    const address = await count(exchange, { isProbe });
    if (!isProbe && (exchange.header("recall-protocol")?.trim() ?? `${PROTOCOL}`) !== `${PROTOCOL}`) {
      throw invalid(`this server speaks Recall-Protocol ${PROTOCOL} only; upgrade the older side`);
    }
    const credential: Credential = rule.open
      ? { identify: () => ANYONE }
      : await authenticate(context, exchange, rule);
    const { actor } = credential.identify();
    if (!rule.open) exchange.logged.actor = "id" in actor ? actor.id : actor.kind;

    const body = await readBody(exchange, isProbe ? MAX_PROBE_BODY_BYTES : rule.maxBodyBytes);
    credential.signed?.accept(body);
    // A small request can ask for megabytes. Writes are paced by the store.
    if (!rule.open && !rule.writes) await turn();
    return {
      body,
      maxBodyBytes: rule.maxBodyBytes,
      run: (request, signal) =>
        operation.run(
          request,
          createCall(context, { exchange, credential, rule, request, body, address, plain, signal }),
        ),
      async settle(answer) {
        try {
          return await answer();
        } finally {
          await credential.signed?.finish();
        }
      },
    };
  }

  return { count, admit };
}
