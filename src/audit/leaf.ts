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

interface FileRef {
  project_key: string;
  file_path: string;
}

interface PushSubject extends FileRef {
  deleted: boolean;
  stored_sha256: string;
  base_sha256: string | null;
  merged: boolean;
  merge_job: string | null;
}

interface DeviceSubject {
  device_id: string;
  name: string;
  scope: Scope;
  public_key: string;
  fingerprint: string;
  ephemeral: boolean;
  authkey_id: string | null;
  user_code: string | null;
  /** Present only when something is limited. */
  limits?: LeafLimits;
}

/** The subject of each action that Recall writes. Keys go into the leaf in the order given here. */
export interface Subjects {
  start: { version: string };
  push: PushSubject;
  delete: PushSubject;
  pull: { project_key: string };
  /** `version_id` is null when the file is deleted because it did not exist at the restored time. */
  restore: FileRef & { deleted: boolean; stored_sha256: string; version_id: number | null };
  project_link: { project_key: string; remote: string };

  approve: DeviceSubject;
  enroll: DeviceSubject;
  deny: { user_code: string; name: string };
  revoke: { device_id: string; name: string };
  sweep: { device_id: string; name: string };
  authkey_create: {
    authkey_id: string;
    tag: string;
    ephemeral: boolean;
    max_devices: number;
    limits?: LeafLimits;
  };
  authkey_revoke: { authkey_id: string; revoke_devices: boolean; revoked_devices: string[] };
  token_create: { token_id: string; name: string; scope: Scope; expires_at: string; limits?: LeafLimits };
  token_revoke: { token_id: string; name: string };
  /** `id` is a device, a token or an authkey; `devices` are the authkey's live devices, which changed with it. */
  limits_set: { id: string; limits: LeafLimits; devices: string[] };

  job_claim: { job_id: string; kind: "merge"; attempt: number; lease_expires_at: string } & FileRef;
  job_result: { job_id: string } & FileRef & {
      state: JobState;
      stored_sha256: string | null;
      follow_up: string | null;
    };
  job_retry: { job_id: string; kind: "merge" } & FileRef;
  /** The holder handed the job back; its attempt is not counted. */
  job_release: { job_id: string } & FileRef;

  passkey_add: { credential_id: string; name: string; first: boolean };
  passkey_remove: { credential_id: string; name: string };
  sessions_end: { ended: number };
  bootstrap_code: { expires_at: string };
  passkey_reset: { passkeys_removed: number; expires_at: string };

  // The rest are written on the host alone. `backup` and `source` are bare file names.
  /** States a file's whole row. A tombstone keeps the hash of its last content. */
  file_set: FileRef & { deleted: boolean; stored_sha256: string };
  /** Files, remotes and jobs move to `to`, and `from` is retired. A `file_set` follows for each file. */
  project_rename: { from: string; to: string; backup: string };
  /** Files and remotes are dropped, open and failed jobs are done, and the key is retired. */
  project_remove: { project_key: string; jobs_closed: string[]; backup: string };
  /** The key is no longer retired. A `file_set` follows for each file that comes back. */
  project_restore: { project_key: string; source: string; backup: string };
  project_reopen: { project_key: string };
  /** The texts with these hashes are gone, and the open or failed jobs that needed them are done. */
  forget: { erased: string[]; jobs_closed: string[] };
  root_token_rotate: Record<string, never>;
  /** Sessions and any bootstrap code are void. What the replaced database withdrew follows, credited to the host. */
  database_restore: { source: string };
  /** Every file, credential, passkey and job so far is dropped. The leaves that follow state the rows that came across. */
  import: { source: string };
  device_import: Omit<DeviceSubject, "user_code" | "limits"> & { revoked: boolean };
  authkey_import: {
    authkey_id: string;
    tag: string;
    ephemeral: boolean;
    max_devices: number;
    revoked: boolean;
  };
  job_import: { job_id: string } & FileRef & { state: "queued" | "failed"; attempt: number };
}

export type Action = keyof Subjects;

/** A change, before the writer has given it a place in the log. */
export type AuditEvent = { [A in Action]: { action: A; subject: Subjects[A] } }[Action];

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

export type Leaf = AuditEvent & { seq: number; at: string; actor: Actor; request: LeafRequest | null };

/** The actions of version 1, with the kinds of actor that each allows. */
export const VERSION_1_ACTORS: Record<string, readonly Actor["kind"][] | undefined> = {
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
    !("limits" in subject && subject.limits) &&
    !(request && ("first_seq" in request || "content_type" in request));
  return JSON.stringify({ v: fitsVersion1 ? 1 : 2, seq, at, action, actor, subject, request });
}
