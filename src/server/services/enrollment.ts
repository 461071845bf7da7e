import type { EnrollmentService } from "../../../gen/recall/v1/enrollment_service_pb.js";
import { acceptInvitation } from "../../notes/people.js";
import { isoTime, SECOND_MS } from "../../platform/clock.js";
import { newCode, newId, parseCode } from "../../protocol/ids.js";
import { CODE_TTL_SECONDS, POLL_INTERVAL_SECONDS } from "../../protocol/limits.js";
import { visibleName } from "../../protocol/names.js";
import { invalid, notFound, Refusal } from "../../protocol/refusal.js";
import { sha256 } from "../../protocol/sha256.js";
import { fingerprint, parsePublicKey } from "../../signing/keys.js";
import { findAuthkeyBySecret, leafLimits, liveDevicesOf } from "../../store/credentials.js";
import {
  countWaiting,
  type DeviceRow,
  type EnrollmentRow,
  findDevice,
  findEnrollment,
  findEnrollmentByCode,
  findLookAlike,
  insertDevice,
  insertEnrollment,
  updateEnrollment,
  waitingEnrollments,
} from "../../store/devices.js";
import { findLostDevice } from "../../store/lost-devices.js";
import { membershipOf } from "../../store/people.js";
import type { Reader } from "../../store/sql.js";
import type { Transaction } from "../../store/transaction.js";
import { refuseRemoved } from "../auth/access.js";
import type { Context } from "../context.js";
import type { Handlers } from "../operation.js";
import { parseLimits, parseScope, toDevice } from "./credentials.js";

const MAX_WAITING = 1000;
const MAX_WAITING_PER_ADDRESS = 5;
/** A client that sleeps exactly the interval arrives early if its last poll was delayed. This much is allowed for. */
const POLL_SLACK_SECONDS = 1;

type Machine = Pick<DeviceRow, "name" | "publicKey" | "agent">;
type Terms = Pick<DeviceRow, "id" | "scope" | "ephemeral" | "limits" | "authkeyId" | "person">;

/** A machine asks to join and polls, with no credential yet. Whoever approves its code makes it their own. */
export function enrollHandlers({ store, clock }: Context) {
  function toEnrollment({ userCode, name, agent, publicKey, expiresAt }: EnrollmentRow) {
    const expiresIn = Math.max(0, Math.floor((Date.parse(expiresAt) - clock.now()) / SECOND_MS));
    return { userCode, name, agent, fingerprint: fingerprint(publicKey), expiresIn };
  }

  return {
    enroll({ publicKey, authkey, invitation, formerDeviceId, ...request }, call) {
      const name = visibleName("name", request.name);
      const agent = visibleName("agent", request.agent, { min: 0, max: 256 });
      if (!parsePublicKey(publicKey))
        throw invalid("public_key must be an Ed25519 key: 32 bytes as unpadded base64url");
      const machine = { name, publicKey, agent };
      if (authkey !== undefined && invitation !== undefined)
        throw invalid("give an authkey or an invitation, not both");
      return call.write((tx) => {
        if (invitation !== undefined) return enrolled(tx, acceptInvitation(tx, machine, invitation));
        if (authkey !== undefined) return enrolled(tx, enrollByAuthkey(tx, machine, authkey, formerDeviceId));
        return requestCode(tx, machine, call.address);
      });
    },

    async pollEnrollment({ enrollmentId }, call) {
      const answer = await call.write((tx) => poll(tx, enrollmentId));
      // Thrown inside the write, it would undo the record of this poll's time.
      if (answer instanceof Refusal) throw answer;
      return answer;
    },

    getEnrollment: ({ userCode }) => ({
      enrollment: toEnrollment(requireWaiting(store.db, userCode, clock.now())),
    }),

    // Nothing says whose a waiting machine is. A member who could list the codes could take the owner's for their own.
    listEnrollments: (_, { caller }) => ({
      enrollments: caller.person ? [] : waitingEnrollments(store.db, isoTime(clock.now())).map(toEnrollment),
    }),

    approveEnrollment(request, call) {
      const { person } = call.caller;
      const scope = parseScope(request.scope, person);
      const limits = parseLimits(request.limits, scope);
      return call.write((tx) => {
        const enrollment = requireWaiting(tx, request.userCode, tx.now);
        const { publicKey, userCode } = enrollment;
        if (request.fingerprint !== undefined && request.fingerprint !== fingerprint(publicKey)) {
          throw new Refusal(
            "fingerprint_mismatch",
            "the machine with that code has a different fingerprint; compare both with its screen, or deny the code",
          );
        }
        const terms = { id: newId("device"), scope, limits, person, ephemeral: false };
        const { device, subject } = addDevice(tx, enrollment, terms, userCode);
        tx.record({ action: "approve", subject });
        updateEnrollment(tx, { ...enrollment, deviceId: device.id });
        return { device: toDevice(device) };
      });
    },

    denyEnrollment: (request, call) =>
      call.write((tx) => {
        const enrollment = requireWaiting(tx, request.userCode, tx.now);
        const { userCode, name } = enrollment;
        updateEnrollment(tx, { ...enrollment, denied: true });
        tx.record({ action: "deny", subject: { user_code: userCode, name } });
        return { userCode, name, denied: true };
      }),
  } satisfies Partial<Handlers<typeof EnrollmentService>>;
}

