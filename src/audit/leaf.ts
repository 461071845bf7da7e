/** What a credential with the `sync` scope is confined to. No patterns means every project. */
export interface LeafLimits {
  projects: string[];
  read_only: boolean;
}

export type Scope = "sync" | "admin" | "worker";
export type JobState = "queued" | "leased" | "done" | "failed";

export type Actor =
  | { kind: "device"; id: string; name: string; agent: string }
  | { kind: "operator" }
  | { kind: "session"; credential_id: string }
  | { kind: "authkey"; id: string; tag: string }
  | { kind: "token"; id: string; name: string }
  | { kind: "server" }
  | { kind: "host" };

interface Signed {
  body_sha256: string;
  signature_base: string;
  signature: string;
  /** Kept only for calls that manage credentials: the text on a plain route, else the exact bytes in base64. */
  body: string | null;
}

/**
 * What ties a device's leaf to its key: its signature on a plain route; its signature on an RPC, with the content
 * type that says how to decode the body; or the earlier leaf of the same call that carries the signature.
 */
export type LeafRequest = Signed | (Signed & { content_type: string }) | { first_seq: number };

export interface Leaf {
  seq: number;
  at: string;
  action: string;
  actor: Actor;
  subject: Record<string, unknown>;
  request: LeafRequest | null;
}

/** The actions of version 1, with the kinds of actor that each allows. */
const VERSION_1_ACTORS: Record<string, readonly Actor["kind"][] | undefined> = {
  start: ["server"],
  push: ["device", "operator"],
  delete: ["device", "operator"],
  pull: ["device", "operator"],
  approve: ["device", "operator", "session"],
  enroll: ["authkey"],
  deny: ["device", "operator", "session"],
  revoke: ["device", "operator", "session"],
  sweep: ["server"],
  authkey_create: ["device", "operator", "session"],
  authkey_revoke: ["device", "operator", "session"],
  job_claim: ["device", "server"],
  job_result: ["device", "server"],
  job_retry: ["device", "operator"],
  evaluate: ["device", "operator", "session", "server"],
  passkey_add: ["operator", "session"],
  passkey_remove: ["session"],
  sessions_end: ["session"],
  bootstrap_code: ["server"],
  passkey_reset: ["host"],
  admin_rename: ["host"],
  admin_remove: ["host"],
  admin_restore: ["host"],
};

/** Returns a leaf's exact text. It is version 1 whenever version 1 can say it, so that older verifiers accept it. */
export function encodeLeaf({ seq, at, action, actor, subject, request }: Leaf): string {
  const fitsVersion1 =
    VERSION_1_ACTORS[action]?.includes(actor.kind) &&
    !subject.limits &&
    !(request && ("first_seq" in request || "content_type" in request));
  return JSON.stringify({ v: fitsVersion1 ? 1 : 2, seq, at, action, actor, subject, request });
}
