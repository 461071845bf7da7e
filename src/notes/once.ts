import { Refusal } from "../protocol/refusal.js";
import { sha256 } from "../protocol/sha256.js";
import { findPush, insertPush } from "../store/files.js";
import type { Transaction } from "../store/transaction.js";

/**
 * Makes a change once: its id, if it has one, gets the first answer ever after. The answer is kept for good, so it must
 * hold no note's text. `fingerprint` tells a repeat from a different change under the same id.
 */
export function once<Outcome extends { answer: object }>(
  tx: Transaction,
  { projectKey, pushId }: { projectKey: string; pushId: string },
  fingerprint: () => string,
  change: () => Outcome,
): Outcome | Pick<Outcome, "answer"> {
  if (pushId === "") return change();

  const earlier = findPush<Outcome["answer"]>(tx, projectKey, pushId);
  if (earlier && earlier.fingerprint === fingerprint()) return { answer: earlier.answer };
  if (earlier)
    throw new Refusal("push_id_reused", "this push_id was used for a different change; make a new one");

  const outcome = change();
  insertPush(tx, projectKey, pushId, { fingerprint: fingerprint(), answer: outcome.answer });
  return outcome;
}

/** A short name for some facts, such as a request's or a preview's. */
export const digestOf = (facts: unknown[]) => sha256(JSON.stringify(facts)).slice(0, 32);

export function stalePreview(): Refusal {
  return new Refusal("stale_base", "notes have changed since that preview; look at a new one");
}
