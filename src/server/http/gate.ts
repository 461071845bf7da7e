import type { DescMethod, Message } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import ipaddr from "ipaddr.js";
import { RateLimiterMemory } from "rate-limiter-flexible";
import { Health } from "../../../gen/health/v1/health_pb.js";
import { StatusService } from "../../../gen/recall/v1/status_service_pb.js";
import { SECOND_MS } from "../../platform/clock.js";
import { invalid, Refusal } from "../../protocol/refusal.js";
import { PROTOCOL } from "../../protocol/version.js";
import type { Origin, Transaction } from "../../store/transaction.js";
import { anyone, authorize, type Rule } from "../auth/access.js";
import { authenticate, type Credential } from "../auth/authenticate.js";
import type { Context } from "../context.js";
import type { Call, Operation } from "../operation.js";
import { createTurns } from "../wakeups.js";
import { createBodyReader } from "./body.js";
import type { Exchange } from "./exchange.js";

/** Calls that the rate limit does not count, so that a monitor cannot lock out the clients at its address. */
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

interface CallOptions {
  /** Also aborts at the call's deadline. */
  signal?: AbortSignal;
  /** Runs at the start of each of the call's writes, and may refuse it. */
  guard?(tx: Transaction): void;
  /** Runs once a write has committed. */
  onCommit?(): void;
}

/** A request that has passed the gate. */
export interface Admission {
  body: Buffer;
  maxBodyBytes: number;
  /** Checks the operation's rule against the decoded request. */
  call(request: Message, options?: CallOptions): Call;
  /** Checks it likewise, and runs the operation. */
  run(request: Message, options?: CallOptions): unknown;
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
      ? { identify: () => anyone(context.store.db) }
      : await authenticate(context, exchange, rule);
    const { actor } = credential.identify();
    if (!rule.open) exchange.logged.actor = "id" in actor ? actor.id : actor.kind;

    const body = await readBody(exchange, isProbe ? MAX_PROBE_BODY_BYTES : rule.maxBodyBytes);
    credential.signed?.accept(body);
    // A small read can have an answer of megabytes, so reads take turns. Writes already wait in the store's queue.
    if (!rule.open && !rule.writes) await turn();
    const call: Admission["call"] = (request, options) =>
      createCall(context, { exchange, credential, rule, request, body, address, plain, turn, ...options });
    return {
      body,
      maxBodyBytes: rule.maxBodyBytes,
      call,
      run: (request, options) => operation.run(request, call(request, options)),
      async settle(answer) {
        try {
          return await answer();
        } finally {
          await credential.signed?.finish();
        }
      },
    };
  }

  return { count, admit, turn };
}

interface CallParts extends CallOptions {
  exchange: Exchange;
  credential: Credential;
  rule: Rule;
  request: Message;
  body: Buffer;
  address: string;
  plain: boolean;
  turn(): Promise<void>;
}

/** Throws unless the rule lets this caller make this request. */
function createCall({ store }: Context, parts: CallParts): Call {
  const { exchange, credential, rule, request, address, plain } = parts;
  const { signed } = credential;

  function check() {
    const caller = credential.identify();
    authorize(caller, rule, request);
    return caller;
  }

  let caller = check();
  const origin: Origin = {
    actor: caller.actor,
    request: signed?.forLeaf(keptBody(parts), plain ? undefined : exchange.contentType),
  };

  function asCaller<T>(tx: Transaction, run: (tx: Transaction) => T): T {
    refuseLate(parts.signal, "its write could begin");
    caller = check();
    // A device may have been renamed while this call waited.
    origin.actor = caller.actor;
    parts.guard?.(tx);
    const value = run(tx);
    signed?.spend(tx, { inLeaf: tx.hasRecorded() });
    return value;
  }

  return {
    get caller() {
      return caller;
    },
    address,
    plain,
    get signal() {
      return parts.signal ?? exchange.signal;
    },
    header: exchange.header,
    setHeader: (name, value) => exchange.response.setHeader(name, value),
    async write(run) {
      const value = await store.write(origin, (tx) => asCaller(tx, run));
      signed?.committed();
      parts.onCommit?.();
      // Pulls that shared a commit would otherwise all encode their answers in one go.
      if (!rule.writes) await parts.turn();
      return value;
    },
    recheck() {
      caller = check();
    },
    keepAlive: async (nextInMs) => signed?.keepAlive(nextInMs),
  };
}

/** Throws if the call's deadline has passed. */
export function refuseLate(signal: AbortSignal | undefined, before: string): void {
  if (signal?.reason?.code !== Code.DeadlineExceeded) return;
  throw new Refusal("timeout", `the call's deadline passed before ${before}; allow it more time`);
}

/** The body as a leaf keeps it, so that anyone can check offline that the change is the one that was signed. */
function keptBody({ exchange, rule, body, plain }: CallParts): string | null {
  if (!rule.manages) return null;
  if (plain) return body.toString();
  const compressed = exchange.contentType.startsWith("application/grpc")
    ? body[0] !== 0
    : (exchange.header("content-encoding") ?? "identity") !== "identity";
  if (compressed)
    throw invalid("a signed call that manages credentials is kept in the log; send it uncompressed");
  return body.toString("base64");
}

/** Returns a function that counts a request against its address until it is over, and refuses it past `max`. */
function limitOpenRequests(max: number): (exchange: Exchange, address: string) => void {
  const open = new Map<string, number>();

  return (exchange, address) => {
    const count = open.get(address) ?? 0;
    if (count >= max) {
      const message = `${max} requests from this address are still open; close some, or raise RECALL_RATE_LIMIT_MAX`;
      throw new Refusal("rate_limited", message, { retryAfterSeconds: 5 });
    }
    open.set(address, count + 1);
    exchange.response.once("close", () => {
      const left = (open.get(address) ?? 0) - 1;
      if (left > 0) open.set(address, left);
      else open.delete(address);
    });
  };
}

/** The address that limits count by. An IPv6 customer is given a whole /64, so all of it counts as one address. */
function clientAddress(exchange: Exchange, trustedHeader: string | undefined): string {
  // A proxy appends the address that it saw; anything before that is the client's own claim.
  const forwarded = trustedHeader && exchange.header(trustedHeader)?.split(",").at(-1)?.trim();
  const text =
    forwarded && ipaddr.isValid(forwarded) ? forwarded : (exchange.request.socket.remoteAddress ?? "");
  if (!text.includes(":")) return text;

  const address = ipaddr.process(text);
  if (address instanceof ipaddr.IPv4) return address.toString();
  return `${new ipaddr.IPv6([...address.parts.slice(0, 4), 0, 0, 0, 0])}/64`;
}
