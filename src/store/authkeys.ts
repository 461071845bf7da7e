import { type CredentialRow, markRevoked } from "./credentials.js";
import { liveDevicesOf } from "./devices.js";
import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

export interface AuthkeyRow extends CredentialRow {
  secretSha256: string;
  tag: string;
  ephemeral: boolean;
  maxDevices: number;
  expiresAt: string;
}

export function findAuthkey(db: Reader, id: string): AuthkeyRow | undefined {
  return db.get("SELECT * FROM authkeys WHERE id = ?", id);
}

/** In any state. */
export function findAuthkeyBySecret(db: Reader, secretSha256: string): AuthkeyRow | undefined {
  return db.get("SELECT * FROM authkeys WHERE secret_sha256 = ?", secretSha256);
}

export function insertAuthkey(tx: Transaction, key: AuthkeyRow): void {
  tx.run(
    `INSERT INTO authkeys (id, secret_sha256, tag, ephemeral, max_devices, limits, created_at, expires_at, revoked_at)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
    ...[key.id, key.secretSha256, key.tag, key.ephemeral, key.maxDevices, key.limits],
    ...[key.createdAt, key.expiresAt, key.revokedAt],
  );
}

/** Revokes a key and, if asked, its devices, in one leaf, or in none if nothing changed. Returns the devices' ids. */
export function revokeAuthkey(tx: Transaction, id: string, withDevices: boolean): string[] {
  const devices = withDevices ? liveDevicesOf(tx, id) : [];
  for (const device of devices) markRevoked(tx, "devices", device);
  if (markRevoked(tx, "authkeys", id) || devices.length > 0) {
    tx.record({
      action: "authkey_revoke",
      subject: { authkey_id: id, revoke_devices: withDevices, revoked_devices: devices },
    });
  }
  return devices;
}
