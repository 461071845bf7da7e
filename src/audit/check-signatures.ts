import { hash, verify } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { type DescMethod, fromBinary, fromJsonString, toJson } from "@bufbuild/protobuf";
import { isInnerList, parseDictionary, parseList, serializeInnerList } from "structured-headers";
import { JobService } from "../../gen/recall/v1/job_service_pb.js";
import { SyncService } from "../../gen/recall/v1/sync_service_pb.js";
import { isStrongPoint, parsePublicKey } from "../signing/keys.js";
import { COMPONENTS } from "../signing/sign-request.js";
import type { ActionRule, Body } from "./actions/action.js";
import type { Leaf, Signed } from "./leaf.js";
import type { Ledger } from "./ledger.js";
import { must, Violation } from "./violation.js";

/** One call of these may write any number of leaves. Any other call writes one, after its preludes. */
const REPEATING: DescMethod[] = [
  SyncService.method.batchPush,
  SyncService.method.restoreProject,
  SyncService.method.undoSession,
  JobService.method.claimJobs,
];

/** Whether a call of one change goes on after this leaf: it claimed the key, or left the old path of a rename. */
const isPrelude = ({ action, subject }: Leaf) =>
  action === "project_link" || (action === "delete" && subject.renamed_to !== undefined);

/** A nonce is remembered by this much of its hash. Two of a billion collide with a chance below 1 in 10^11. */
const NONCE_HASH_BYTES = 12;

/** Checks that each device's leaf matches its signature, and that no signature serves more than one call. */
export class SignatureChecker {
  /** How many signatures were good. */
  checked = 0;
  /** Split by first byte, since one Set holds only 2^24 values. */
  readonly #nonces = Array.from({ length: 256 }, () => new Set<string>());
  /** The calls that later leaves may continue, by the seq of their first leaf. */
  readonly #calls = new Map<number, { deviceId: string; rpc: DescMethod }>();

  constructor(private readonly ledger: Ledger) {}

  check(leaf: Leaf, rule: ActionRule): void {
    const { actor, request } = leaf;
    must(
      (actor.kind === "device") === (request !== null),
      "a device's leaf holds a request, and no other does",
    );
    if (actor.kind !== "device" || !request) return;
    if ("first_seq" in request) this.#checkContinuation(leaf, rule, actor.id, request.first_seq);
    else this.#checkFirst(leaf, rule, actor.id, request);
  }

  #checkFirst(leaf: Leaf, rule: ActionRule, deviceId: string, request: Signed): void {
    const publicKey = parsePublicKey(this.ledger.live(this.ledger.devices, deviceId).publicKey);
    must(publicKey, `the key of ${deviceId} is too weak to prove anything`);
    const signature = Buffer.from(request.signature, "base64");
    must(
      isStrongPoint(signature.subarray(0, 32)) &&
        verify(null, Buffer.from(request.signature_base), publicKey, signature),
      `the signature was not made with the key of ${deviceId}`,
    );
    const signed = readSignatureBase(request.signature_base);
    must(signed.keyId === deviceId, "the signature names another device");
    must(signed.digest === request.body_sha256, "body_sha256 is not the digest that was signed");

    const rpc =
      "content_type" in request ? rule.rpcs?.find((rpc) => routeOf(rpc) === signed.route) : undefined;
    must(
      "content_type" in request ? rpc : isPlainRouteOf(leaf, rule, signed),
      `the signature is for ${signed.route}, which cannot have caused this ${leaf.action}`,
    );
    checkKeptBody(leaf, rule, request, rpc);

    const nonce = hash("sha256", `${deviceId} ${signed.nonce}`, "buffer");
    const [seen, key] = [this.#nonces[nonce.readUInt8()], nonce.toString("latin1", 1, 1 + NONCE_HASH_BYTES)];
    must(seen && !seen.has(key), "the signature is a replay: an earlier leaf has its nonce");
    seen.add(key);

    if (rpc && (REPEATING.includes(rpc) || isPrelude(leaf))) {
      this.#calls.set(leaf.seq, { deviceId, rpc });
    }
    this.checked++;
  }

