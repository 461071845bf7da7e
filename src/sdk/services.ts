import type { DescService } from "@bufbuild/protobuf";
import { type CallOptions, type Client, createClient, type Transport } from "@connectrpc/connect";
import { AdminService } from "../../gen/recall/v1/admin_service_pb.js";
import { AuditService } from "../../gen/recall/v1/audit_service_pb.js";
import { EnrollmentService } from "../../gen/recall/v1/enrollment_service_pb.js";
import { JobService } from "../../gen/recall/v1/job_service_pb.js";
import { PeopleService } from "../../gen/recall/v1/people_service_pb.js";
import { StatusService } from "../../gen/recall/v1/status_service_pb.js";
import { SyncService } from "../../gen/recall/v1/sync_service_pb.js";
import { type Clock, MINUTE_MS, systemClock } from "../platform/clock.js";
import { keepByteOrderMarks } from "../protocol/keep-bom.js";
import { refuseFieldsIn } from "./misspellings.js";
import { type Connection, retryingTransport } from "./retrying-transport.js";

/** What a client is told in Node and in a browser alike. */
export interface ServiceOptions {
  /** The server's address, such as `https://recall.example.com`. Undefined, as from an unset variable, is refused. */
  url: string | undefined;
  /** The deadline for each attempt at a call that is not a stream. The default is a minute. */
  timeoutMs?: number;
  /** How often a call is tried again when that is safe. The default is 3. */
  retries?: number;
  /** Allows `http:` to a host that is not loopback, where anyone on the way can read notes and tokens. */
  allowCleartext?: boolean;
  /** For signatures, and for the waits between attempts. */
  clock?: Clock;
}

/** The generated clients. Every call rejects with a `RecallError`. */
export interface Services {
  sync: Client<typeof SyncService>;
  enrollment: Client<typeof EnrollmentService>;
  people: Client<typeof PeopleService>;
  jobs: Client<typeof JobService>;
  audit: Client<typeof AuditService>;
  admin: Client<typeof AdminService>;
  status: Client<typeof StatusService>;
  /** Closes the connections, and fails the calls that are under way. */
  close(): void;
}

export function createServices(connection: Connection, options: ServiceOptions): Services {
  const { timeoutMs = MINUTE_MS, retries = 3, clock = systemClock } = options;
  keepByteOrderMarks();
  const transport = retryingTransport(connection, { timeoutMs, retries, clock });
  return {
    sync: createServiceClient(SyncService, transport),
    enrollment: createServiceClient(EnrollmentService, transport),
    people: createServiceClient(PeopleService, transport),
    jobs: createServiceClient(JobService, transport),
    audit: createServiceClient(AuditService, transport),
    admin: createServiceClient(AdminService, transport),
    status: createServiceClient(StatusService, transport),
    close: connection.close,
  };
}

type Call<Answer> = (request: object, options?: CallOptions) => Answer;
type OpenStream = Call<AsyncIterable<unknown>>;

/**
 * Connect's client, except that it refuses a request's fields among the options, and that leaving the loop over a stream
 * closes it. Connect would pass over the first, and hold the second open for good.
 */
function createServiceClient<Service extends DescService>(
  service: Service,
  transport: Transport,
): Client<Service> {
  const client = createClient(service, transport);
  const calls = service.methods.map((method) => {
    const call = client[method.localName];
    if (method.methodKind === "server_streaming")
      return [method.localName, closeOnLeaving(call as OpenStream)];
    const checked: Call<Promise<unknown>> = async (request, options) => {
      refuseFieldsIn(options, method);
      return (call as Call<Promise<unknown>>)(request, options);
    };
    return [method.localName, checked];
  });
  return Object.fromEntries(calls);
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
