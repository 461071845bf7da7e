import { hash, type KeyObject, verify } from "node:crypto";
import type { DescMethod } from "@bufbuild/protobuf";
import { JobService } from "../../gen/recall/v1/job_service_pb.js";
import { SyncService } from "../../gen/recall/v1/sync_service_pb.js";
import { isStrongPoint, parsePublicKey } from "../signing/keys.js";
import type { ActionRule } from "./actions/action.js";
import { checkKeptBody } from "./kept-body.js";
import type { Leaf, LeafRequest } from "./leaf.js";
import type { Ledger } from "./ledger.js";
import { readSignatureBase, type SignedFacts } from "./logged-signature.js";
import { must } from "./violation.js";

/** One call of these may write any number of leaves. Any other writes one, after a `project_link` at most. */
const REPEATING: DescMethod[] = [
  SyncService.method.batchPush,
  SyncService.method.restoreProject,
  JobService.method.claimJobs,
];

const MAX_CACHED_KEYS = 2000;
/** A nonce is remembered by this much of its hash. Two of a billion collide with a chance below 1 in 10^11. */
const NONCE_HASH_BYTES = 12;

/** Holds each device's leaf to its signature, and each signature to one call. */
export class SignatureChecker {
  /** How many signatures were good. */
  checked = 0;
  readonly #keys = new Map<string, KeyObject>();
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

  #checkFirst(
    leaf: Leaf,
    rule: ActionRule,
    deviceId: string,
    request: Exclude<LeafRequest, { first_seq: number }>,
  ): void {
    const signature = Buffer.from(request.signature, "base64");
    must(
      isStrongPoint(signature.subarray(0, 32)) &&
        verify(null, Buffer.from(request.signature_base), this.#keyOf(deviceId), signature),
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

    if (rpc && (REPEATING.includes(rpc) || leaf.action === "project_link")) {
      this.#calls.set(leaf.seq, { deviceId, rpc });
    }
    this.checked++;
  }

  #checkContinuation({ action }: Leaf, rule: ActionRule, deviceId: string, firstSeq: number): void {
    const call = this.#calls.get(firstSeq);
    must(call?.deviceId === deviceId, `leaf ${firstSeq} does not begin a call that this device may continue`);
    must(
      rule.rpcs?.includes(call.rpc),
      `leaf ${firstSeq} is signed for ${call.rpc.name}, which cannot ${action}`,
    );
    if (!REPEATING.includes(call.rpc)) this.#calls.delete(firstSeq);
  }

  #keyOf(deviceId: string): KeyObject {
    const { publicKey } = this.ledger.live(this.ledger.devices, deviceId);
    const key = this.#keys.get(publicKey) ?? parsePublicKey(publicKey);
    must(key, `the key of ${deviceId} is too weak to prove anything`);
    if (this.#keys.size >= MAX_CACHED_KEYS) this.#keys.clear();
    this.#keys.set(publicKey, key);
    return key;
  }
}

const routeOf = (rpc: DescMethod) => `POST /${rpc.parent.typeName}/${rpc.name}`;

function isPlainRouteOf({ action, subject }: Leaf, { route }: ActionRule, signed: SignedFacts): boolean {
  if (action === "pull") {
    const keys = new URLSearchParams(signed.query).getAll("project_key");
    must(
      keys.length === 1 && keys[0] === subject.project_key,
      "the signature is for no pull of this project",
    );
  }
  return signed.route === route?.replace(/\{(\w+)\}/, (_, key: string) => String(subject[key]));
}
