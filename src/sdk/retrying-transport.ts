import type { MessageInitShape } from "@bufbuild/protobuf";
import { MethodOptions_IdempotencyLevel } from "@bufbuild/protobuf/wkt";
import { Code, ConnectError, type Transport } from "@connectrpc/connect";
import { createAsyncIterable } from "@connectrpc/connect/protocol";
import { type Clock, DAY_MS, MINUTE_MS, SECOND_MS, sleep } from "../platform/clock.js";
import { HEARTBEAT_MS } from "../protocol/limits.js";
import { refuseMisspellings } from "./misspellings.js";
import { isPush, withPushIds } from "./pushes.js";
import { type ErrorReason, type RecallError, toRecallError } from "./recall-error.js";

const FIRST_BACKOFF_MS = 200;
/** A server that asks for a longer wait than this gets no retry. */
const MAX_WAIT_MS = MINUTE_MS;
/** A stream that misses three heartbeats is dead, whatever its socket says. */
const STALL_MS = 3 * HEARTBEAT_MS;

/** With a `Retry-After`, these say that the call was not run. */
const NOT_RUN: ErrorReason[] = ["rate_limited", "overloaded"];
/** After these the call may or may not have run. */
const OUTCOME_UNKNOWN: ErrorReason[] = ["unreachable", "timeout", "shutting_down"];

/** A day. A timer takes a far longer deadline, such as `Infinity`, for one that has passed. */
const MAX_TIMEOUT_MS = DAY_MS;

/** The part of a client that differs between Node and a browser. */
export interface Connection {
  url: string;
  transport(): Promise<Transport>;
  newPushId(): string;
  /** Aborts on `close`. */
  closed: AbortSignal;
  close(): void;
}

interface Options {
  timeoutMs: number;
  retries: number;
  clock: Clock;
}

/** Adds deadlines, push ids, safe retries and typed errors. Each attempt is signed afresh by the transport below. */
export function retryingTransport(connection: Connection, { timeoutMs, retries, clock }: Options): Transport {
  const { url, closed } = connection;
  // Closing breaks the sockets, which must not pass for a fault of the network.
  const translate = (thrown: unknown) => toRecallError(closed.aborted ? closed.reason : thrown, url);

  async function withRetries<T>(
    repeatable: boolean,
    signal: AbortSignal | undefined,
    attempt: (transport: Transport) => Promise<T>,
  ) {
    for (let failures = 0; ; failures++) {
      try {
        const transport = await connection.transport();
        closed.throwIfAborted();
        signal?.throwIfAborted();
        return await attempt(transport);
      } catch (thrown) {
        const error = translate(signal?.aborted ? signal.reason : thrown);
        const wait = failures < retries ? waitAfter(error, repeatable, failures) : undefined;
        if (wait === undefined || signal?.aborted) throw error;
        await sleep(clock, wait, signal ? AbortSignal.any([signal, closed]) : closed);
      }
    }
  }

  return {
    async unary(method, signal, callTimeoutMs, header, input, values) {
      refuseMisspellings(method, input);
      const message = withPushIds(method, input, connection.newPushId);
      const repeatable =
        isPush(method) || method.idempotency !== MethodOptions_IdempotencyLevel.IDEMPOTENCY_UNKNOWN;
      return withRetries(repeatable, signal, (transport) =>
        transport.unary(
          method,
          signal,
          Math.min(callTimeoutMs ?? timeoutMs, MAX_TIMEOUT_MS),
          header,
          message,
          values,
        ),
      );
    },

    async stream(method, signal, callTimeoutMs, header, input, values) {
      const inputs: MessageInitShape<typeof method.input>[] = [];
      for await (const request of input) inputs.push(request);
      for (const request of inputs) refuseMisspellings(method, request);

      return withRetries(true, signal, async (transport) => {
        const guard = guardStream(signal, translate);
        const response = await guard.step(
          transport.stream(method, guard.signal, callTimeoutMs, header, createAsyncIterable(inputs), values),
        );
        const messages = response.message[Symbol.asyncIterator]();
        // A refusal arrives in place of the first message, and up to there a stream can be opened again.
        const first = await guard.step(messages.next());
        async function* rest() {
          try {
            for (let next = first; !next.done; next = await guard.step(messages.next())) yield next.value;
          } finally {
            guard.end();
          }
        }
        return { ...response, message: rest() };
      });
    },
  };
}

/** How long to wait before the next attempt, or undefined if there must be none. */
function waitAfter({ reason, retryAfterSeconds }: RecallError, repeatable: boolean, failures: number) {
  const turnedAway = retryAfterSeconds !== undefined && NOT_RUN.includes(reason);
  if (!turnedAway && !(repeatable && OUTCOME_UNKNOWN.includes(reason))) return undefined;
  const wait = retryAfterSeconds
    ? retryAfterSeconds * SECOND_MS
    : FIRST_BACKOFF_MS * 2 ** Math.min(failures, 8) * (0.5 + Math.random() / 2);
  return wait > MAX_WAIT_MS ? undefined : wait;
}

/** Gives each wait on a stream a deadline, and ends the stream when one fails. */
function guardStream(signal: AbortSignal | undefined, translate: (thrown: unknown) => RecallError) {
  const controller = new AbortController();
  const end = () => controller.abort();
  const either = signal ? AbortSignal.any([signal, controller.signal]) : controller.signal;

  async function step<T>(wait: Promise<T>): Promise<T> {
    const timer = setTimeout(
      () => controller.abort(new ConnectError("no heartbeat", Code.DeadlineExceeded)),
      STALL_MS,
    );
    try {
      return await wait;
    } catch (thrown) {
      const error = translate(either.aborted ? either.reason : thrown);
      end();
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }
  return { signal: either, step, end };
}
