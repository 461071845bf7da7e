import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import http2 from "node:http2";
import net, { type AddressInfo, type Socket } from "node:net";
import tls from "node:tls";
import { SECOND_MS } from "../../platform/clock.js";
import type { Config } from "../config.js";
import type { Dispatch } from "./dispatch.js";
import { MAX_UNSENT_BYTES } from "./exchange.js";

export const TIMEOUTS = {
  /** For the TLS handshake, the first bytes and each request's headers. */
  headersMs: 10 * SECOND_MS,
  /** A connection or stream on which no byte moves is cut. Longer than a long poll, and than a heartbeat. */
  stallMs: 60 * SECOND_MS,
  /** How long a stop waits for requests under way. */
  stopMs: 5 * SECOND_MS,
};
type Timeouts = typeof TIMEOUTS;

const MAX_STREAMS_PER_SESSION = 2048;
/** HTTP/1.1 requests that may wait on one connection behind the one being served. */
const MAX_PIPELINED = 32;
const HTTP2_PREFACE = "PRI ";

/** Serves HTTP/1.1 and HTTP/2 on one port: by ALPN under TLS, and otherwise by a connection's first bytes. */
export async function listen(config: Config, dispatch: Dispatch, timeouts = TIMEOUTS) {
  const certificate = config.tls && readCertificate(config.tls);
  const h1 = serveHttp1(dispatch, timeouts);
  const h2 = serveHttp2(dispatch, timeouts);
  const handOver = (socket: Socket, isHttp2: boolean) => (isHttp2 ? h2 : h1).accept(socket);

  const secure =
    certificate &&
    tls
      .createServer(
        { ...certificate, ALPNProtocols: ["h2", "http/1.1"], handshakeTimeout: timeouts.headersMs },
        (socket) => handOver(socket, socket.alpnProtocol === "h2"),
      )
      // A handshake that times out is only reported, and would keep its connection.
      .on("tlsClientError", (_, socket) => socket.destroy());
  const server = secure ?? net.createServer((socket) => peek(socket, timeouts.headersMs, handOver));
  server.maxConnections = config.maxConnections;

  const sockets = new Set<Socket>();
  server.on("connection", (socket: Socket) => {
    socket.setNoDelay(true).setKeepAlive(true, timeouts.stallMs);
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
    /** Gives new connections the certificate that the files hold now. If they are bad, throws and keeps the old one. */
    reloadCertificate: () => config.tls && secure?.setSecureContext(readCertificate(config.tls)),
    /** Stops accepting, lets requests under way finish, and cuts what is left at a deadline. */
    async close() {
      const closed = once(server.close(), "close");
      h1.close();
      h2.close();
      for (const socket of sockets) if (!secure && socket.bytesRead === 0) socket.destroy();
      const deadline = setTimeout(() => {
        for (const socket of sockets) socket.destroy();
      }, timeouts.stopMs);
      await closed;
      clearTimeout(deadline);
    },
  };
}

function serveHttp1(dispatch: Dispatch, { headersMs, stallMs }: Timeouts) {
  let closing = false;
  const pipelined = new WeakMap<Socket, number>();
  const countPipelined = (socket: Socket, change: number) => {
    const count = (pipelined.get(socket) ?? 0) + change;
    pipelined.set(socket, count);
    if (count > MAX_PIPELINED) socket.destroy();
  };

  const server = http.createServer(
    { headersTimeout: headersMs, connectionsCheckingInterval: headersMs / 2, keepAliveTimeout: stallMs },
    (request, response) => {
      response.once("close", () => closing && request.socket.destroySoon());
      if (response.socket) return dispatch(request, response);
      // A pipelined response has no socket yet, so it could not be sent or notice its caller leave. It waits for one.
      countPipelined(request.socket, 1);
      response.once("socket", () => {
        countPipelined(request.socket, -1);
        dispatch(request, response);
      });
    },
  );
  server.timeout = stallMs;
  // Node starts enforcing a server's timeouts at this event. This one is handed its sockets, and never listens.
  server.emit("listening");

  return {
    accept: (socket: Socket) => server.emit("connection", socket),
    close() {
      closing = true;
      server.close();
    },
  };
}

function serveHttp2(dispatch: Dispatch, { stallMs }: Timeouts) {
  const server = http2.createServer(
    {
      settings: { maxConcurrentStreams: MAX_STREAMS_PER_SESSION },
      // In megabytes. A proxy puts all its clients on one session, so the backlog's limit must be reached first.
      maxSessionMemory: Math.ceil((2 * MAX_UNSENT_BYTES) / 1e6),
    },
    (request, response) => {
      request.stream.setTimeout(stallMs, () => request.stream.destroy(new Error("the stream stalled")));
      dispatch(request, response);
    },
  );
  const sessions = new Set<http2.Http2Session>();
  server.on("session", (session) => {
    sessions.add(session);
    session.once("close", () => sessions.delete(session));
    const streams = new Set<http2.Http2Stream>();
    session.on("stream", (stream) => streams.add(stream.once("close", () => streams.delete(stream))));
    session.setTimeout(2 * stallMs);
    session.on("timeout", () => {
      // A stream that has not timed out by now is allowed to be silent.
      if ([...streams].some(({ destroyed }) => !destroyed)) session.setTimeout(2 * stallMs);
      // A graceful close would wait for a peer that may be gone.
      else session.destroy();
    });
  });

  return {
    accept: (socket: Socket) => server.emit("connection", socket),
    close() {
      for (const session of sessions) session.close();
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
