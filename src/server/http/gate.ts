import type { DescMethod, Message } from "@bufbuild/protobuf";
import { RateLimiterMemory } from "rate-limiter-flexible";
import { Health } from "../../../gen/health/v1/health_pb.js";
import { StatusService } from "../../../gen/recall/v1/status_service_pb.js";
import { SECOND_MS } from "../../protocol/clock.js";
import { invalid, Refusal } from "../../protocol/refusal.js";
import { PROTOCOL } from "../../protocol/version.js";
import { authenticate, type Credential } from "../auth/authenticate.js";
import { ANYONE } from "../auth/caller.js";
import type { Context } from "../context.js";
import type { Operation } from "../operation.js";
import { createBodyReader } from "./body.js";
import { createCall } from "./call.js";
import { clientAddress } from "./client-address.js";
import type { Exchange } from "./exchange.js";

const NOT_RATE_LIMITED = new Set<DescMethod>([
  StatusService.method.getHealth,
  StatusService.method.getDiscovery,
  ...Health.methods,
]);

/** A request that has passed the gate. */
export interface Admission {
  body: Buffer;
  maxBodyBytes: number;
  /** Checks the operation's rule against the decoded request, and runs it. */
  run(request: Message, signal?: AbortSignal): unknown;
  /** Must resolve before any answer is sent, a refusal included. */
  finish(): Promise<void>;
}

export type Gate = ReturnType<typeof createGate>;

/** What every request passes, in this order: rate limit, protocol, credential, body, digest. */
export function createGate(context: Context) {
  const { rateLimit, trustedIpHeader } = context.config;
  const windowSeconds = rateLimit.windowMs / SECOND_MS;
  const limiter = new RateLimiterMemory({ points: rateLimit.max, duration: windowSeconds });
  const readBody = createBodyReader(context.clock);

  /** Counts the request against its address, and returns that address. */
  async function count(exchange: Exchange): Promise<string> {
    const address = clientAddress(exchange, trustedIpHeader);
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
    let address = "";
    if (!NOT_RATE_LIMITED.has(method)) {
      address = await count(exchange);
      if ((exchange.header("recall-protocol")?.trim() ?? `${PROTOCOL}`) !== `${PROTOCOL}`) {
        throw invalid(`this server speaks Recall-Protocol ${PROTOCOL} only; upgrade the older side`);
      }
    }
    const credential: Credential = rule.open
      ? { identify: () => ANYONE }
      : await authenticate(context, exchange);
    const { actor } = credential.identify();
    if (!rule.open) exchange.logged.actor = "id" in actor ? actor.id : actor.kind;

    const body = await readBody(exchange, rule.maxBodyBytes);
    credential.signed?.accept(body);
    return {
      body,
      maxBodyBytes: rule.maxBodyBytes,
      run: (request, signal) =>
        operation.run(
          request,
          createCall(context, { exchange, credential, rule, request, body, address, plain, signal }),
        ),
      finish: async () => credential.signed?.finish(),
    };
  }

  return { count, admit };
}
