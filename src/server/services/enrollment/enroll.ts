import type { EnrollmentService } from "../../../../gen/recall/v1/enrollment_service_pb.js";
import { isoTime, SECOND_MS } from "../../../platform/clock.js";
import { newCode, newId } from "../../../protocol/ids.js";
import { CODE_TTL_SECONDS, POLL_INTERVAL_SECONDS } from "../../../protocol/limits.js";
import { visibleName } from "../../../protocol/names.js";
import { invalid, Refusal } from "../../../protocol/refusal.js";
import { sha256 } from "../../../protocol/sha256.js";
import { parsePublicKey } from "../../../signing/keys.js";
import { findAuthkeyBySecret } from "../../../store/authkeys.js";
import { findDevice, liveDevicesOf } from "../../../store/devices.js";
import {
  countWaiting,
  findEnrollment,
  findEnrollmentByCode,
  insertEnrollment,
  updateEnrollment,
} from "../../../store/enrollments.js";
import type { Transaction } from "../../../store/transaction.js";
import type { Handlers } from "../../operation.js";
import { addDevice } from "./devices.js";

const MAX_WAITING = 1000;
const MAX_WAITING_PER_ADDRESS = 5;
/** Spares a client that sleeps exactly the interval, but whose last poll spent a moment on its way. */
const POLL_SLACK_SECONDS = 1;

interface Machine {
  name: string;
  publicKey: string;
  agent: string;
}

/** What a machine with no credential yet may call. */
export const enrollHandlers = {
  enroll({ publicKey, authkey, ...request }, call) {
    const name = visibleName("name", request.name);
    const agent = visibleName("agent", request.agent, { min: 0, max: 256 });
    if (!parsePublicKey(publicKey))
      throw invalid("public_key must be an Ed25519 key: 32 bytes as unpadded base64url");
    const machine = { name, publicKey, agent };
    return call.write((tx) =>
      authkey === undefined ? requestCode(tx, machine, call.address) : enrollByAuthkey(tx, machine, authkey),
    );
  },

  async pollEnrollment({ enrollmentId }, call) {
    const answer = await call.write((tx) => poll(tx, enrollmentId));
    // Thrown out here, so that the time of the poll is kept.
    if (answer instanceof Refusal) throw answer;
    return answer;
  },
} satisfies Partial<Handlers<typeof EnrollmentService>>;

function requestCode(tx: Transaction, machine: Machine, address: string) {
  const { total, fromAddress } = countWaiting(tx, isoTime(tx.now), address);
  const remedy = "approve or deny them with 'recall devices', or wait 15 minutes";
  if (total >= MAX_WAITING)
    throw new Refusal("overloaded", `${total} enrollments are waiting already; ${remedy}`);
  if (fromAddress >= MAX_WAITING_PER_ADDRESS) {
    throw new Refusal(
      "rate_limited",
      `${fromAddress} enrollments from this address are waiting already; ${remedy}`,
    );
  }

  let userCode = newCode(2);
  while (findEnrollmentByCode(tx, userCode)) userCode = newCode(2);
  const id = newId("enrollment");
  insertEnrollment(tx, {
    ...machine,
    id,
    userCode,
    address,
    expiresAt: isoTime(tx.now + CODE_TTL_SECONDS * SECOND_MS),
  });
  return { enrollmentId: id, userCode, expiresIn: CODE_TTL_SECONDS, interval: POLL_INTERVAL_SECONDS };
}

function enrollByAuthkey(tx: Transaction, machine: Machine, secret: string) {
  const key = findAuthkeyBySecret(tx, sha256(secret));
  if (!key || key.revokedAt || key.expiresAt <= isoTime(tx.now)) {
    // Workers stop for good on the word "revoked" in a 401, so only a device's refusal may use it.
    const state = !key ? "is not one of this server's" : key.revokedAt ? "was withdrawn" : "has expired";
    throw new Refusal(
      "authkey_invalid",
      `this authkey ${state}; make a new one with 'recall authkey create'`,
    );
  }
  if (liveDevicesOf(tx, key.id).length >= key.maxDevices) {
    throw new Refusal(
      "authkey_full",
      `this authkey already has its ${key.maxDevices} devices; revoke some, or use a new key`,
    );
  }

  const id = newId("device");
  const name = `${key.tag || "device"}-${id.slice("dev_".length).slice(0, 8)}`;
  const { ephemeral, limits } = key;
  const device = {
    ...machine,
    id,
    name,
    scope: "sync" as const,
    ephemeral,
    limits,
    authkeyId: key.id,
    createdAt: tx.at,
  };
  tx.record(
    { action: "enroll", subject: addDevice(tx, device, null) },
    { actor: { kind: "authkey", id: key.id, tag: key.tag } },
  );
  return { deviceId: id, name, scope: device.scope, ephemeral };
}

function poll(tx: Transaction, id: string): Refusal | { deviceId: string; scope: string } {
  const enrollment = findEnrollment(tx, id);
  if (!enrollment) return new Refusal("invalid_grant", "there is no such enrollment; ask for a new code");
  if (enrollment.denied || enrollment.deviceId) {
    const device = findDevice(tx, enrollment.deviceId ?? "");
    if (device && !device.revokedAt) return { deviceId: device.id, scope: device.scope };
    return new Refusal("access_denied", "the owner turned this machine down");
  }
  if (enrollment.expiresAt <= isoTime(tx.now)) {
    return new Refusal("expired_token", "the code expired before it was approved; ask for a new one");
  }

  updateEnrollment(tx, { ...enrollment, lastPollAt: isoTime(tx.now) });
  const earliest = isoTime(tx.now - (POLL_INTERVAL_SECONDS - POLL_SLACK_SECONDS) * SECOND_MS);
  return enrollment.lastPollAt !== undefined && enrollment.lastPollAt > earliest
    ? new Refusal("slow_down", `leave ${POLL_INTERVAL_SECONDS} s between polls`)
    : new Refusal("authorization_pending", "the code is waiting for the owner's approval");
}
