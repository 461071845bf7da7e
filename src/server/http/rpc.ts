import { brotliCompressSync, constants, gzipSync } from "node:zlib";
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
import {
  compressionBrotli,
  compressionGzip,
  universalRequestFromNodeRequest,
  universalResponseToNodeResponse,
} from "@connectrpc/connect-node";
import { ErrorDetailSchema } from "../../../gen/recall/v1/error_pb.js";
import { invalid, REASONS, Refusal } from "../../protocol/refusal.js";
import type { Context } from "../context.js";
import type { Operation } from "../operation.js";
import { discardBody, type Exchange, type Route } from "./exchange.js";
import type { Admission, Gate } from "./gate.js";

/** Runs a decoded request. Only the dispatcher below provides one, so a handler reached any other way refuses. */
const RUN = createContextKey<(request: Message, context: HandlerContext) => unknown>(() => {
  throw toConnectError(new Refusal("forbidden", "the request did not pass the gate"));
});

const QUICK_GZIP = { level: constants.Z_BEST_SPEED };
const QUICK_BROTLI = { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } };

export const ROUTER_OPTIONS: ConnectRouterOptions = {
  // Connect compresses on the thread pool, where answers could queue without limit and outside the backlog's count.
  // These run on this thread instead, at the fastest setting.
  acceptCompression: [
    { ...compressionGzip, compress: async (bytes) => gzipSync(bytes, QUICK_GZIP) },
    { ...compressionBrotli, compress: async (bytes) => brotliCompressSync(bytes, QUICK_BROTLI) },
  ],
  compressMinBytes: 64 * 1024,
  jsonOptions: { useProtoFieldName: true, ...{ textDecoder: new TextDecoder("utf-8", { fatal: true }) } },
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
    const explain = (error: unknown) => toRefusal(context, exchange, error);
    let response: UniversalServerResponse;
    try {
      const arrivedAt = context.clock.now();
      const admission = await gate.admit(exchange, operation, false);
      deductFromTimeout(request.header, context.clock.now() - arrivedAt);
      // A stream has produced its first message by the time that this settles, but nothing has been sent.
      response = await admission.settle(() => answer(handler, request, admission, explain));
    } catch (error) {
      discardBody(exchange);
      response = await refuse(handler, request, explain(error));
    }
    if (response.status === 405 || response.status === 415) explainUsage(exchange, handler, response.status);
    else await sendUniversalResponse(exchange, response);
  };
}

/** Connect starts a call's timer only once the gate has read the body, but the caller's has been running all along. */
function deductFromTimeout(header: Headers, spentMs: number): void {
  const left = (ms: number) => Math.max(0, ms - Math.max(0, spentMs));
  const { timeoutMs } = parseTimeout(header.get("grpc-timeout"), Number.MAX_SAFE_INTEGER);
  // gRPC allows eight digits.
  if (timeoutMs && timeoutMs < 1e8) header.set("grpc-timeout", `${Math.ceil(left(timeoutMs))}m`);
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
  handler: UniversalHandler,
  request: UniversalServerRequest,
  admission: Admission,
  explain: (error: unknown) => Refusal,
): Promise<UniversalServerResponse> {
  async function unary(message: Message, { signal }: HandlerContext) {
    try {
      return await admission.run(message, signal);
    } catch (error) {
      throw toConnectError(explain(error));
    }
  }
  async function* stream(message: Message, { signal }: HandlerContext) {
    try {
      yield* admission.run(message, signal) as AsyncIterable<unknown>;
    } catch (error) {
      throw toConnectError(explain(error));
    }
  }

  let decoded = false;
  const contextValues = createContextValues().set(RUN, (message, handlerContext) => {
    decoded = true;
    return (handler.method.methodKind === "unary" ? unary : stream)(message, handlerContext);
  });
  const response = await handler({ ...request, body: createAsyncIterable([admission.body]), contextValues });

  // Connect reports a binary message that it cannot decode as its own fault.
  if (!decoded && (response.status === 500 || response.trailer?.get("grpc-status") === "13")) {
    throw invalid(
      `the body is not a valid ${handler.method.input.name}; check its encoding, and that its text is UTF-8`,
    );
  }
  // Before decoding, Connect answers 429 only for a body that grew past its cap when it was decompressed.
  if (!decoded && response.status === 429) {
    throw new Refusal(
      "too_large",
      `the body is over ${admission.maxBodyBytes} bytes once decompressed; send less in one call`,
    );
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
    // Reading the body throws the refusal. A GET has no body, so running the call throws it too.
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
  const { retryAfterSeconds, checkpoint, renamedTo } = details;
  return new ConnectError(
    message,
    REASONS[reason][0],
    retryAfterSeconds ? { "retry-after": `${retryAfterSeconds}` } : {},
    [{ desc: ErrorDetailSchema, value: { reason, message, retryAfterSeconds, checkpoint, renamedTo } }],
  );
}
