import type { Scope } from "../audit/leaf.js";
import { skeletons } from "../protocol/skeletons.js";
import { type CredentialRow, markRevoked } from "./credentials.js";
import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

export interface DeviceRow extends CredentialRow {
  name: string;
  publicKey: string;
  scope: Scope;
  agent: string;
  ephemeral: boolean;
  authkeyId?: string;
  lastSeen?: string;
}

/** One device, revoked or not. */
export function findDevice(db: Reader, id: string): DeviceRow | undefined {
  return db.get("SELECT * FROM devices WHERE id = ?", id);
}

/** The unrevoked device whose name a person could take for `name`. */
export function findLookAlike(db: Reader, name: string): DeviceRow | undefined {
  return db.get(
    "SELECT * FROM devices WHERE revoked_at IS NULL AND (skeleton_lower = ? OR skeleton_upper = ?)",
    ...skeletons(name),
  );
}

/** The newest unrevoked worker. While there is one, clashes are queued. */
export function enrolledWorker(db: Reader): DeviceRow | undefined {
  return db.get(
    "SELECT * FROM devices WHERE scope = 'worker' AND revoked_at IS NULL ORDER BY created_at DESC",
  );
}

/** The ids of an authkey's unrevoked devices, oldest first. */
export function liveDevicesOf(db: Reader, authkeyId: string): string[] {
  return db
    .all<{ id: string }>(
      "SELECT id FROM devices WHERE authkey_id = ? AND revoked_at IS NULL ORDER BY rowid",
      authkeyId,
    )
    .map(({ id }) => id);
}

export function insertDevice(tx: Transaction, device: DeviceRow): void {
  tx.run(
    `INSERT INTO devices (id, name, skeleton_lower, skeleton_upper, public_key, scope, limits, agent, ephemeral,
       authkey_id, created_at, last_seen, revoked_at)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
    ...[device.id, device.name, ...skeletons(device.name), device.publicKey, device.scope, device.limits],
    ...[
      device.agent,
      device.ephemeral,
      device.authkeyId,
      device.createdAt,
      device.lastSeen,
      device.revokedAt,
    ],
  );
}

/** Revokes a device with its leaf. A repeat changes and appends nothing. */
export function revokeDevice(tx: Transaction, device: DeviceRow): DeviceRow {
  if (!markRevoked(tx, "devices", device.id)) return device;
  tx.record({ action: "revoke", subject: { device_id: device.id, name: device.name } });
  return { ...device, revokedAt: tx.at };
}

/** Being seen is not a change that the log records. */
export function touchDevice(tx: Transaction, id: string, seenAt: string): void {
  tx.run("UPDATE devices SET last_seen = ? WHERE id = ?", seenAt, id);
}

/**
 * Removes the ephemeral devices that have been idle since `idleBefore`, each with its leaf. A revoked one stays
 * while its authkey works: told `unknown device`, it would enroll again.
 */
export function sweepDevices(tx: Transaction, idleBefore: string): number {
  const swept = tx.all<{ id: string; name: string }>(
    `DELETE FROM devices WHERE ephemeral AND coalesce(last_seen, created_at) < ?
       AND (revoked_at IS NULL OR NOT EXISTS (
         SELECT 1 FROM authkeys WHERE id = authkey_id AND authkeys.revoked_at IS NULL AND expires_at > ?))
     RETURNING id, name`,
    idleBefore,
    tx.at,
  );
  for (const { id, name } of swept) {
    tx.run("DELETE FROM nonces WHERE device_id = ?", id);
    tx.record({ action: "sweep", subject: { device_id: id, name } });
  }
  return swept.length;
}
