import { Code, ConnectError, type Interceptor, type Transport } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";
import type { Connection } from "./retrying-transport.js";

/** Connect-Web, for a browser or any other runtime that has `fetch`. */
export function openFetchConnection(url: string, authorization: string | undefined): Connection {
  const controller = new AbortController();
  const { signal: closed } = controller;
  const orClosed = (signal?: AbortSignal) => AbortSignal.any(signal ? [signal, closed] : [closed]);

  const identify: Interceptor = (next) => (request) => {
    if (authorization) request.header.set("authorization", authorization);
    return next(request);
  };
  const { unary, stream } = createConnectTransport({
    baseUrl: url,
    useBinaryFormat: true,
    interceptors: [identify, nameNetworkFaults],
    // On the server's own origin, the cookie of the admin page would go along.
    fetch: (address, init) => fetch(address, { ...init, credentials: "omit" }),
  });
  const transport: Transport = {
    unary: (method, signal, ...rest) => unary(method, orClosed(signal), ...rest),
    stream: (method, signal, ...rest) => stream(method, orClosed(signal), ...rest),
  };
  return { url, transport: async () => transport, newPushId, closed, close: () => controller.abort() };
}

/** Like `uniqueId`. `crypto.randomUUID` is missing from a page that was served in cleartext. */
const newPushId = () =>
  [Date.now(), ...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(36)).join("-");

/** `fetch` throws one bare `TypeError` for every fault of the network, and for an origin that is not allowed. */
const nameNetworkFaults: Interceptor = (next) => async (request) => {
  const named = (error: unknown, hint = "") =>
    error instanceof TypeError ? new ConnectError(error.message + hint, Code.Unavailable) : error;
  async function* read<Message>(messages: AsyncIterable<Message>) {
    try {
      yield* messages;
    } catch (error) {
      throw named(error);
    }
  }

  try {
    const response = await next(request);
    return response.stream ? { ...response, message: read(response.message) } : response;
  } catch (error) {
    throw named(error, "; a page's origin must be in RECALL_CORS_ORIGINS");
  }
};
