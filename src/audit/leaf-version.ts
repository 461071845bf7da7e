// A leaf has the lowest version that can say it. An older verifier thus accepts all that it can check, and says of the
// rest that a newer Recall may know it. The tables describe released verifiers, so they never change: a new action,
// or a new key that has a value, makes a leaf version 3 without being listed anywhere.

/** The actions of version 1, with the kinds of actor that each allows. */
const VERSION_1_ACTORS: Record<string, readonly string[] | undefined> = {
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

/** The actions of version 2, with the keys of their subjects. */
const VERSION_2_SUBJECTS = {
  push: "project_key file_path deleted stored_sha256 base_sha256 merged merge_job",
  delete: "project_key file_path deleted stored_sha256 base_sha256 merged merge_job",
  pull: "project_key",
  restore: "project_key file_path deleted stored_sha256 version_id",
  project_link: "project_key remote",
  approve: "device_id name scope public_key fingerprint ephemeral authkey_id user_code limits",
  enroll: "device_id name scope public_key fingerprint ephemeral authkey_id user_code limits",
  deny: "user_code name",
  revoke: "device_id name",
  sweep: "device_id name",
  authkey_create: "authkey_id tag ephemeral max_devices limits",
  authkey_revoke: "authkey_id revoke_devices revoked_devices",
  token_create: "token_id name scope expires_at limits",
  token_revoke: "token_id name",
  limits_set: "id limits devices",
  job_claim: "job_id kind attempt lease_expires_at project_key file_path",
  job_result: "job_id project_key file_path state stored_sha256 follow_up",
  job_release: "job_id project_key file_path",
  job_retry: "job_id kind project_key file_path",
  evaluate: "evaluation_id job_id projects contradictions",
  bootstrap_code: "expires_at",
  passkey_add: "credential_id name first",
  passkey_remove: "credential_id name",
  sessions_end: "ended",
  passkey_reset: "passkeys_removed expires_at",
  start: "version",
  file_set: "project_key file_path deleted stored_sha256",
  project_rename: "from to backup",
  project_remove: "project_key jobs_closed backup",
  project_restore: "project_key source backup",
  project_reopen: "project_key",
  forget: "erased jobs_closed",
  root_token_rotate: "",
  database_restore: "source",
  import: "source",
  device_import: "device_id name scope public_key fingerprint ephemeral authkey_id revoked",
  authkey_import: "authkey_id tag ephemeral max_devices revoked",
  job_import: "job_id project_key file_path state attempt",
  admin_rename: "from to rows jobs_closed backup",
  admin_remove: "project_key rows jobs_closed backup",
  admin_restore: "project_key source added overwritten deleted jobs_closed backup",
};

const VERSION_2_KEYS = new Map(
  Object.entries(VERSION_2_SUBJECTS).map(([action, keys]) => [action, new Set(keys.split(" "))]),
);

interface Versioned {
  action: string;
  actor: { kind: string; person?: string };
  subject: Record<string, unknown>;
  request: { signature_base?: string; first_seq?: number } | null;
}

export function versionOf(leaf: Versioned): 1 | 2 | 3 {
  if (!fitsVersion2(leaf)) return 3;
  return fitsVersion1(leaf) ? 1 : 2;
}

/** A request that was signed for the raw note route, which a version 2 verifier does not know. */
const NOTE_ROUTE = /^"@path": \/v1\/note$/m;

function fitsVersion2({ action, actor, subject, request }: Versioned): boolean {
  const known = VERSION_2_KEYS.get(action);
  if (!known || actor.person || (action === "token_create" && subject.scope === "worker")) return false;
  if (NOTE_ROUTE.test(request?.signature_base ?? "")) return false;
  return Object.keys(subject).every((key) => known.has(key) || subject[key] === undefined);
}

function fitsVersion1({ action, actor, subject, request }: Versioned): boolean {
  const isRpc = request !== null && ("first_seq" in request || "content_type" in request);
  return Boolean(VERSION_1_ACTORS[action]?.includes(actor.kind)) && !subject.limits && !isRpc;
}
