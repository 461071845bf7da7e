import { type Clock, MINUTE_MS, SECOND_MS } from "../../platform/clock.js";
import { invalid, Refusal } from "../../protocol/refusal.js";
import type { Exchange } from "./exchange.js";

/** A body has this long to arrive, and a second more for each `MIN_BYTES_A_SECOND` of it that has. */
const GRACE_MS = MINUTE_MS;
const MIN_BYTES_A_SECOND = 10_000;
/** Across all requests being served. Past it, only small bodies are still read. */
const MAX_BUFFERED_BYTES = 128 * 1024 * 1024;
const SMALL_BODY_BYTES = 64 * 1024;
/** How long the rest of a refused body is thrown away, so that its sender gets to read the answer. */
const DISCARD_MS = 2 * SECOND_MS;

/** Returns a function that reads a whole body, under its own cap and the one that all requests share. */
export function createBodyReader(clock: Clock): (exchange: Exchange, maxBytes: number) => Promise<Buffer> {
  let buffered = 0;

  return (exchange, maxBytes) =>
    new Promise((resolve, reject) => {
      const { request, response } = exchange;
      const tooLarge = () =>
        new Refusal("too_large", `the request body is over ${maxBytes} bytes; send less in one call`);
      if (Number(exchange.header("content-length")) > maxBytes) throw tooLarge();
      if (request.destroyed) throw invalid("the request ended before its body did");

      const chunks: Buffer[] = [];
      let size = 0;
      const stop = (refusal: Refusal) => {
        cancelDeadline();
        request.off("data", onData);
        chunks.length = 0;
        reject(refusal);
      };
      const onData = (chunk: Buffer) => {
        chunks.push(chunk);
        size += chunk.length;
        buffered += chunk.length;
        if (size > maxBytes) stop(tooLarge());
        else if (size > SMALL_BODY_BYTES && buffered > MAX_BUFFERED_BYTES) {
          stop(
            new Refusal("overloaded", "too many uploads are under way; try again", { retryAfterSeconds: 1 }),
          );
        }
      };
      let usedSeconds = 0;
      const onDeadline = () => {
        const seconds = Math.floor(size / MIN_BYTES_A_SECOND) - usedSeconds;
        usedSeconds += seconds;
        if (seconds > 0) cancelDeadline = clock.after(seconds * SECOND_MS, onDeadline);
        else stop(invalid("the request body took over a minute, at under 10 KB/s; send less in one call"));
      };
      let cancelDeadline = clock.after(GRACE_MS, onDeadline);

      let ended = false;
      request.on("data", onData);
      request.once("end", () => {
        // HTTP/2 also ends the body of a request that its caller has reset.
        if (request.aborted) return;
        ended = true;
        cancelDeadline();
        resolve(Buffer.concat(chunks.splice(0)));
      });
      response.once("close", () => {
        request.off("data", onData);
        buffered -= size;
        if (!ended) stop(invalid("the request ended before its body did"));
      });
    });
}

/** After an early refusal: keeps nothing more of the body, and cuts off a sender that goes on for long. */
export function discardBody({ request }: Exchange): void {
  if (request.readableEnded) return;
  const timer = setTimeout(
    () => ("stream" in request ? request.stream : request.socket).destroy(),
    DISCARD_MS,
  );
  timer.unref();
  request.once("end", () => clearTimeout(timer));
  request.resume();
}
