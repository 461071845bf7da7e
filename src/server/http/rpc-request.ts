import { type DescMessage, fromBinary, fromJsonString } from "@bufbuild/protobuf";
import { base64Decode } from "@bufbuild/protobuf/wire";
import { Code, ConnectError } from "@connectrpc/connect";
import { compressedFlag } from "@connectrpc/connect/protocol";
import { parseJson } from "../../protocol/json.js";
import { cutToBytes } from "../../protocol/names.js";
import { invalid, Refusal } from "../../protocol/refusal.js";
import { COMPRESSIONS } from "./compression.js";
import { checkBinaryValues, checkJsonNumbers, checkJsonValues, HARMLESS_BYTES } from "./count-values.js";
import type { Exchange } from "./exchange.js";
import type { Admission } from "./gate.js";
import { isSpellingOf, parseQuery, quoted } from "./query.js";

// Connect offers no step between decompressing a request and decoding it, and does not tell the server why it refused
// one. So the message is looked at here first.

export const STRICT_UTF8 = new TextDecoder("utf-8", { fatal: true });

/** A flag byte and a length come before the message of a stream or a gRPC call. */
const ENVELOPE_BYTES = 5;
/** The decoder's errors quote the request, and must fit in a gRPC trailer. */
const MAX_ERROR_BYTES = 300;

interface Encoded {
  bytes: Uint8Array;
  isJson: boolean;
  compression?: string;
}

/**
 * Throws unless the request is safe to decode. Returns a function that throws the reason why it does not decode, if
 * there is one.
 */
export async function inspectRequest(
  exchange: Exchange,
  type: DescMessage,
  { body, maxBodyBytes }: Admission,
): Promise<() => void> {
  const refusalFor = (error: unknown) => toInvalid(error, type, maxBodyBytes);
  try {
    const encoded = exchange.method === "GET" ? fromQuery(exchange, type) : fromBody(exchange, body);
    const { compression = "identity", isJson } = encoded;
    const codec = COMPRESSIONS.find(({ name }) => name === compression);
    // Connect refuses this one unread, and lists those that it knows.
    if (!codec && compression !== "identity") return () => {};
    const bytes = codec ? await codec.decompress(new Uint8Array(encoded.bytes), maxBodyBytes) : encoded.bytes;
    if (!isJson) checkBinaryValues(type, bytes);
    else if (bytes.length > HARMLESS_BYTES) {
      checkJsonValues(bytes);
      checkJsonNumbers(type, parseJson(STRICT_UTF8.decode(bytes)));
    }

    return () => {
      try {
        if (isJson) fromJsonString(type, STRICT_UTF8.decode(bytes));
        else fromBinary(type, bytes);
      } catch (error) {
        throw refusalFor(error);
      }
    };
  } catch (error) {
    throw refusalFor(error);
  }
}

function fromQuery({ query }: Exchange, { fields }: DescMessage): Encoded {
  const parameters = parseQuery(query);
  // Other parameters are let through, since a client or a cache may add its own.
  const stray = [...parameters.keys()].find((key) => fields.some(({ name }) => isSpellingOf(key, name)));
  if (stray) throw invalid(`${quoted(stray)} is not read from the query; put it in the message`);
  const message = parameters.get("message") ?? "";
  return {
    bytes: parameters.get("base64") === "1" ? base64Decode(message) : Buffer.from(message),
    isJson: parameters.get("encoding") === "json",
    compression: parameters.get("compression"),
  };
}

function fromBody({ query, contentType, header }: Exchange, body: Buffer): Encoded {
  const [stray] = parseQuery(query).keys();
  if (stray) throw invalid(`${quoted(stray)} is not read from the query; put the call's fields in its body`);
  const isJson = contentType.endsWith("json");
  const [, protocol] = /^application\/(grpc|connect)/.exec(contentType) ?? [];
  if (!protocol) return { bytes: body, isJson, compression: header("content-encoding") };

  const end = ENVELOPE_BYTES + (body.length < ENVELOPE_BYTES ? 0 : body.readUInt32BE(1));
  const [flags = 0] = body;
  if (body.length === 0 || body.length > end) {
    throw new Refusal("unimplemented", "this call takes exactly one message; check the length before it");
  }
  if (body.length < end || flags > compressedFlag) {
    throw invalid("the message must follow a flag byte and its length in four bytes");
  }
  const compression = header(protocol === "grpc" ? "grpc-encoding" : "connect-content-encoding");
  if (flags && (compression ?? "identity") === "identity") {
    throw invalid("the message is marked as compressed, and no header says how");
  }
  return { bytes: body.subarray(ENVELOPE_BYTES), isJson, compression: flags ? compression : undefined };
}

function toInvalid(error: unknown, type: DescMessage, maxBodyBytes: number): Refusal {
  if (error instanceof Refusal) return error;
  const { code, rawMessage } = ConnectError.from(error);
  if (code === Code.ResourceExhausted) {
    const message = `the body is over ${maxBodyBytes} bytes once decompressed; send less in one call`;
    return new Refusal("too_large", message);
  }
  const cause = cutToBytes(rawMessage, MAX_ERROR_BYTES);
  return invalid(`${cause}; send a valid ${type.name}, whose fields /openapi.json and reflection list`);
}
