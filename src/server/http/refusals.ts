import { ConnectError } from "@connectrpc/connect";
import { ErrorDetailSchema } from "../../../gen/recall/v1/error_pb.js";
import { REASONS, type Reason, Refusal } from "../../protocol/refusal.js";
import type { Context } from "../context.js";
import type { Exchange } from "./exchange.js";

/** The texts that clients of the plain routes match exactly. */
const PLAIN_TEXTS: Partial<Record<Reason, string>> = {
  unknown_device: "unauthorized: unknown device",
  device_revoked: "unauthorized: this device has been revoked",
  authorization_pending: "authorization_pending",
  slow_down: "slow_down",
  expired_token: "expired_token",
  access_denied: "access_denied",
  invalid_grant: "invalid_grant",
};

/** Whatever was thrown, as something that the caller may be told. A fault's details go to the log alone. */
export function toRefusal({ log }: Context, exchange: Exchange, error: unknown): Refusal {
  const refusal =
    error instanceof Refusal
      ? error
      : new Refusal("internal", "the server failed; its log has the cause", { cause: error });
  if (refusal.cause !== undefined)
    log.error({ err: refusal.cause, call: exchange.logged.call }, refusal.message);
  exchange.logged.reason = refusal.reason;
  return refusal;
}

export function toConnectError({ reason, message, details }: Refusal): ConnectError {
  const { retryAfterSeconds, checkpoint } = details;
  return new ConnectError(
    message,
    REASONS[reason][0],
    retryAfterSeconds ? { "retry-after": `${retryAfterSeconds}` } : {},
    [{ desc: ErrorDetailSchema, value: { reason, message, retryAfterSeconds, checkpoint } }],
  );
}

export function sendPlainRefusal(exchange: Exchange, { reason, message, details }: Refusal): void {
  const status = REASONS[reason][1];
  if (details.retryAfterSeconds) exchange.response.setHeader("retry-after", `${details.retryAfterSeconds}`);
  exchange.sendJson(status, {
    error: PLAIN_TEXTS[reason] ?? (status === 401 ? `unauthorized: ${message}` : message),
  });
}