  #checkContinuation(leaf: Leaf, rule: ActionRule, deviceId: string, firstSeq: number): void {
    const call = this.#calls.get(firstSeq);
    must(call?.deviceId === deviceId, `leaf ${firstSeq} does not begin a call that this device may continue`);
    must(
      rule.rpcs?.includes(call.rpc),
      `leaf ${firstSeq} is signed for ${call.rpc.name}, which cannot ${leaf.action}`,
    );
    if (!REPEATING.includes(call.rpc) && !isPrelude(leaf)) this.#calls.delete(firstSeq);
  }
}

const routeOf = (rpc: DescMethod) => `POST /${rpc.parent.typeName}/${rpc.name}`;

/** The routes that name their note in the query, with the action of each. */
const NOTE_ROUTES = new Map([
  ["PUT /v1/note", "push"],
  ["DELETE /v1/note", "delete"],
]);

function isPlainRouteOf({ action, subject }: Leaf, { route }: ActionRule, signed: SignedFacts): boolean {
  const query = new URLSearchParams(signed.query);
  const names = (key: string) => isDeepStrictEqual(query.getAll(key), [subject[key]]);
  if (action === "pull") must(names("project_key"), "the signature is for no pull of this project");
  if (NOTE_ROUTES.get(signed.route) === action) {
    must(names("project_key") && names("file_path"), "the signature is for another note");
    const sent = Buffer.from(signed.digest, "base64").toString("hex");
    must(action === "delete" || sent === subject.stored_sha256, "the signature is for another text");
    return true;
  }
  return signed.route === route?.replace(/\{(\w+)\}/, (_, key: string) => String(subject[key]));
}

/** A flag byte and a length come before each gRPC message. */
const ENVELOPE_BYTES = 5;

/** Throws a `Violation` unless the leaf records what its signed body asked for. `rpc` is missing on a plain route. */
function checkKeptBody(leaf: Leaf, rule: ActionRule, kept: Signed, rpc: DescMethod | undefined): void {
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

/** What a signature base, as a leaf keeps it, says about the request. */
export interface SignedFacts {
  /** The method and the path, such as "POST /sync". */
  route: string;
  query: string;
  /** The body's SHA-256, in base64. */
  digest: string;
  keyId: string;
  nonce: string;
}

/** Reads an RFC 9421 signature base back. Throws a `Violation` for any that the server would have refused. */
export function readSignatureBase(base: string): SignedFacts {
  const lines = base.split("\n").map((line) => /^"([^"]+)": (.*)$/.exec(line) ?? []);
  const [, last, signatureParams = ""] = lines.pop() ?? [];
  const [input] = structured(parseList, signatureParams);
  must(
    last === "@signature-params" &&
      input &&
      isInnerList(input) &&
      serializeInnerList(input) === signatureParams,
    "the signature base does not end in its parameters",
  );

  const [items, parameters] = input;
  const values = new Map(lines.map(([, name, value]) => [name, value]));
  must(
    values.size === lines.length &&
      items.length === lines.length &&
      items.every(([name, own], index) => name === lines[index]?.[1] && own.size === 0),
    "the signature base does not have one line for each of its components",
  );
  for (const name of COMPONENTS) must(values.has(name), `the signature does not cover ${name}`);
  for (const [name, value] of parameters) {
    must(
      typeof value === "string" ? !/[;"\\]/.test(value) : Number.isInteger(value),
      `the signature's ${name} could be read in two ways`,
    );
  }

  const [keyId, nonce] = [parameters.get("keyid"), parameters.get("nonce")];
  must(typeof keyId === "string" && typeof nonce === "string", "the signature lacks a keyid or a nonce");
  const [digest] = structured(parseDictionary, values.get("content-digest") ?? "").get("sha-256") ?? [];
  must(digest instanceof ArrayBuffer, "the signed Content-Digest has no sha-256");
  return {
    route: `${values.get("@method")} ${values.get("@path")}`,
    query: values.get("@query") ?? "",
    digest: Buffer.from(digest).toString("base64"),
    keyId,
    nonce,
  };
}

function structured<Value>(parse: (field: string) => Value, field: string): Value {
  try {
    return parse(field);
  } catch {
    throw new Violation("the signature base holds a malformed field");
  }
}
