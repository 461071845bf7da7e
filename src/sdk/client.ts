import type { DescService } from "@bufbuild/protobuf";
import { type CallOptions, type Client, createClient, type Transport } from "@connectrpc/connect";
import { AdminService } from "../../gen/recall/v1/admin_service_pb.js";
import { AuditService } from "../../gen/recall/v1/audit_service_pb.js";
import { EnrollmentService } from "../../gen/recall/v1/enrollment_service_pb.js";
import { JobService } from "../../gen/recall/v1/job_service_pb.js";
import { StatusService } from "../../gen/recall/v1/status_service_pb.js";
import { SyncService } from "../../gen/recall/v1/sync_service_pb.js";
import { type Clock, MINUTE_MS, systemClock } from "../platform/clock.js";
import { keepByteOrderMarks } from "../protocol/keep-bom.js";
import { openConnection } from "./connection.js";
import { type Credential, identifyAs } from "./credential.js";
import { retryingTransport } from "./retrying-transport.js";
import { parseServerUrl } from "./server-url.js";

export interface RecallClientOptions {
  /** The server's address, such as `https://recall.example.com`. */
  url: string;
  /** Not needed for health, discovery or enrolling. */
  credential?: Credential;
  /** `connect` (the default) runs on HTTP/1.1 and honours `HTTPS_PROXY`. `grpc` runs on HTTP/2, directly. */
  protocol?: "connect" | "grpc";
  /** The deadline for each attempt at a call that is not a stream. The default is a minute. */
  timeoutMs?: number;
  /** How often a call is tried again when that is safe. The default is 3. */
  retries?: number;
  /** Allows `http:` to a host that is not loopback, where anyone on the way can read notes and tokens. */
  allowCleartext?: boolean;
  /** Certificates to trust instead of the system's, as PEM. */
  ca?: string;
  /** Sent as `User-Agent`. */
  agent?: string;
  /** For signatures, and for the waits between attempts. */
  clock?: Clock;
}

/** Every call rejects with a `RecallError`. */
export interface RecallClient {
  sync: Client<typeof SyncService>;
  enrollment: Client<typeof EnrollmentService>;
  jobs: Client<typeof JobService>;
  audit: Client<typeof AuditService>;
  admin: Client<typeof AdminService>;
  status: Client<typeof StatusService>;
  /** Closes the connections, and fails the calls that are under way. */
  close(): void;
}

export function createRecallClient(options: RecallClientOptions): RecallClient {
  const {
    credential,
    protocol = "connect",
    timeoutMs = MINUTE_MS,
    retries = 3,
    clock = systemClock,
  } = options;
  keepByteOrderMarks();
  const url = parseServerUrl(options.url, options);
  const identify = identifyAs(credential, clock, options.agent);
  const connection = openConnection({ url, protocol, ca: options.ca, identify });
  const transport = retryingTransport(connection, { url, timeoutMs, retries, clock });
  return {
    sync: createServiceClient(SyncService, transport),
    enrollment: createServiceClient(EnrollmentService, transport),
    jobs: createServiceClient(JobService, transport),
    audit: createServiceClient(AuditService, transport),
    admin: createServiceClient(AdminService, transport),
    status: createServiceClient(StatusService, transport),
    close: connection.close,
  };
}

type OpenStream = (request: object, options?: CallOptions) => AsyncIterable<unknown>;

/** Connect's client, except that leaving the loop over a stream closes it. Connect would hold it open for good. */
function createServiceClient<Service extends DescService>(
  service: Service,
  transport: Transport,
): Client<Service> {
  const client = createClient(service, transport);
  const streams = service.methods
    .filter(({ methodKind }) => methodKind === "server_streaming")
    .map(({ localName }) => [localName, closeOnLeaving(client[localName] as OpenStream)]);
  return { ...client, ...Object.fromEntries(streams) };
}

function closeOnLeaving(open: OpenStream): OpenStream {
  return (request, options = {}) => {
    const left = new AbortController();
    const signal = options.signal ? AbortSignal.any([options.signal, left.signal]) : left.signal;
    const messages = open(request, { ...options, signal });
    async function* read() {
      try {
        yield* messages;
      } finally {
        left.abort();
      }
    }
    return read();
  };
}