function enrolled(db: Reader, device: DeviceRow) {
  const { id, name, scope, ephemeral } = device;
  return { deviceId: id, name, scope, ephemeral, membership: membershipOf(db, device) };
}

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
  const expiresAt = isoTime(tx.now + CODE_TTL_SECONDS * SECOND_MS);
  insertEnrollment(tx, { ...machine, id, userCode, address, expiresAt });
  return { enrollmentId: id, userCode, expiresIn: CODE_TTL_SECONDS, interval: POLL_INTERVAL_SECONDS };
}

function enrollByAuthkey(tx: Transaction, machine: Machine, secret: string, formerId = "") {
  const key = findAuthkeyBySecret(tx, sha256(secret));
  const former = findDevice(tx, formerId) ?? findLostDevice(tx, formerId);
  refuseRemoved(tx, key);
  if (key && former?.revokedAt && former.authkeyId === key.id) {
    throw new Refusal(
      "device_revoked",
      "this device has been revoked, and the authkey that enrolled it does not bring it back; make a new one with 'recall authkey create'",
    );
  }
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
  const { ephemeral, limits, person } = key;
  const terms: Terms = { id, scope: "sync", ephemeral, limits, person, authkeyId: key.id };
  const { device, subject } = addDevice(tx, { ...machine, name }, terms, null);
  tx.record({ action: "enroll", subject }, { actor: { kind: "authkey", id: key.id, tag: key.tag } });
  return device;
}

/** Stores a new device, unless its name reads like a live one's. Returns it with the subject for its leaf. */
function addDevice(tx: Transaction, { name, publicKey, agent }: Machine, terms: Terms, code: string | null) {
  if (findLookAlike(tx, name, terms.person)) {
    throw new Refusal(
      "name_taken",
      "a device whose name reads the same, or did before a rename, already exists; revoke it, or connect under another name",
    );
  }
  const device = { ...terms, name, publicKey, agent, createdAt: tx.at };
  const subject = {
    ...insertDevice(tx, device),
    user_code: code,
    limits: leafLimits(terms.limits),
    person: terms.person,
  };
  return { device, subject };
}

function poll(tx: Transaction, id: string) {
  const enrollment = findEnrollment(tx, id);
  if (!enrollment) return new Refusal("invalid_grant", "there is no such enrollment; ask for a new code");
  if (enrollment.denied || enrollment.deviceId) {
    const device = findDevice(tx, enrollment.deviceId ?? "");
    if (device && !device.revokedAt) {
      return { deviceId: device.id, scope: device.scope, membership: membershipOf(tx, device) };
    }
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

/** Refuses a code that can no longer be decided. A look-up uses it too, so it shows no code that approval would refuse. */
function requireWaiting(db: Reader, typedCode: string, now: number): EnrollmentRow {
  const enrollment = findEnrollmentByCode(db, parseCode(typedCode, 2));
  if (!enrollment) throw notFound("no machine is waiting with that code; check it against its screen");
  if (enrollment.denied || enrollment.deviceId) {
    throw new Refusal("code_decided", `that code was already ${enrollment.denied ? "denied" : "approved"}`);
  }
  if (enrollment.expiresAt <= isoTime(now)) {
    throw new Refusal("code_expired", "that code has expired; run 'recall connect' on the machine again");
  }
  return enrollment;
}
