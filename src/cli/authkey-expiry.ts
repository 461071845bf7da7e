import { DAY_MS } from "../platform/clock.js";

const NOTICE_MS = 14 * DAY_MS;

/** A warning from two weeks before the authkey that enrolled this device expires. */
export function warnOfExpiry(expiresAt: string | undefined, now = Date.now()): string | undefined {
  if (!expiresAt || Date.parse(expiresAt) - now > NOTICE_MS) return undefined;
  const verb = Date.parse(expiresAt) > now ? "expires" : "expired";
  return (
    `the authkey ${verb} on ${expiresAt.slice(0, 10)}, and then lets no new session in; ` +
    "make another with 'recall authkey create', and put it in RECALL_AUTHKEY"
  );
}
