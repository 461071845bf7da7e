import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { Code, ConnectError, type Transport } from "@connectrpc/connect";
import { codeFromHttpStatus, errorFromJsonBytes } from "@connectrpc/connect/protocol-connect";
import { ErrorDetailSchema } from "../../gen/recall/v1/error_pb.js";
import type { Identify } from "./credential.js";
import { isPush } from "./pushes.js";
import type { Route } from "./route.js";

/** Above the largest file that merges can make, and far below what would exhaust memory. */
export const MAX_RESPONSE_BYTES = 128 * 1024 * 1024;

/** A smaller push fits one packet as it is, and is not worth loading zlib for. */
const MIN_GZIP_BYTES = 1024;

const CONTENT_TYPE = "application/proto";

/**
 * Connect's unary calls, as the plain POSTs that they are. Connect's own transport loads `fetch`'s classes, HTTP/2 and
 * zlib, which takes longer than a whole sync, and a hook would pay for that at the start of every session.
 */
export function unaryPost(
  baseUrl: string,
  { request, agent, ca }: Route,
  identify: Identify,
  onServerVersion?: (version: string) => unknown,
): Transport["unary"] {
  return async (method, signal, timeoutMs, header, input) => {
    const url = new URL(`${baseUrl}/${method.parent.typeName}/${method.name}`);
    const message = attempt("serialize", Code.InvalidArgument, () =>
      toBinary(method.input, create(method.input, input)),
    );
    // Pushes alone: the server keeps the bodies of some other calls in its log, and takes those only as they are.
    const isGzipped = isPush(method) && message.length > MIN_GZIP_BYTES;
    const body = isGzipped ? (await import("node:zlib")).gzipSync(message, { level: 1 }) : message;
    const headers = {
      ...(header && Object.fromEntries(new Headers(header))),
      ...{ "content-type": CONTENT_TYPE, "connect-protocol-version": "1", "accept-encoding": "gzip" },
      ...(isGzipped && { "content-encoding": "gzip" }),
      ...identify(url, () => body),
    };

    let timer: NodeJS.Timeout | undefined;
    const { response, bytes } = await new Promise<Answer>((resolve, reject) => {
      let tooLarge: IncomingMessage | undefined;
      const outgoing = request(url, { method: "POST", headers, agent, signal, ...{ ca } }, (response) => {
        if (response.statusCode === 413) tooLarge = response;
        readAnswer(response).then((answer) => {
          resolve(answer);
          // The answer came early, and nobody reads the rest of the body.
          if (!outgoing.writableFinished) outgoing.destroy();
        }, fail);
      });
      function fail(error: unknown) {
        // A proxy that refuses a body often hangs up on the rest of it. Its answer stands.
        if (tooLarge) resolve({ response: tooLarge, bytes: Buffer.alloc(0) });
        else reject(error);
        outgoing.destroy();
      }
      if (timeoutMs && timeoutMs > 0)
        timer = setTimeout(
          () => fail(new ConnectError("the call timed out", Code.DeadlineExceeded)),
          timeoutMs,
        );
      outgoing.once("socket", (socket) => outgoing.reusedSocket || readBeforeFailing(socket));
      outgoing.on("error", fail).end(body);
    }).finally(() => clearTimeout(timer));

    const version = `${response.headers["recall-version"] ?? ""}`;
    // Any other answer without one is likely a proxy's, and says nothing of the server.
    if (version || response.statusCode === 200 || response.statusCode === 404)
      await onServerVersion?.(version);
    if (response.statusCode !== 200 || response.headers["content-type"] !== CONTENT_TYPE)
      throw errorOf(response, bytes);
    return {
      ...{ stream: false, service: method.parent, method },
      message: attempt("parse", Code.Internal, () => fromBinary(method.output, bytes)),
      get header() {
        return headersOf(response);
      },
      get trailer() {
        return new Headers();
      },
    };
  };
}

/**
 * When a write fails, Node closes the socket without reading what has arrived on it, such as the 413 of a proxy that
 * then hung up. This holds the failure back until the event loop has had a whole turn to read.
 */
function readBeforeFailing(socket: Socket): void {
  const late =
    (done: Done): Done =>
    (error) =>
      error ? setImmediate(() => setImmediate(done, error)) : done();
  const { _write, _writev } = socket;
  socket._write = (chunk, encoding, done) => _write.call(socket, chunk, encoding, late(done));
  socket._writev = (chunks, done) => _writev?.call(socket, chunks, late(done));
}

type Done = (error?: Error | null) => void;

type Answer = Awaited<ReturnType<typeof readAnswer>>;

async function readAnswer(response: IncomingMessage) {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response) {
    size += chunk.length;
    if (size > MAX_RESPONSE_BYTES) throw new ConnectError("the answer is too large", Code.ResourceExhausted);
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  if (response.headers["content-encoding"] !== "gzip") return { response, bytes };
  const { gunzipSync } = await import("node:zlib");
  const options = { maxOutputLength: MAX_RESPONSE_BYTES };
  return { response, bytes: attempt("decompress", Code.Internal, () => gunzipSync(bytes, options)) };
}

function errorOf(response: IncomingMessage, bytes: Buffer): ConnectError {
  const { statusCode = 0 } = response;
  const metadata = headersOf(response);
  const bare = new ConnectError(`HTTP ${statusCode}`, codeFromHttpStatus(statusCode), metadata);
  if (statusCode === 200) return bare;
  // This throws `bare` itself for a body that is not one of Connect's errors.
  const error = errorFromJsonBytes(bytes, metadata, bare);
  // A gateway's own JSON can look like Connect's, with any code or with no message.
  const isForeign = error.findDetails(ErrorDetailSchema).length === 0;
  return isForeign && (statusCode === 413 || !error.rawMessage) ? bare : error;
}

function headersOf({ headers }: IncomingMessage): Headers {
  return new Headers(Object.entries(headers).map(([name, value]) => [name, `${value}`]));
}

function attempt<T>(what: string, code: Code, step: () => T): T {
  try {
    return step();
  } catch (error) {
    throw new ConnectError(`${what}: ${(error as Error).message}`, code);
  }
}
