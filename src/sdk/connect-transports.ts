import { type DescMessage, type MessageShape, toBinary } from "@bufbuild/protobuf";
import type { Interceptor, Transport } from "@connectrpc/connect";
import { createAsyncIterable, encodeEnvelope } from "@connectrpc/connect/protocol";
import { createConnectTransport, createGrpcTransport, Http2SessionManager } from "@connectrpc/connect-node";
import type { Identify } from "./credential.js";
import type { Route } from "./route.js";
import { MAX_RESPONSE_BYTES } from "./unary-post.js";

/** Connect's streams, over HTTP/1.1. */
export function streamTransport(url: string, { agent, ca }: Route, identify: Identify): Transport {
  return createConnectTransport({
    ...optionsFor(url, identify),
    httpVersion: "1.1",
    nodeOptions: { agent, ca },
  });
}

export function grpcTransport(
  url: string,
  { ca, idleMs, closed }: { ca: string | undefined; idleMs: number; closed: AbortSignal },
  identify: Identify,
): Transport {
  const sessionManager = new Http2SessionManager(url, { idleConnectionTimeoutMs: idleMs }, { ca });
  closed.addEventListener("abort", () => sessionManager.abort());
  return createGrpcTransport({ ...optionsFor(url, identify), sessionManager });
}

function optionsFor(baseUrl: string, identify: Identify) {
  const interceptors = [identifyFrames(identify)];
  return { baseUrl, interceptors, readMaxBytes: MAX_RESPONSE_BYTES, useBinaryFormat: true };
}

/** For a binary, uncompressed transport that frames every message, so that these are the very bytes that it sends. */
export function identifyFrames(identify: Identify): Interceptor {
  return (next) => async (request) => {
    const messages: MessageShape<DescMessage>[] = [];
    if (request.stream) for await (const message of request.message) messages.push(message);
    else messages.push(request.message);
    const body = () =>
      Buffer.concat(messages.map((message) => encodeEnvelope(0, toBinary(request.method.input, message))));

    for (const [name, value] of Object.entries(identify(new URL(request.url), body)))
      request.header.set(name, value);
    return next(request.stream ? { ...request, message: createAsyncIterable(messages) } : request);
  };
}
