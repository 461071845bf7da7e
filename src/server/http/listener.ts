import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import http2 from "node:http2";
import net, { type AddressInfo, type Socket } from "node:net";
import tls from "node:tls";
import { SECOND_MS } from "../../protocol/clock.js";
import type { Config } from "../config.js";
import type { Dispatch } from "./dispatch.js";

/** For the TLS handshake, the first bytes and each request's headers. */
const HEADERS_TIMEOUT_MS = 10 * SECOND_MS;
/** A connection or stream on which no byte moves is cut. Longer than a long poll, and than a heartbeat. */
const STALL_TIMEOUT_MS = 60 * SECOND_MS;
/** How long a stop waits for requests under way. */
const STOP_DEADLINE_MS = 5 * SECOND_MS;
const MAX_STREAMS_PER_SESSION = 2048;
const HTTP2_PREFACE = "PRI ";

export interface Listener {
  port: number;
  /** Stops accepting, lets requests under way finish, and cuts what is left at a deadline. */
  close(): Promise<void>;
}

/** Serves HTTP/1.1 and HTTP/2 on one port: by ALPN under TLS, and otherwise by a connection's first bytes. */
export async function listen(
  config: Config,
  dispatch: Dispatch,
  headersTimeout = HEADERS_TIMEOUT_MS,
): Promise<Listener> {
  let closing = false;
  const h1 = http.createServer(
    { headersTimeout, connectionsCheckingInterval: headersTimeout / 2, keepAliveTimeout: STALL_TIMEOUT_MS },
    (request, response) => {
      response.once("close", () => closing && request.socket.end());
      dispatch(request, response);
    },
  );
  h1.timeout = STALL_TIMEOUT_MS;
  // It never listens itself, and would otherwise not enforce its timeouts.
  h1.emit("listening");

  const sessions = new Set<http2.Http2Session>();
  const h2 = http2.createServer(
    { settings: { maxConcurrentStreams: MAX_STREAMS_PER_SESSION }, maxSessionMemory: 64 },
    (request, response) => {
      request.stream.setTimeout(STALL_TIMEOUT_MS, () => request.stream.destroy());
      dispatch(request, response);
    },
  );
  h2.on("session", (session) => {
    sessions.add(session);
    session.once("close", () => sessions.delete(session));
    session.setTimeout(2 * STALL_TIMEOUT_MS, () => session.close());
  });

  const handOver = (socket: Socket, isHttp2: boolean) => (isHttp2 ? h2 : h1).emit("connection", socket);
  const server = config.tls
    ? tls.createServer(
        {
          ...readCertificate(config.tls),
          ALPNProtocols: ["h2", "http/1.1"],
          handshakeTimeout: headersTimeout,
        },
        (socket) => handOver(socket, socket.alpnProtocol === "h2"),
      )
    : net.createServer((socket) => peek(socket, headersTimeout, handOver));
  server.maxConnections = config.maxConnections;

  const sockets = new Set<Socket>();
  server.on("connection", (socket: Socket) => {
    socket.setNoDelay(true);
    sockets.add(socket);
    socket.once("close", () => sockets.delete(socket));
  });

  try {
    await once(server.listen({ port: config.port, host: config.host, backlog: 2048 }), "listening");
  } catch (cause) {
    h1.close();
    const reason = cause instanceof Error ? cause.message : cause;
    throw new Error(`cannot listen (${reason}); choose another RECALL_PORT or RECALL_HOST`, { cause });
  }

  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      closing = true;
      const closed = once(server.close(), "close");
      h1.close();
      for (const session of sessions) session.close();
      for (const socket of sockets) if (!config.tls && socket.bytesRead === 0) socket.destroy();
      const deadline = setTimeout(() => {
        for (const socket of sockets) socket.destroy();
      }, STOP_DEADLINE_MS);
      await closed;
      clearTimeout(deadline);
    },
  };
}

function peek(socket: Socket, timeoutMs: number, handOver: (socket: Socket, isHttp2: boolean) => void): void {
  const drop = () => socket.destroy();
  const deadline = setTimeout(drop, timeoutMs).unref();
  socket.on("error", drop).on("readable", function look() {
    const start: Buffer | null = socket.read(HTTP2_PREFACE.length);
    if (!start) return;
    clearTimeout(deadline);
    socket.off("readable", look);
    if (start.length < HTTP2_PREFACE.length) return void drop();
    socket.unshift(start);
    handOver(socket, start.toString("latin1") === HTTP2_PREFACE);
  });
}

function readCertificate(paths: { cert: string; key: string }): { cert: Buffer; key: Buffer } {
  try {
    const pair = { cert: readFileSync(paths.cert), key: readFileSync(paths.key) };
    tls.createSecureContext(pair);
    return pair;
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : cause;
    throw new Error(`RECALL_TLS_CERT and RECALL_TLS_KEY must name a matching pair of PEM files (${reason})`, {
      cause,
    });
  }
}
