import type { DescMethod } from "@bufbuild/protobuf";
import { AuditService } from "../../../../gen/recall/v1/audit_service_pb.js";
import { EnrollmentService } from "../../../../gen/recall/v1/enrollment_service_pb.js";
import { JobService } from "../../../../gen/recall/v1/job_service_pb.js";
import { StatusService } from "../../../../gen/recall/v1/status_service_pb.js";
import { SyncService } from "../../../../gen/recall/v1/sync_service_pb.js";

/**
 * A route of protocol 1, the plain JSON interface that pimlabs/recall's programs speak, as a view of an RPC.
 * Its shapes are frozen, whatever fields the RPC gains. They list keys in wire order:
 * `key?` is left out when it has no value, where a bare key would be null; `key{…}` gives the shape
 * of a message or of a list's items; and `...key{…}` puts that message's keys in its place.
 */
export interface PlainRoute {
  /** The method and path. A `{field}` segment fills that field of the request. */
  route: string;
  rpc: DescMethod;
  /** Read from the JSON body or, in a GET, from the query, where each key is required unless it has `?`. */
  request?: string;
  response: string;
  /** The answer opens with `"ok": true`. */
  ok?: true;
  /** Any other key in the request is refused. The rest ignore most, as protocol 1 lets its clients add keys. */
  strict?: true;
  /** The answer has no bound, and is sent as it is made. None of its own keys is optional or spread. */
  streamed?: true;
  /** A session of the admin page may call it. */
  session?: true;
}

const { method: sync } = SyncService;
const { method: enrollment } = EnrollmentService;
const { method: jobs } = JobService;
const { method: audit } = AuditService;
const { method: status } = StatusService;

const DEVICE =
  "{id name scope ephemeral agent fingerprint public_key authkey_id created_at last_seen revoked_at}";
const AUTHKEY = "{id tag ephemeral max_devices created_at expires_at revoked_at}";
/** Protocol 1 has no such key, so nothing unknown inside it is ignored. */
const LIMITS = "limits{projects read_only}";
const JOB = "{id kind state project_key file_path attempt created_at updated_at error follow_up}";
const SIDE = "{sha256 content source_env updated_at}";

export const PLAIN_ROUTES: PlainRoute[] = [
  {
    route: "POST /sync",
    rpc: sync.push,
    request: "project_key file_path content source_env deleted base_sha256",
    ok: true,
    response: "project_key file_path deleted merged updated_at merge_job? declined?",
  },
  {
    route: "GET /sync",
    rpc: sync.pull,
    streamed: true,
    request: "project_key",
    response: "project_key files{file_path content source_env updated_at deleted}",
  },
  {
    route: "GET /health",
    rpc: status.getHealth,
    response: `status git_commit started_at last_sync_at? last_backup_at? last_offbox_at?
      merge{enabled claude_cli{checked_at? available logged_in error?} last_merge_at? last_merge_error{message at}
        worker?{last_claim_at agent} queue?{queued leased failed oldest_queued_at}} troubles?{kind message}`,
  },
  {
    route: "GET /.well-known/recall",
    rpc: status.getDiscovery,
    response:
      "protocol{current supported} server{version build{channel revision?}} min_client auth{methods} capabilities",
  },
  {
    route: "GET /admin/stats",
    rpc: status.getStats,
    session: true,
    response: `projects{project_key file_count deleted_count sources last_updated_at}
      totals{project_count file_count deleted_count} git_commit last_backup_at?`,
  },
  {
    route: "POST /v1/devices/enroll",
    rpc: enrollment.enroll,
    request: "name public_key agent authkey",
    response: "enrollment_id? user_code? expires_in? interval? device_id? name? scope? ephemeral?",
  },
  {
    route: "POST /v1/devices/enroll/poll",
    rpc: enrollment.pollEnrollment,
    request: "enrollment_id",
    response: "device_id scope",
  },
  {
    route: "GET /v1/devices/pending/{user_code}",
    rpc: enrollment.getEnrollment,
    session: true,
    response: "...enrollment{user_code name agent fingerprint expires_in}",
  },
  {
    route: "POST /v1/devices/approve",
    rpc: enrollment.approveEnrollment,
    session: true,
    request: `user_code scope fingerprint ${LIMITS}`,
    response: `...device${DEVICE}`,
  },
  {
    route: "POST /v1/devices/deny",
    rpc: enrollment.denyEnrollment,
    session: true,
    request: "user_code",
    response: "user_code name denied",
  },
  { route: "GET /v1/devices/me", rpc: enrollment.getOwnDevice, response: "device_id name scope ephemeral" },
  { route: "GET /v1/devices", rpc: enrollment.listDevices, session: true, response: `devices${DEVICE}` },
  {
    route: "POST /v1/devices/{device_id}/revoke",
    rpc: enrollment.revokeDevice,
    session: true,
    response: `...device${DEVICE}`,
  },
  {
    route: "POST /v1/authkeys",
    rpc: enrollment.createAuthkey,
    strict: true,
    session: true,
    request: `tag expires_in_days ephemeral max_devices ${LIMITS}`,
    response: "...authkey{id} key ...authkey{tag ephemeral max_devices created_at expires_at}",
  },
  { route: "GET /v1/authkeys", rpc: enrollment.listAuthkeys, session: true, response: `authkeys${AUTHKEY}` },
  {
    route: "POST /v1/authkeys/{authkey_id}/revoke",
    rpc: enrollment.revokeAuthkey,
    session: true,
    request: "revoke_devices",
    response: `...authkey${AUTHKEY}`,
  },
  {
    route: "POST /v1/jobs/claim",
    rpc: jobs.claimJob,
    request: "kinds wait_seconds lease_seconds claude_cli{checked_at available logged_in error}",
    response: `job{id kind lease_id lease_expires_at attempt merge{project_key file_path stored${SIDE} incoming${SIDE}}}`,
  },
  {
    route: "POST /v1/jobs/{job_id}/result",
    rpc: jobs.settleJob,
    request: "lease_id merge{content} error",
    response: "id state applied follow_up",
  },
  { route: "GET /v1/jobs", rpc: jobs.listJobs, request: "state?", response: `jobs${JOB}` },
  { route: "POST /v1/jobs/{job_id}/retry", rpc: jobs.retryJob, response: `...job${JOB}` },
  {
    route: "GET /v1/audit/checkpoint",
    rpc: audit.getCheckpoint,
    response: "...checkpoint{tree_size root_hash}",
  },
  {
    route: "GET /v1/audit/entries",
    rpc: audit.listEntries,
    session: true,
    request: "start end",
    response: "start end tree_size entries",
  },
  {
    route: "GET /v1/audit/consistency",
    rpc: audit.getConsistencyProof,
    request: "first second",
    response: "first second proof",
  },
];
