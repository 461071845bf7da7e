import type { EnrollmentService } from "../../../../gen/recall/v1/enrollment_service_pb.js";
import type { Subjects } from "../../../audit/actions/index.js";
import { Refusal } from "../../../protocol/refusal.js";
import { fingerprint } from "../../../signing/keys.js";
import { findAuthkey, leafLimits } from "../../../store/credentials.js";
import {
  type DeviceRow,
  findDevice,
  findLookAlike,
  insertDevice,
  revokeDevice,
} from "../../../store/devices.js";
import type { Transaction } from "../../../store/transaction.js";
import type { Context } from "../../context.js";
import type { Call, Handlers } from "../../operation.js";
import { credentialPage } from "./fields.js";

export function deviceHandlers(context: Context) {
  const { db } = context.store;

  async function revoke(call: Call, id: string) {
    const device = await call.write((tx) => {
      const device = findDevice(tx, id);
      if (!device)
        throw new Refusal("not_found", "there is no such device; 'recall devices list' shows their ids");
      return revokeDevice(tx, device);
    });
    if (device.scope === "worker") await context.merges.drain();
    return { device: toDevice(device) };
  }

  return {
    getOwnDevice(_, call) {
      const { id, name, scope, ephemeral, limits, authkeyId } = ownDevice(call);
      return {
        deviceId: id,
        name,
        scope,
        ephemeral,
        limits,
        authkeyExpiresAt: authkeyId && findAuthkey(db, authkeyId)?.expiresAt,
      };
    },

    listDevices(request, call) {
      const { items, nextPageToken } = credentialPage<DeviceRow>(db, "devices", request, call);
      return { devices: items.map(toDevice), nextPageToken };
    },

    revokeDevice: ({ deviceId }, call) => revoke(call, deviceId),

    revokeOwnDevice: (_, call) => revoke(call, ownDevice(call).id),
  } satisfies Partial<Handlers<typeof EnrollmentService>>;
}

function ownDevice({ caller }: Call): DeviceRow {
  if (!caller.device)
    throw new Refusal("not_found", "this credential is not a device; 'recall connect' enrolls one");
  return caller.device;
}

export function toDevice(device: DeviceRow) {
  return { ...device, fingerprint: fingerprint(device.publicKey) };
}

/**
 * Stores a new device, unless its name reads like a live one's. Returns its leaf's subject, whose public key lets
 * its signatures be checked after the row is gone.
 */
export function addDevice(tx: Transaction, device: DeviceRow, userCode: string | null): Subjects["approve"] {
  if (findLookAlike(tx, device.name)) {
    throw new Refusal(
      "name_taken",
      "a device whose name reads the same already exists; revoke it, or connect under another name",
    );
  }
  insertDevice(tx, device);
  return {
    device_id: device.id,
    name: device.name,
    scope: device.scope,
    public_key: device.publicKey,
    fingerprint: fingerprint(device.publicKey),
    ephemeral: device.ephemeral,
    authkey_id: device.authkeyId ?? null,
    user_code: userCode,
    limits: leafLimits(device.limits),
  };
}
