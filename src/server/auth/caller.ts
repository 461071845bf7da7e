import { Role } from "../../../gen/recall/v1/access_pb.js";
import type { Actor, Scope } from "../../audit/leaf.js";
import type { Limits } from "../../store/credentials.js";
import type { DeviceRow } from "../../store/devices.js";
import type { SessionRow } from "../../store/sessions.js";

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

/** The caller of an RPC that needs no credential. What it causes is the server's own doing. */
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
