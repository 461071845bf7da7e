import { Code, ConnectError } from "@connectrpc/connect";
import type { Checkpoint } from "../../gen/recall/v1/checkpoint_pb.js";
import { ErrorDetailSchema } from "../../gen/recall/v1/error_pb.js";
import { REASONS, type Reason } from "../protocol/refusal.js";

/** The reasons that the SDK gives by itself, with their codes. */
const OWN_REASONS = {
  unreachable: [Code.Unavailable],
  cancelled: [Code.Canceled],
  bad_response: [Code.Unknown],
  server_outdated: [Code.Unimplemented],
} as const;

export type ErrorReason = Reason | keyof typeof OWN_REASONS;

/** Why a call failed. Branch on `reason`; `message` gives a person the cause and the remedy. */
export class RecallError extends ConnectError {
  /** With `rate_limited` and `overloaded`: how long the server asks to be left alone. */
  retryAfterSeconds: number | undefined;
  /** With `log_forked`: the server's own checkpoint. */
  checkpoint: Checkpoint | undefined;
  /** With `project_renamed`: the key that the project has now. */
  renamedTo: string | undefined;

  constructor(
    readonly reason: ErrorReason,
    message: string,
    cause = new ConnectError(message, { ...REASONS, ...OWN_REASONS }[reason][0]),
  ) {
    super(message, cause.code, cause.metadata, undefined, cause.cause);
    this.message = message;
    this.details = cause.details;
  }

  /** The inherited check would accept any ConnectError. */
  static override [Symbol.hasInstance](value: unknown): value is RecallError {
    return Object.prototype.isPrototypeOf.call(RecallError.prototype, value as object);
  }
}

export function hasReason(error: unknown, ...reasons: ErrorReason[]): error is RecallError {
  return error instanceof RecallError && reasons.includes(error.reason);
}

/** Refuses what protobuf's encoder would silently change: it turns a lone surrogate into U+FFFD. */
export function checkText(what: string, text: unknown): void {
  if (typeof text !== "string")
    throw new RecallError("invalid_argument", `${what} must be a string, and is of type ${typeof text}`);
  if (!text.isWellFormed()) {
    const message = `${what} holds a lone surrogate, which is not valid Unicode; send whole characters`;
    throw new RecallError("invalid_argument", message);
  }
}

/** `bad_response` is among them because a proxy answers that way while the server behind it restarts. */
const PASSING: ErrorReason[] = [
  "unreachable",
  "timeout",
  "shutting_down",
  "overloaded",
  "rate_limited",
  "storage_failed",
  "disk_full",
  "bad_response",
];

/** Whether the same call may well succeed later, with nothing changed on this side. */
export function isPassing(error: unknown): boolean {
  return hasReason(error, ...PASSING);
}

/** Whether the caller is kept out of one project, while others may be open to it. */
export function isDenied(error: unknown): boolean {
  return hasReason(error, "project_forbidden", "project_removed", "project_renamed");
}

export function toRecallError(thrown: unknown, url: string): RecallError {
  if (thrown instanceof RecallError) return thrown;
  // Connect takes `AbortSignal.timeout` for a cancellation.
  const timedOut = thrown instanceof Error && thrown.name === "TimeoutError";
  const cause = timedOut
    ? new ConnectError(thrown.message, Code.DeadlineExceeded)
    : ConnectError.from(thrown);
  const [detail] = cause.findDetails(ErrorDetailSchema);
  const [reason, message] = detail ? [detail.reason as Reason, detail.message] : explain(cause, url);
  const error = new RecallError(reason, message, cause);
  error.retryAfterSeconds =
    detail?.retryAfterSeconds || Number(cause.metadata.get("retry-after")) || undefined;
  error.checkpoint = detail?.checkpoint;
  error.renamedTo = detail?.renamedTo;
  return error;
}

/** How Connect words a stream that ended before its last message did, as when a proxy loses the server. */
const CUT_SHORT = /missing EndStreamResponse|incomplete envelope/;

/** For an error that Recall's server did not word: the network's, a proxy's or Connect's own. */
function explain({ code, rawMessage, cause }: ConnectError, url: string): [ErrorReason, string] {
  const systemCode =
    cause instanceof Error && "code" in cause && typeof cause.code === "string" ? cause.code : "";
  if (code === Code.DeadlineExceeded)
    return ["timeout", `${url} did not answer in time; check that the server is running`];
  // When an HTTP/2 connection breaks, Node closes its streams as cancelled.
  const isBroken =
    systemCode !== "" || rawMessage.startsWith("http/2 stream closed") || CUT_SHORT.test(rawMessage);
  if (code === Code.Canceled && !isBroken) return ["cancelled", "the call was cancelled"];
  if (/CERT|SIGNATURE/.test(systemCode)) {
    return [
      "unreachable",
      `the certificate of ${url} is not trusted (${rawMessage}); for a private CA, set NODE_EXTRA_CA_CERTS`,
    ];
  }
  if (rawMessage === "HTTP 429")
    return ["rate_limited", `a proxy in front of ${url} asks for fewer requests; wait`];
  if (rawMessage === "HTTP 413") {
    return [
      "too_large",
      `a proxy in front of ${url} refuses a request of this size; send less in one call, or raise the proxy's limit`,
    ];
  }
  if (isBroken || code === Code.Unavailable || code === Code.Aborted) {
    return [
      "unreachable",
      `cannot reach ${url} (${rawMessage || systemCode}); check the URL, and that the server is running`,
    ];
  }
  if (code === Code.ResourceExhausted) return ["too_large", `${rawMessage}; send less in one call`];
  if (code === Code.InvalidArgument || /^(serialize|cannot encode)/.test(rawMessage))
    return ["invalid_argument", rawMessage];
  return [
    "bad_response",
    `${url} did not answer as Recall does (${rawMessage}); check the URL, and any proxy on the way`,
  ];
}
