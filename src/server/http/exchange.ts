import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Http2ServerRequest, Http2ServerResponse } from "node:http2";
import { REASONS, type Reason, Refusal } from "../../protocol/refusal.js";

export type NodeRequest = IncomingMessage | Http2ServerRequest;
export type NodeResponse = ServerResponse | Http2ServerResponse;

/** One HTTP request and its response, on HTTP/1.1 or HTTP/2. */
export class Exchange {
  readonly method: string;
  /** Raw as received, like `query`: signatures cover these bytes. */
  readonly path: string;
  /** With its `?`, or empty. */
  readonly query: string;
  readonly authority: string;
  /** What the access log says of this request. Never note text, a secret, or text that the caller chose. */
  readonly logged: { call?: string; address?: string; actor?: string; reason?: string } = {};
  #signal: AbortSignal | undefined;
  #closed = false;

  constructor(
    readonly request: NodeRequest,
    readonly response: NodeResponse,
    private readonly backlog: Backlog,
  ) {
    const target = request.url ?? "";
    const mark = target.indexOf("?");
    this.method = request.method ?? "";
    this.path = mark < 0 ? target : target.slice(0, mark);
    this.query = mark < 0 ? "" : target.slice(mark);
    this.authority = this.header(":authority") ?? this.header("host") ?? "";
    response.once("close", () => {
      this.#closed = true;
      backlog.release(this);
    });
  }

  readonly header = (lowercaseName: string): string | undefined => {
    const { headers } = this.request;
    const value = Object.hasOwn(headers, lowercaseName) ? headers[lowercaseName] : undefined;
    return Array.isArray(value) ? value.join(", ") : value;
  };

  /** The media type, lowercased and without parameters. */
  get contentType(): string {
    return (this.header("content-type") ?? "").split(";", 1).join().trim().toLowerCase();
  }

  /** Aborts when the response is done or the caller has gone. Made on demand, since few requests wait. */
  get signal(): AbortSignal {
    if (!this.#signal) {
      const controller = new AbortController();
      if (this.#closed) controller.abort();
      else this.response.once("close", () => controller.abort());
      this.#signal = controller.signal;
    }
    return this.#signal;
  }

  /** Skips those that have no value. */
  setHeaders(headers: Record<string, string | undefined>): void {
    for (const [name, value] of Object.entries(headers)) if (value) this.response.setHeader(name, value);
  }

  send(status: number, contentType: string, body: string | Uint8Array): void {
    if (this.#closed) return;
    const response = this.response as ServerResponse;
    const length = Buffer.byteLength(body);
    this.backlog.hold(this, length);
    response.writeHead(status, { "content-type": contentType, "content-length": length });
    response.end(body);
  }

  /** For 204 and 304, which have no content to describe. */
  sendEmpty(status: number): void {
    if (!this.#closed) (this.response as ServerResponse).writeHead(status).end();
  }

  sendJson(status: number, body: unknown): void {
    this.send(status, "application/json", JSON.stringify(body));
  }

  /** Asks for each chunk only once the caller has taken the last. If `chunks` throws, so does this. */
  async stream(status: number, contentType: string, chunks: AsyncIterable<Uint8Array>): Promise<void> {
    if (this.#closed) return;
    const response = this.response as ServerResponse;
    response.writeHead(status, { "content-type": contentType });
    for await (const chunk of this.metered(chunks)) {
      // It rejects when the caller has gone, and then `metered` ends.
      if (!response.write(chunk)) await once(response, "drain", { signal: this.signal }).catch(() => {});
    }
    response.end();
  }

  /** Passes on the chunks of an answer, each of which is in the backlog until its writer asks for the next. */
  async *metered(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
    for await (const chunk of chunks) {
      if (this.#closed) return;
      this.backlog.hold(this, chunk.length);
      yield chunk;
      this.backlog.release(this);
    }
  }

  /** Exempts a stream without heartbeats from the limit on silence. TCP's keepalive finds out if its caller is gone. */
  allowSilence(): void {
    const { request } = this;
    ("stream" in request ? request.stream : request.socket).setTimeout(0);
  }

  /** Drops the answer. Without an error, HTTP/2 would tell the caller that the part it has is the whole. */
  cut(): void {
    this.response.destroy(new Error("the answer was cut off"));
  }
}

/** A refusal for which HTTP has a more exact status than its reason's usual one. */
export class HttpRefusal extends Refusal {
  constructor(
    readonly status: number,
    reason: Reason,
    message: string,
  ) {
    super(reason, message);
  }
}

export const statusOf = (refusal: Refusal) =>
  refusal instanceof HttpRefusal ? refusal.status : REASONS[refusal.reason][1];

/** RFC 9110 requires it of every 401. */
export const CHALLENGE = { "www-authenticate": 'Bearer realm="recall"' };

/** Answers one kind of request. If it throws, the caller is sent a refusal. */
export type Route = (exchange: Exchange) => Promise<void>;

/** Across all callers: room for about thirty full pages of files on their way out. */
export const MAX_UNSENT_BYTES = 128 * 1024 * 1024;

/** The answers that callers have not read yet. Past its limit it cuts off those that have waited longest. */
export class Backlog {
  /** In order of age. */
  readonly #unsent = new Map<Exchange, number>();
  #bytes = 0;

  get bytes(): number {
    return this.#bytes;
  }

  /** Counts `bytes` against the limit until `release`. The newest answer is never cut, whatever its size. */
  hold(exchange: Exchange, bytes: number): void {
    this.release(exchange);
    for (const oldest of this.#unsent.keys()) {
      if (this.#bytes + bytes <= MAX_UNSENT_BYTES) break;
      this.release(oldest);
      oldest.logged.reason = "unread";
      oldest.cut();
    }
    this.#unsent.set(exchange, bytes);
    this.#bytes += bytes;
  }

  release(exchange: Exchange): void {
    this.#bytes -= this.#unsent.get(exchange) ?? 0;
    this.#unsent.delete(exchange);
  }
}
