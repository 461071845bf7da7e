import { Code } from "@connectrpc/connect";

/** Every reason that a call is refused for, with its Connect code and its status on the plain routes. */
export const REASONS = {
  invalid_argument: [Code.InvalidArgument, 400],
  too_large: [Code.ResourceExhausted, 413],
  not_found: [Code.NotFound, 404],
  rate_limited: [Code.ResourceExhausted, 429],
  overloaded: [Code.Unavailable, 503],
  timeout: [Code.DeadlineExceeded, 504],
  shutting_down: [Code.Unavailable, 503],
  storage_failed: [Code.Unavailable, 500],
  disk_full: [Code.Unavailable, 507],
  unimplemented: [Code.Unimplemented, 501],
  internal: [Code.Internal, 500],

  unauthenticated: [Code.Unauthenticated, 401],
  unknown_device: [Code.Unauthenticated, 401],
  device_revoked: [Code.Unauthenticated, 401],
  person_removed: [Code.Unauthenticated, 401],
  clock_skew: [Code.Unauthenticated, 401],
  replayed: [Code.Unauthenticated, 401],
  forbidden: [Code.PermissionDenied, 403],
  project_forbidden: [Code.PermissionDenied, 403],
  read_only: [Code.PermissionDenied, 403],

  stale_base: [Code.Aborted, 409],
  push_id_reused: [Code.InvalidArgument, 400],
  team_folder: [Code.FailedPrecondition, 400],
  forgotten: [Code.FailedPrecondition, 400],
  foreign_cursor: [Code.FailedPrecondition, 409],
  log_forked: [Code.FailedPrecondition, 409],
  remote_mismatch: [Code.FailedPrecondition, 409],
  project_renamed: [Code.FailedPrecondition, 410],
  project_removed: [Code.FailedPrecondition, 410],

  authorization_pending: [Code.FailedPrecondition, 400],
  slow_down: [Code.FailedPrecondition, 400],
  expired_token: [Code.FailedPrecondition, 400],
  access_denied: [Code.FailedPrecondition, 400],
  invalid_grant: [Code.FailedPrecondition, 400],
  code_decided: [Code.FailedPrecondition, 409],
  code_expired: [Code.FailedPrecondition, 410],
  fingerprint_mismatch: [Code.FailedPrecondition, 409],
  name_taken: [Code.AlreadyExists, 409],
  authkey_invalid: [Code.Unauthenticated, 401],
  authkey_full: [Code.PermissionDenied, 403],
  invitation_invalid: [Code.Unauthenticated, 401],
  keys_in_use: [Code.FailedPrecondition, 409],
  stale_limits: [Code.Aborted, 409],

  passkeys_off: [Code.FailedPrecondition, 503],
  bootstrap_refused: [Code.PermissionDenied, 403],
  ceremony_ended: [Code.FailedPrecondition, 400],
  no_passkey: [Code.FailedPrecondition, 409],
  passkey_exists: [Code.AlreadyExists, 409],
  last_passkey: [Code.FailedPrecondition, 409],
  csrf_mismatch: [Code.PermissionDenied, 403],
  sign_in_again: [Code.PermissionDenied, 403],

  lease_lost: [Code.FailedPrecondition, 409],
  job_not_failed: [Code.FailedPrecondition, 409],
} as const satisfies Record<string, readonly [Code, number]>;

export type Reason = keyof typeof REASONS;

export interface RefusalDetails {
  retryAfterSeconds?: number;
  checkpoint?: { treeSize: bigint; rootHash: Uint8Array; signedNote: string; verifierKey: string };
  renamedTo?: string;
  forgottenAt?: string;
  cause?: unknown;
}

/** A request that is turned down. The message gives the cause and the remedy, and is safe to show the caller. */
export class Refusal extends Error {
  override name = "Refusal";

  constructor(
    readonly reason: Reason,
    message: string,
    readonly details: RefusalDetails = {},
  ) {
    super(message, { cause: details.cause });
  }
}

export const invalid = (message: string) => new Refusal("invalid_argument", message);
export const notFound = (message: string) => new Refusal("not_found", message);
/** Workers stop for good on the word "revoked" in a 401, so `message` must not hold it, nor any text of the caller's. */
export const unauthenticated = (message: string) => new Refusal("unauthenticated", message);

/** For a call whose parts are refused one by one. A fault is still thrown. */
export function orRefusal<T>(run: () => T): T | Refusal {
  try {
    return run();
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}
