import type { DescService } from "@bufbuild/protobuf";
import { type CallOptions, type Client, createClient, type Transport } from "@connectrpc/connect";

type OpenStream = (request: object, options?: CallOptions) => AsyncIterable<unknown>;

/** Connect's client, except that leaving the loop over a stream closes it. Connect would hold it open for good. */
export function createServiceClient<Service extends DescService>(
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
    const leave = () => left.abort(options.signal?.reason);
    if (options.signal?.aborted) leave();
    options.signal?.addEventListener("abort", leave);
    const messages = open(request, { ...options, signal: left.signal });
    async function* read() {
      try {
        yield* messages;
      } finally {
        options.signal?.removeEventListener("abort", leave);
        leave();
      }
    }
    return read();
  };
}
