import { randomUUID } from "node:crypto";

/**
 * A random id for a push or a nonce. It starts with the time, so that the server adds it at the end of an index, where
 * a commit's ids share one page instead of dirtying one each.
 */
export function uniqueId(): string {
  return `${Date.now().toString(36)}-${randomUUID()}`;
}
