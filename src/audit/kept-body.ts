import { hash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { type DescMethod, fromBinary, fromJsonString, toJson } from "@bufbuild/protobuf";
import type { ActionRule, Body } from "./actions/action.js";
import type { Leaf } from "./leaf.js";
import { must, Violation } from "./violation.js";

/** A flag byte and a length come before each gRPC message. */
const ENVELOPE_BYTES = 5;

interface Kept {
  body: string | null;
  body_sha256: string;
  content_type?: string;
}

/** Throws a `Violation` unless the leaf records what its signed body asked for. `rpc` is missing on a plain route. */
export function checkKeptBody(leaf: Leaf, rule: ActionRule, kept: Kept, rpc: DescMethod | undefined): void {
  must(rule.asks || kept.body === null, `a ${leaf.action} leaf keeps no body`);
  if (!rule.asks) return;
  must(kept.body !== null, "the signed body is missing");
  const encoding = rpc ? "base64" : "utf8";
  const bytes = Buffer.from(kept.body, encoding);
  must(
    bytes.toString(encoding) === kept.body && hash("sha256", bytes, "base64") === kept.body_sha256,
    "the kept body is not the one that was signed",
  );

  let asked: object;
  try {
    asked = rule.asks(
      rpc ? rpcBody(rpc, bytes, kept.content_type ?? "") : plainBody(leaf, rule, kept.body),
      leaf,
    );
  } catch {
    throw new Violation(`the signed body is not a request to ${leaf.action}`);
  }
  for (const [key, value] of Object.entries(asked)) {
    must(isDeepStrictEqual(value, leaf.subject[key]), `the signed body asks for another ${key}`);
  }
}

function rpcBody({ input }: DescMethod, bytes: Buffer, contentType: string): Body {
  const payload = contentType.startsWith("application/grpc")
    ? bytes.subarray(ENVELOPE_BYTES, ENVELOPE_BYTES + bytes.readUInt32BE(1))
    : bytes;
  const message = contentType.endsWith("json")
    ? fromJsonString(input, new TextDecoder().decode(payload), { ignoreUnknownFields: true })
    : fromBinary(input, payload);
  return toJson(input, message, { useProtoFieldName: true }) as Body;
}

/** A plain route reads null as absent, and takes an id from its path, which is checked already. */
function plainBody({ subject }: Leaf, { route = "" }: ActionRule, text: string): Body {
  const json: Body = JSON.parse(text.trim() || "{}", (_, value) => value ?? undefined);
  const key = /\{(\w+)\}/.exec(route)?.[1];
  return { ...json, ...(key && { [key]: subject[key] }) };
}
