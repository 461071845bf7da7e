import { systemClock } from "../platform/clock.js";
import { openConnection } from "./connection.js";
import { type Credential, identifyAs } from "./credential.js";
import { parseServerUrl } from "./server-url.js";
import { createServices, type ServiceOptions, type Services } from "./services.js";

export interface RecallClientOptions extends ServiceOptions {
  /** Not needed for health, discovery or enrolling. */
  credential?: Credential;
  /** `connect` (the default) runs on HTTP/1.1 and honours `HTTPS_PROXY`. `grpc` runs on HTTP/2, directly. */
  protocol?: "connect" | "grpc";
  /** Certificates to trust instead of the system's, as PEM. */
  ca?: string;
  /** Sent as `User-Agent`. */
  agent?: string;
  /** Is told the version that each answer names, or "" for none. The call waits for it. Only unary calls over `connect` do so. */
  onServerVersion?(version: string): unknown;
}

export type RecallClient = Services;

/** The generated clients alone, which is all that the CLI and the hook load. The package's own export adds `project`. */
export function createRecallClient(options: RecallClientOptions): RecallClient {
  const { credential, protocol = "connect", ca, clock = systemClock, onServerVersion } = options;
  const url = parseServerUrl(options.url, options);
  const identify = identifyAs(credential, clock, options.agent);
  return createServices(openConnection({ url, protocol, ca, identify, onServerVersion }), options);
}
