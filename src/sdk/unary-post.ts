import type { Agent, request as httpRequest, IncomingMessage } from "node:http";
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { Code, ConnectError, type Transport } from "@connectrpc/connect";
import { codeFromHttpStatus, errorFromJsonBytes } from "@connectrpc/connect/protocol-connect";
import type { Identify } from "./credential.js";

/** Above the largest file that merges can make, and far below what would exhaust memory. */
export const MAX_RESPONSE_BYTES = 128 * 1024 * 1024;

const CONTENT_TYPE = "application/proto";

export interface Route {
  request: typeof httpRequest;
  agent: Agent;
  ca: string | undefined;
}

/**
 * Connect's unary calls, as the plain POSTs that they are. Connect's own transport loads `fetch`'s classes, HTTP/2 and
 * zlib, which takes longer than a whole sync, and a hook would pay for that at the start of every session.
 */
export function unaryPost(
  baseUrl: string,
  { request, agent, ca }: Route,
  identify: Identify,
): Transport["unary"] {
  return async (method, signal, timeoutMs, header, input) => {
    const url = new URL(`${baseUrl}/${method.parent.typeName}/${method.name}`);
    const body = attempt("serialize", Code.InvalidArgument, () =>
      toBinary(method.input, create(method.input, input)),
    );
    const headers = {
      ...(header && Object.fromEntries(new Headers(header))),
      ...{ "content-type": CONTENT_TYPE, "connect-protocol-version": "1", "accept-encoding": "gzip" },
      ...identify(url, () => body),
    };

    let timer: NodeJS.Timeout | undefined;
    const { response, bytes } = await new Promise<Answer>((resolve, reject) => {
      const outgoing = request(url, { method: "POST", headers, agent, signal, ...{ ca } }, (response) =>
        readAnswer(response).then(resolve, fail),
      );
      function fail(error: unknown) {
        reject(error);
        outgoing.destroy();
      }
      if (timeoutMs && timeoutMs > 0)
        timer = setTimeout(
          () => fail(new ConnectError("the call timed out", Code.DeadlineExceeded)),
          timeoutMs,
        );
      outgoing.on("error", fail).end(body);
    }).finally(() => clearTimeout(timer));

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
  // This throws `bare` itself for a body that is not one of Connect's errors.
  return statusCode === 200 ? bare : errorFromJsonBytes(bytes, metadata, bare);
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
