import { type DescMethod, getOption } from "@bufbuild/protobuf";
import { access, Role } from "../../../gen/recall/v1/access_pb.js";
import type { Actor, Scope } from "../../audit/leaf.js";
import { MAX_BODY_BYTES, MAX_MANAGEMENT_BODY_BYTES, MAX_OPEN_BODY_BYTES } from "../../protocol/limits.js";
import { coversProject } from "../../protocol/pattern.js";
import { Refusal } from "../../protocol/refusal.js";
import type { Limits } from "../../store/credentials.js";
import type { DeviceRow } from "../../store/devices.js";
import type { SessionRow } from "../../store/passkeys.js";

/** Who is calling. */
export interface Caller {
  roles: Role[];
  /** Whom leaves credit. */
  actor: Actor;
  limits?: Limits;
  device?: DeviceRow;
  session?: SessionRow;
}

/** Looks the caller up as things stand now. Throws if the credential no longer works. */
export type Identify = () => Caller;

/** The caller of an RPC that needs no credential. Any leaf that such a call writes credits the server. */
export const ANYONE: Caller = { roles: [], actor: { kind: "server" } };

export const OPERATOR: Caller = { roles: [Role.OPERATOR], actor: { kind: "operator" } };

export const SCOPE_ROLES: Record<Scope, Role> = { sync: Role.SYNC, admin: Role.ADMIN, worker: Role.WORKER };

export function sessionCaller(session: SessionRow): Caller {
  return {
    roles: [Role.SESSION, Role.ADMIN],
    actor: { kind: "session", credential_id: session.passkeyId },
    session,
  };
}

/** The name that a write is stored under. A device cannot claim another's. */
export function sourceOf({ actor }: Caller, claimed: string): string {
  if (actor.kind === "device") return actor.name;
  return claimed || (actor.kind === "token" ? actor.name : "");
}

/** An RPC's `access` option, and what follows from it. */
export interface Rule {
  roles: Role[];
  writes: boolean;
  manages: boolean;
  /** No credential is needed, and none is read. */
  open: boolean;
  maxBodyBytes: number;
  /** A session's cookie is not accepted as a credential, as on most plain routes. */
  ignoresCookie?: boolean;
}

export const OPEN_RULE: Rule = {
  roles: [Role.ANYONE],
  writes: false,
  manages: false,
  open: true,
  maxBodyBytes: MAX_OPEN_BODY_BYTES,
};

/** A method without the option gets a rule with no roles, which refuses everyone. */
export function ruleOf(method: DescMethod): Rule {
  const { roles, writes, manages } = getOption(method, access);
  const open = roles.includes(Role.ANYONE);
  const usualCap = open ? MAX_OPEN_BODY_BYTES : MAX_BODY_BYTES;
  return { roles, writes, manages, open, maxBodyBytes: manages ? MAX_MANAGEMENT_BODY_BYTES : usualCap };
}

const ROLE_NAMES: Partial<Record<Role, string>> = {
  [Role.OPERATOR]: "the root token",
  [Role.SYNC]: "the sync scope",
  [Role.ADMIN]: "the admin scope",
  [Role.WORKER]: "the worker scope",
  [Role.SESSION]: "a session of the admin page",
};

/**
 * Throws unless the caller may make this request. Any request that names a `project_key` is held to the caller's
 * limits here; a service that lists across projects filters with `mayRead`.
 */
export function authorize(caller: Caller, rule: Rule, request: object): void {
  if (rule.open) return;
  if (!caller.roles.some((role) => rule.roles.includes(role))) {
    const needed = rule.roles.map((role) => ROLE_NAMES[role]).join(" or ");
    throw new Refusal("forbidden", needed ? `this call needs ${needed}` : "nobody may make this call");
  }
  const key = "projectKey" in request ? String(request.projectKey) : "";
  if (key !== "" && !mayRead(caller, key)) {
    // The message is the same whether or not the project exists, so that it gives no key away.
    throw new Refusal(
      "project_forbidden",
      "this credential is limited to other projects; ask the owner to widen it",
    );
  }
  if (rule.writes && caller.limits?.readOnly) {
    throw new Refusal("read_only", "this credential may only read; ask the owner to lift that limit");
  }
}

export function mayRead({ limits }: Caller, projectKey: string): boolean {
  return !limits || coversProject(limits.projects, projectKey);
}
