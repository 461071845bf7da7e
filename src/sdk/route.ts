import type { Agent, request as httpRequest } from "node:http";
import { SECOND_MS } from "../platform/clock.js";
import { proxyFor } from "./proxy.js";

/** Shorter than the server's limit, so that it is never the one to close a connection about to be reused. */
export const IDLE_MS = 30 * SECOND_MS;

/** How requests reach a server: directly, or through the proxy that the environment names. */
export interface Route {
  request: typeof httpRequest;
  agent: Agent;
  ca: string | undefined;
}

export async function routeTo(url: string, ca: string | undefined): Promise<Route> {
  const { request, Agent } = url.startsWith("https:")
    ? await import("node:https")
    : await import("node:http");
  const proxy = proxyFor(new URL(url));
  if (proxy) {
    const { ProxyAgent } = await import("proxy-agent");
    return { request, ca, agent: new ProxyAgent({ getProxyForUrl: () => proxy }) };
  }
  return { request, ca, agent: new Agent({ keepAlive: true, timeout: IDLE_MS }) };
}
