import { hash } from "node:crypto";
import type { LeafRequest } from "../../audit/leaf.js";
import { isoTime, MINUTE_MS } from "../../platform/clock.js";
import { Refusal, unauthenticated } from "../../protocol/refusal.js";
import { parsePublicKey } from "../../signing/keys.js";
import { parseSignature, verifySignature } from "../../signing/verify-request.js";
import { type DeviceRow, findDevice, isNonceSpent, spendNonce, touchDevice } from "../../store/devices.js";
import { findLostDevice } from "../../store/lost-devices.js";
import type { Reader } from "../../store/sql.js";
import { SERVER, type Transaction } from "../../store/transaction.js";
import type { Context } from "../context.js";
import type { Exchange } from "../http/exchange.js";
import { holder, type Identify, refuseRemoved } from "./access.js";

/** Far longer than a signature lasts, so that one cannot be replayed by a slow upload, or if the clock is set back. */
const NONCE_KEEP_MS = 10 * MINUTE_MS;
const LAST_SEEN_PRECISION_MS = MINUTE_MS;

type Verified = Awaited<ReturnType<typeof verifySignature>>;

/** A request whose signature is good. Its nonce must be committed before it gets any answer. */
export class SignedRequest {
  #committed = false;

  /** Checks all that the headers can show. The body has not been read yet. */
  static async verify(context: Context, exchange: Exchange): Promise<SignedRequest> {
    const parsed = parseSignature(exchange.header);
    const device = liveDevice(context.store.db, parsed.keyId);
    const key = parsePublicKey(device.publicKey);
    if (!key) throw unauthenticated("this device's stored key is unusable; run 'recall connect'");
    const verified = await verifySignature(parsed, exchange, key, context.clock.now());
    const request = new SignedRequest(context, device, verified);
    request.#refuseReplay();
    return request;
  }

  private constructor(
    private readonly context: Context,
    private readonly device: DeviceRow,
    private readonly verified: Verified,
  ) {}

  readonly identify: Identify = () => {
    const { db } = this.context.store;
    const device = liveDevice(db, this.device.id);
    const { id, name, agent, person } = device;
    return Object.assign(holder(db, { kind: "device", id, name, agent, person }, device), { device });
  };

  /** Checks the body against the signed digest, and holds the nonce against other requests until `finish`. */
  accept(body: Uint8Array): void {
    if (hash("sha256", body, "base64") !== this.verified.digest) {
      throw unauthenticated("the body does not match its Content-Digest; sign the exact bytes sent");
    }
    this.#refuseReplay();
    this.context.reservedNonces.add(this.#key);
  }

  /** What the call's first leaf keeps. */
  forLeaf(body: string | null, contentType?: string): LeafRequest {
    const { digest, base, signature } = this.verified;
    return {
      body_sha256: digest,
      signature_base: base,
      signature,
      body,
      ...(contentType && { content_type: contentType }),
    };
  }

  /** Spends the nonce within one of the call's own writes, which saves a commit. */
  spend(tx: Transaction, { inLeaf }: { inLeaf: boolean }): void {
    spendNonce(tx, this.device.id, this.verified.nonce, inLeaf ? undefined : isoTime(tx.now + NONCE_KEEP_MS));
    if (this.#isLastSeenStale(0)) this.#touch(tx);
  }

  /** Says that a write which called `spend` has committed. */
  committed(): void {
    this.#committed = true;
  }

  /** Commits the nonce if no write has. Only after this may the request be answered, with a refusal too. */
  async finish(): Promise<void> {
    try {
      if (!this.#committed) await this.context.store.write(SERVER, (tx) => this.spend(tx, { inLeaf: false }));
    } finally {
      this.context.reservedNonces.delete(this.#key);
    }
  }

  async keepAlive(nextInMs: number): Promise<void> {
    if (this.#isLastSeenStale(nextInMs)) await this.context.store.write(SERVER, (tx) => this.#touch(tx));
  }

  #isLastSeenStale(inMs: number): boolean {
    const { lastSeen } = this.device;
    const then = this.context.clock.now() + inMs;
    return !lastSeen || Math.abs(then - Date.parse(lastSeen)) >= LAST_SEEN_PRECISION_MS;
  }

  #touch(tx: Transaction): void {
    this.device.lastSeen = isoTime(tx.now);
    touchDevice(tx, this.device.id, this.device.lastSeen);
  }

  #refuseReplay(): void {
    if (
      this.context.reservedNonces.has(this.#key) ||
      isNonceSpent(this.context.store.db, this.device.id, this.verified.nonce)
    ) {
      throw new Refusal("replayed", "this request was already received; sign each attempt with a new nonce");
    }
  }

  get #key(): string {
    return `${this.device.id} ${this.verified.nonce}`;
  }
}

function liveDevice(db: Reader, id: string): DeviceRow {
  const device = findDevice(db, id);
  refuseRemoved(db, device ?? findLostDevice(db, id));
  if (!device)
    throw new Refusal("unknown_device", "unknown device; run 'recall connect' to enroll this machine");
  if (device.revokedAt) {
    throw new Refusal(
      "device_revoked",
      "this device has been revoked; to ask for a new key, run 'recall connect' on it",
    );
  }
  return device;
}
