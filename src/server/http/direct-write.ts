import {
  create,
  type DescMethod,
  fromBinary,
  fromJsonString,
  type Message,
  toBinary,
  toJsonString,
} from "@bufbuild/protobuf";
import type { Operation } from "../operation.js";
import type { Exchange } from "./exchange.js";

// Connect's handler spends longer on a call than the store does on a write, mostly on abort signals, which a write
// does not use. So the plainest form of a write is decoded and answered here. Every other form, every body that does
// not decode and every refusal is still Connect's.

const utf8 = new TextDecoder("utf-8", { fatal: true });

export interface Codec {
  /** Undefined if the body is not such a message. */
  decode(body: Uint8Array): Message | undefined;
  send(answer: unknown): void;
}

/** How to read and answer the request, if it is an uncompressed Connect POST to a call that writes. */
export function directCodec(exchange: Exchange, { method, rule }: Operation): Codec | undefined {
  const type = exchange.header("content-type");
  const isPlainest =
    rule.writes &&
    exchange.method === "POST" &&
    (type === "application/proto" || type === "application/json") &&
    exchange.header("content-encoding") === undefined &&
    (exchange.header("connect-protocol-version") ?? "1") === "1";
  return isPlainest ? codecFor(exchange, method, type) : undefined;
}

function codecFor(exchange: Exchange, { input, output }: DescMethod, type: string): Codec {
  const isJson = type === "application/json";
  return {
    decode(body) {
      try {
        return isJson
          ? fromJsonString(input, utf8.decode(body), { ignoreUnknownFields: true })
          : fromBinary(input, body);
      } catch {
        return undefined;
      }
    },
    send(answer) {
      const message = create(output, answer as Message);
      const body = isJson
        ? toJsonString(output, message, { useProtoFieldName: true })
        : toBinary(output, message);
      exchange.send(200, type, body);
    },
  };
}
