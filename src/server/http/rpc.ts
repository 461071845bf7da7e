import type { Message } from "@bufbuild/protobuf";
import {
  ConnectError,
  type ConnectRouter,
  type ConnectRouterOptions,
  createConnectRouter,
  createContextKey,
  createContextValues,
  type HandlerContext,
} from "@connectrpc/connect";
import {
  createAsyncIterable,
  type UniversalHandler,
  type UniversalServerRequest,
  type UniversalServerResponse,
} from "@connectrpc/connect/protocol";
import { parseTimeout } from "@connectrpc/connect/protocol-grpc";
import { universalRequestFromNodeRequest, universalResponseToNodeResponse } from "@connectrpc/connect-node";
import { Health } from "../../../gen/health/v1/health_pb.js";
import { ErrorDetailSchema } from "../../../gen/recall/v1/error_pb.js";
import { SECOND_MS } from "../../platform/clock.js";
import { invalid, REASONS, Refusal } from "../../protocol/refusal.js";
import type { Context } from "../context.js";
import type { Operation } from "../operation.js";
import { discardBody } from "./body.js";
import { COMPRESSIONS } from "./compression.js";
import { CHALLENGE, type Exchange, type Route } from "./exchange.js";
import { type Admission, type Gate, refuseLate } from "./gate.js";
import { inspectRequest, STRICT_UTF8 } from "./rpc-request.js";

/** Runs a decoded request. Only the dispatcher below provides one, so a handler reached any other way refuses. */
const RUN = createContextKey<(request: Message, context: HandlerContext) => unknown>(() => {
  throw toConnectError(new Refusal("forbidden", "the request did not pass the gate"));
});

/** About 25 days. A longer timer would fire at once, and some clients send centuries to mean no deadline. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

export const ROUTER_OPTIONS: ConnectRouterOptions = {
  acceptCompression: COMPRESSIONS,
  compressMinBytes: 64 * 1024,
  // If unknown fields were ignored, a misspelt `dry_run` or `read_only` would do or grant what it was meant to prevent.
  jsonOptions: { useProtoFieldName: true, ignoreUnknownFields: false, ...{ textDecoder: STRICT_UTF8 } },
};

/** A route for each operation, by path, answering Connect, gRPC and gRPC-web. */
export function rpcRoutes(context: Context, gate: Gate, operations: Operation[]): [string, Route][] {
  return operations.flatMap((operation) => {
    const run = (request: Message, handlerContext: HandlerContext) =>
      handlerContext.values.get(RUN)(request, handlerContext);
    const router = createConnectRouter({ ...ROUTER_OPTIONS, readMaxBytes: operation.rule.maxBodyBytes });
    router.rpc(operation.method, run as Parameters<ConnectRouter["rpc"]>[1]);
    return router.handlers.map((handler): [string, Route] => [
      handler.requestPath,
      rpcRoute(context, gate, operation, handler),
    ]);
  });
}

function rpcRoute(context: Context, gate: Gate, operation: Operation, handler: UniversalHandler): Route {
  return async (exchange) => {
    exchange.logged.call = operation.method.name;
    const request = toUniversalRequest(exchange);
    let response: UniversalServerResponse;
    try {
      const arrivedAt = context.clock.now();
      const admission = await gate.admit(exchange, operation, false);
      deductFromTimeout(request.header, context.clock.now() - arrivedAt);
      // A stream has produced its first message by the time that this settles, but nothing has been sent.
      response = await admission.settle(() => answer(context, exchange, handler, request, admission));
      if (operation.method === Health.method.watch) exchange.allowSilence();
    } catch (error) {
      discardBody(exchange);
      response = await refuse(handler, request, toRefusal(context, exchange, error));
    }
    if (response.status === 405 || response.status === 415) explainUsage(exchange, handler, response.status);
    else await sendUniversalResponse(exchange, response);
  };
}

/** Connect starts a call's timer only once the gate has read the body, but the caller's has been running all along. */
function deductFromTimeout(header: Headers, spentMs: number): void {
  const left = (ms: number) => Math.min(Math.max(0, ms - Math.max(0, spentMs)), MAX_TIMEOUT_MS);
  const { timeoutMs } = parseTimeout(header.get("grpc-timeout"), Number.MAX_SAFE_INTEGER);
  if (timeoutMs) {
    // gRPC allows eight digits.
    const ms = Math.ceil(left(timeoutMs));
    header.set("grpc-timeout", ms < 1e8 ? `${ms}m` : `${Math.floor(ms / SECOND_MS)}S`);
  }
  const connectMs = header.get("connect-timeout-ms");
  if (/^\d{1,10}$/.test(connectMs ?? "")) header.set("connect-timeout-ms", `${left(Number(connectMs))}`);
}

