import http from "node:http";
import https from "node:https";
import type { Interceptor, Transport } from "@connectrpc/connect";
import { createConnectTransport, createGrpcTransport, Http2SessionManager } from "@connectrpc/connect-node";
import { SECOND_MS } from "../protocol/clock.js";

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
  if (protocol === "grpc") {
    const sessionManager = new Http2SessionManager(url, { idleConnectionTimeoutMs: IDLE_MS }, { ca });
    const transport = createGrpcTransport({ ...shared, sessionManager });
    return { transport: async () => transport, close: () => sessionManager.abort() };
  }

  let agent: http.Agent | undefined;
  let transport: Promise<Transport> | undefined;
  async function connect(): Promise<Transport> {
    agent = await createAgent(url);
    return createConnectTransport({ ...shared, httpVersion: "1.1", nodeOptions: { agent, ca } });
  }
  return { transport: () => (transport ??= connect()), close: () => agent?.destroy() };
}

async function createAgent(url: string): Promise<http.Agent> {
  if (PROXY_VARIABLES.some((name) => process.env[name])) {
    // Node's own agents ignore these variables. The library is slow to load, so only those who set one pay for it.
    const { ProxyAgent } = await import("proxy-agent");
    return new ProxyAgent();
  }
  return new (url.startsWith("https:") ? https : http).Agent({ keepAlive: true, timeout: IDLE_MS });
}
