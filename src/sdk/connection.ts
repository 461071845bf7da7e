import { setMaxListeners } from "node:events";
import http from "node:http";
import https from "node:https";
import type { Interceptor, Transport } from "@connectrpc/connect";
import { createConnectTransport, createGrpcTransport, Http2SessionManager } from "@connectrpc/connect-node";
import { SECOND_MS } from "../protocol/clock.js";
import { isLoopback } from "./server-url.js";

/** Above the largest file that merges can make, and far below what would exhaust memory. */
const MAX_RESPONSE_BYTES = 128 * 1024 * 1024;
/** Shorter than the server's limit, so that it is never the one to close a connection about to be reused. */
const IDLE_MS = 30 * SECOND_MS;
const PROXY_VARIABLES = ["https_proxy", "http_proxy", "all_proxy"].flatMap((name) => [
  name,
  name.toUpperCase(),
]);

export interface Connection {
  transport(): Promise<Transport>;
  /** Aborts on `close`. */
  closed: AbortSignal;
  close(): void;
}

interface Options {
  url: string;
  protocol: "connect" | "grpc";
  ca: string | undefined;
  interceptor: Interceptor;
}

export function openConnection({ url, protocol, ca, interceptor }: Options): Connection {
  const shared = {
    baseUrl: url,
    interceptors: [interceptor],
    readMaxBytes: MAX_RESPONSE_BYTES,
    useBinaryFormat: true,
  };
  const controller = new AbortController();
  const { signal: closed } = controller;
  const close = () => controller.abort();
  // Any number of calls may be waiting for their next attempt.
  setMaxListeners(0, closed);

  if (protocol === "grpc") {
    const sessionManager = new Http2SessionManager(url, { idleConnectionTimeoutMs: IDLE_MS }, { ca });
    const transport = createGrpcTransport({ ...shared, sessionManager });
    closed.addEventListener("abort", () => sessionManager.abort());
    return { transport: async () => transport, closed, close };
  }

  let transport: Promise<Transport> | undefined;
  async function connect(): Promise<Transport> {
    const agent = await createAgent(url);
    closed.addEventListener("abort", () => agent.destroy());
    return createConnectTransport({ ...shared, httpVersion: "1.1", nodeOptions: { agent, ca } });
  }
  return { transport: () => (transport ??= connect()), closed, close };
}

async function createAgent(url: string): Promise<http.Agent> {
  // A proxy would reach its own loopback, and see a token that was sent in cleartext.
  if (!isLoopback(new URL(url)) && PROXY_VARIABLES.some((name) => process.env[name])) {
    // Node's own agents ignore these variables. The library is slow to load, so only those who set one pay for it.
    const { ProxyAgent } = await import("proxy-agent");
    return new ProxyAgent();
  }
  return new (url.startsWith("https:") ? https : http).Agent({ keepAlive: true, timeout: IDLE_MS });
}
