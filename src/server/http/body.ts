import { type Clock, MINUTE_MS, SECOND_MS } from "../../platform/clock.js";
import { invalid, Refusal } from "../../protocol/refusal.js";
import type { Exchange } from "./exchange.js";

/** A body must have arrived whole by then. */
const BODY_DEADLINE_MS = MINUTE_MS;
/** Across all requests being served. Past it, only small bodies are still read. */
const MAX_BUFFERED_BYTES = 128 * 1024 * 1024;
const SMALL_BODY_BYTES = 64 * 1024;
/** How long the rest of a refused body is thrown away, so that its sender gets to read the answer. */
const DISCARD_MS = 2 * SECOND_MS;

export type ReadBody = (exchange: Exchange, maxBytes: number) => Promise<Buffer>;

export function createBodyReader(clock: Clock): ReadBody {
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
      const cancelDeadline = clock.after(BODY_DEADLINE_MS, () =>
        stop(invalid("the request body took over a minute to arrive; send less in one call")),
      );

      let ended = false;
      request.on("data", onData);
      request.once("end", () => {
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
