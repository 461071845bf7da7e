import { setMaxListeners } from "node:events";
import type { Transport } from "@connectrpc/connect";
import { uniqueId } from "../signing/unique-id.js";
import type { Identify } from "./credential.js";
import type { Connection } from "./retrying-transport.js";
import { IDLE_MS, routeTo } from "./route.js";
import { unaryPost } from "./unary-post.js";

interface Options {
  url: string;
  protocol: "connect" | "grpc";
  ca: string | undefined;
  identify: Identify;
  onServerVersion?(version: string): unknown;
}

/** Loads nothing until the first call, and then only what that kind of call needs. */
export function openConnection({ url, protocol, ca, identify, onServerVersion }: Options): Connection {
  const controller = new AbortController();
  const { signal: closed } = controller;
  // Any number of calls may be waiting for their next attempt.
  setMaxListeners(0, closed);

  async function open(): Promise<Transport> {
    const load = () => import("./connect-transports.js");
    if (protocol === "grpc")
      return (await load()).grpcTransport(url, { ca, idleMs: IDLE_MS, closed }, identify);

    const route = await routeTo(url, ca);
    closed.addEventListener("abort", () => route.agent.destroy());
    return {
      unary: unaryPost(url, route, identify, onServerVersion),
      async stream(...call) {
        const { streamTransport } = await load();
        closed.throwIfAborted();
        return streamTransport(url, route, identify).stream(...call);
      },
    };
  }

  let transport: Promise<Transport> | undefined;
  return {
    url,
    transport: () => (transport ??= open()),
    newPushId: uniqueId,
    closed,
    close: () => controller.abort(),
  };
}