/** Connect answers a wrong method or content type with a bare status, which `curl` shows as nothing at all. */
function explainUsage(exchange: Exchange, { method, allowedMethods }: UniversalHandler, status: number) {
  exchange.logged.reason = "invalid_argument";
  exchange.response.setHeader("allow", allowedMethods.join(", "));
  exchange.sendJson(status, {
    code: "invalid_argument",
    message:
      method.methodKind === "unary"
        ? "send a POST with 'Content-Type: application/json', or use gRPC"
        : "this call is a stream; use the SDK, grpcurl or buf curl",
  });
}

async function answer(
  context: Context,
  exchange: Exchange,
  handler: UniversalHandler,
  request: UniversalServerRequest,
  admission: Admission,
): Promise<UniversalServerResponse> {
  const explain = (error: unknown) => toConnectError(toRefusal(context, exchange, error));

  // A wait just ends at the deadline, so a long poll or a stream would seem to have finished well.
  async function unary(message: Message, { signal }: HandlerContext) {
    try {
      let hasWritten = false;
      const result = await admission.run(message, { signal, onCommit: () => (hasWritten = true) });
      // What was committed is better told late than reported as a failure.
      if (!hasWritten) refuseLate(signal, "its answer was ready");
      return result;
    } catch (error) {
      throw explain(error);
    }
  }
  async function* stream(message: Message, { signal }: HandlerContext) {
    try {
      yield* admission.run(message, { signal }) as AsyncIterable<unknown>;
      refuseLate(signal, "the stream's end");
    } catch (error) {
      throw explain(error);
    }
  }

  const refuseUndecodable = await inspectRequest(exchange, handler.method.input, admission);
  let decoded = false;
  const contextValues = createContextValues().set(RUN, (message, handlerContext) => {
    decoded = true;
    return (handler.method.methodKind === "unary" ? unary : stream)(message, handlerContext);
  });
  const response = await handler({ ...request, body: createAsyncIterable([admission.body]), contextValues });
  if (!decoded) {
    refuseUndecodable();
    // Connect has refused one of the headers, in its own words. On gRPC and streams, no status shows that.
    exchange.logged.reason = "invalid_argument";
  }
  return response;
}

/** Has Connect word a refusal in the caller's own protocol. */
export async function refuse(
  handler: UniversalHandler,
  request: UniversalServerRequest,
  refusal: Refusal,
): Promise<UniversalServerResponse> {
  const error = toConnectError(refusal);
  const fail = () => {
    throw error;
  };
  request.header.delete("content-length");
  const response = await handler({
    ...request,
    // Reading the body throws the refusal. A GET has no body: it is given an empty message, so that its own is never
    // decoded, and running the call throws.
    url: new URL("?encoding=proto", request.url).href,
    body: { [Symbol.asyncIterator]: () => ({ next: async () => fail() }) },
    contextValues: createContextValues().set(RUN, fail),
  });
  // Connect says 429 for any exhausted resource, which HTTP clients would retry.
  return refusal.reason === "too_large" && response.status === 429 ? { ...response, status: 413 } : response;
}

export function toUniversalRequest({ request, response }: Exchange): UniversalServerRequest {
  try {
    return universalRequestFromNodeRequest(request, response, undefined, undefined);
  } catch {
    throw invalid("the Host header is missing or malformed");
  }
}

export async function sendUniversalResponse(exchange: Exchange, response: UniversalServerResponse) {
  if (response.status === 401) exchange.setHeaders(CHALLENGE);
  const body = response.body && exchange.metered(response.body);
  // It rejects only when the caller has gone, and then there is nobody to tell.
  await universalResponseToNodeResponse({ ...response, body }, exchange.response).catch(() => exchange.cut());
}

/** Whatever was thrown, as something that the caller may be told. A fault's details go to the log alone. */
export function toRefusal({ log }: Context, exchange: Exchange, error: unknown): Refusal {
  const refusal =
    error instanceof Refusal
      ? error
      : new Refusal("internal", "the server failed; its log has the cause", { cause: error });
  if (refusal.cause !== undefined)
    log.error({ err: refusal.cause, call: exchange.logged.call }, refusal.message);
  exchange.logged.reason = refusal.reason;
  return refusal;
}

function toConnectError({ reason, message, details }: Refusal): ConnectError {
  const { retryAfterSeconds, checkpoint, renamedTo, forgottenAt } = details;
  const value = { reason, message, retryAfterSeconds, checkpoint, renamedTo, forgottenAt };
  return new ConnectError(
    message,
    REASONS[reason][0],
    retryAfterSeconds ? { "retry-after": `${retryAfterSeconds}` } : {},
    [{ desc: ErrorDetailSchema, value }],
  );
}
