import { type DescMethod, getOption } from "@bufbuild/protobuf";
import { access, Role } from "../../../gen/recall/v1/access_pb.js";
import type { Actor } from "../../audit/leaf.js";
import { MAX_BODY_BYTES, MAX_MANAGEMENT_BODY_BYTES, MAX_OPEN_BODY_BYTES } from "../../protocol/limits.js";
import { type Denial, denialOf, type Standing } from "../../protocol/reach.js";
import { type Reason, Refusal } from "../../protocol/refusal.js";
import type { TokenRow } from "../../store/credentials.js";
import type { DeviceRow } from "../../store/devices.js";
import type { SessionRow } from "../../store/passkeys.js";
import { findPerson, rosterOf } from "../../store/people.js";
import { projectKeys } from "../../store/projects.js";
import type { Reader } from "../../store/sql.js";

/** Who is calling. */
export interface Caller extends Standing {
  roles: Role[];
  /** Whom leaves credit. */
  actor: Actor;
  device?: DeviceRow;
  session?: SessionRow;
}

/** Looks the caller up as things stand now. Throws if the credential no longer works. */
export type Identify = () => Caller;

/** The caller of an RPC that needs no credential. Any leaf that such a call writes credits the server. */
export function anyone(db: Reader): Caller {
  return { roles: [], actor: { kind: "server" }, roster: rosterOf(db) };
}

export function operator(db: Reader): Caller {
  return { roles: [Role.OPERATOR], actor: { kind: "operator" }, roster: rosterOf(db) };
}

export function sessionCaller(db: Reader, session: SessionRow): Caller {
  return {
    roles: [Role.SESSION, Role.ADMIN],
    actor: { kind: "session", credential_id: session.passkeyId },
    roster: rosterOf(db),
    session,
  };
}

const OWNER_ROLES = { sync: [Role.SYNC], admin: [Role.ADMIN], worker: [Role.WORKER] };
/** A member is never an admin of the server, so an RPC is closed to members until its rule lets them in. */
const MEMBER_ROLES = { sync: [Role.SYNC], admin: [Role.SYNC, Role.MEMBER_ADMIN], worker: [] };

/** The caller behind a device or a token. A member's grant is read afresh, so no credential outlives a part of it. */
export function holder(db: Reader, actor: Actor, { scope, limits, person }: DeviceRow | TokenRow): Caller {
  const roster = rosterOf(db);
  if (!person) return { roles: OWNER_ROLES[scope], actor, limits, roster };
  return { roles: MEMBER_ROLES[scope], actor, limits, roster, person, grant: findPerson(db, person)?.grant };
}

/** Comes before any other refusal of a credential, so that a machine can tell its person's removal from its own. */
export function refuseRemoved(db: Reader, credential: { person?: string } | undefined): void {
  if (!credential?.person || !findPerson(db, credential.person)?.removedAt) return;
  throw new Refusal(
    "person_removed",
    "the owner removed you from this server; ask them, or run 'recall disconnect'",
  );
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

const DENIALS: Record<Denial, [Reason, string]> = {
  other_person: [
    "project_forbidden",
    "that key is another person's; a member's own start with @NAME/, and team notes with team:",
  ],
  not_granted: ["project_forbidden", "you have no grant for these team notes; ask the owner to widen it"],
  other_projects: [
    "project_forbidden",
    "this credential is limited to other projects; ask the owner to widen it",
  ],
  read_only_grant: ["read_only", "you may only read team notes; ask the owner to lift that limit"],
  read_only: ["read_only", "this credential may only read; ask the owner to lift that limit"],
  instructions: [
    "read_only",
    "instructions steer every project, so a credential that is limited to some cannot write them; use one without limits",
  ],
};

/**
 * Throws unless the caller may make this request. Any request that names a `project_key` is held to the caller's
 * person, grant and limits here.
 */
export function authorize(caller: Caller, rule: Rule, request: object): void {
  if (rule.open) return;
  if (!caller.roles.some((role) => rule.roles.includes(role))) {
    if (caller.person) {
      const isTheirs = rule.roles.includes(Role.MEMBER_ADMIN);
      throw new Refusal(
        "forbidden",
        isTheirs ? "this call needs the admin scope" : "this call is not open to members",
      );
    }
    const needed = rule.roles.flatMap((role) => ROLE_NAMES[role] ?? []).join(" or ");
    throw new Refusal("forbidden", needed ? `this call needs ${needed}` : "nobody may make this call");
  }
  const key = "projectKey" in request ? String(request.projectKey) : "";
  const denial = denialOf(caller, key, rule);
  // The message is the same whether or not the project exists, so that it gives no key away.
  if (denial) throw new Refusal(...DENIALS[denial]);
}

export function mayRead(caller: Caller, projectKey: string): boolean {
  return !denialOf(caller, projectKey, { writes: false });
}

export function mayWrite(caller: Caller, projectKey: string): boolean {
  return !denialOf(caller, projectKey, { writes: true });
}

/** The keys that a call may look at when it names none, in order. Whatever lists or counts across projects starts here. */
export function readableProjects(db: Reader, caller: Caller, after?: string): string[] {
  return projectKeys(db, after).filter((key) => mayRead(caller, key));
}
