import { matchesPattern } from "../protocol/pattern.js";
import type { ActionRule, Role } from "./actions/action.js";
import type { Actor, Leaf, LeafLimits } from "./leaf.js";
import type { Ledger } from "./ledger.js";
import { must } from "./violation.js";

/** Throws a `Violation` unless the actor existed at this point of the log, and was allowed to do this. */
export function checkActor(ledger: Ledger, { actor, action, subject }: Leaf, rule: ActionRule): void {
  const { role, limits } = identify(ledger, actor);
  must(rule.by.includes(role), `${action} is not open to the role ${role}`);

  const project = subject.project_key;
  if (!limits || typeof project !== "string") return;
  must(!limits.read_only || action === "pull", "the actor may only read");
  must(
    limits.projects.length === 0 || limits.projects.some((pattern) => matchesPattern(pattern, project)),
    "the actor is limited to other projects",
  );
}

function identify(ledger: Ledger, actor: Actor): { role: Role; limits?: LeafLimits } {
  if (actor.kind === "device" || actor.kind === "token") {
    const { name, scope, limits } =
      actor.kind === "device" ? ledger.live(ledger.devices, actor.id) : ledger.live(ledger.tokens, actor.id);
    must(name === actor.name, `${actor.id} was introduced under another name`);
    return { role: scope, limits };
  }
  if (actor.kind === "session") {
    must(ledger.passkeys.has(actor.credential_id), "the session's passkey is not registered");
  }
  return { role: actor.kind };
}
