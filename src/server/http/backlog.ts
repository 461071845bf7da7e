import type { Exchange } from "./exchange.js";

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
