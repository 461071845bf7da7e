import type { Scope } from "../audit/leaf.js";
import { readAlike, skeletons } from "../protocol/skeletons.js";
import { fingerprint } from "../signing/keys.js";
import { type CredentialRow, markRevoked } from "./credentials.js";
import { readSetting, writeSetting } from "./settings.js";
import { insertRow, type Reader } from "./sql.js";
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

/** The unrevoked device of the same person whose name, or one that it had, could be taken for `name`. */
export function findLookAlike(
  db: Reader,
  name: string,
  person?: string,
  exceptId = "",
): DeviceRow | undefined {
  const named = db.get<DeviceRow>(
    "SELECT * FROM devices WHERE revoked_at IS NULL AND person IS ? AND id != ? AND (skeleton_lower = ? OR skeleton_upper = ?)",
    person,
    exceptId,
    ...skeletons(name),
  );
  return (
    named ??
    formerNames(db)
      .filter((former) => former.id !== exceptId && readAlike(former.name, name))
      .map(({ id }) => findDevice(db, id))
      .find((device) => device?.person === person)
  );
}

/**
 * The names that live devices had before a rename. A machine keeps its notes under `machine:NAME` of the name that it
 * connected with, so another that took that name would get them.
 */
function formerNames(db: Reader): { id: string; name: string }[] {
  return db.all(
    `SELECT devices.id, value ->> 'name' AS name FROM json_each(?) JOIN devices ON devices.id = value ->> 'id'
     WHERE revoked_at IS NULL`,
    readSetting(db, "former_names") ?? "[]",
  );
}

/** Renames a device with its leaf. The name that it has already changes and appends nothing. */
export function renameDevice(tx: Transaction, device: DeviceRow, name: string): DeviceRow {
  const { id, name: former } = device;
  if (name === former) return device;
  const others = formerNames(tx).filter((other) => other.id !== id || other.name !== former);
  writeSetting(tx, "former_names", JSON.stringify([...others, { id, name: former }]));
  tx.run(
    "UPDATE devices SET name = ?, skeleton_lower = ?, skeleton_upper = ? WHERE id = ?",
    name,
    ...skeletons(name),
    id,
  );
  // So that an undo by the new name finds all that the device has done.
  tx.run("UPDATE authors SET credential_name = ? WHERE credential_id = ?", name, id);
  tx.record({ action: "device_rename", subject: { device_id: id, name, former_name: former } });
  return { ...device, name };
}

/** Returns what the device's first leaf says of it. The key lets its signatures be checked after the row is gone. */
export function insertDevice(tx: Transaction, device: DeviceRow) {
  const { id, name, scope, publicKey, ephemeral, authkeyId = null } = device;
  const [skeletonLower, skeletonUpper] = skeletons(name);
  insertRow(tx, "devices", { ...device, skeletonLower, skeletonUpper });
  const key = { public_key: publicKey, fingerprint: fingerprint(publicKey) };
  return { device_id: id, name, scope, ...key, ephemeral, authkey_id: authkeyId };
}

/** Revokes a device with its leaf, and returns it, if it exists. A repeat changes and appends nothing. */
export function revokeDevice(tx: Transaction, id: string): DeviceRow | undefined {
  const device = findDevice(tx, id);
  if (!device || !markRevoked(tx, "devices", id)) return device;
  tx.record({ action: "revoke", subject: { device_id: id, name: device.name } });
  return { ...device, revokedAt: tx.at };
}

/** Writes no leaf: the log records changes, not when a device was last seen. */
export function touchDevice(tx: Transaction, id: string, seenAt: string): void {
  tx.run("UPDATE devices SET last_seen = ? WHERE id = ?", seenAt, id);
}

/** Times that a sweep leaves alone, from `from` up to but not including `to`. */
interface Spared {
  from: string;
  to: string;
}

const NOT_SPARED: Spared = { from: "", to: "" };

/**
 * Removes the ephemeral devices that have been idle since `idleBefore`, each with its leaf. A revoked one stays
 * while its authkey works: told `unknown device`, it would enroll again. A removed member's stays for good, so
 * that its machine learns of the removal however late it asks.
 */
export function sweepDevices(tx: Transaction, idleBefore: string, spared = NOT_SPARED): void {
  const swept = tx.all<{ id: string; name: string }>(
    `DELETE FROM devices WHERE ephemeral AND coalesce(last_seen, created_at) < ?
       AND NOT (coalesce(last_seen, created_at) >= ? AND coalesce(last_seen, created_at) < ?)
       AND (revoked_at IS NULL OR NOT EXISTS (
         SELECT 1 FROM authkeys WHERE id = authkey_id AND authkeys.revoked_at IS NULL AND expires_at > ?))
       AND NOT EXISTS (SELECT 1 FROM people WHERE people.name = person AND removed_at IS NOT NULL)
     RETURNING id, name`,
    ...[idleBefore, spared.from, spared.to, tx.at],
  );
  for (const { id, name } of swept) {
    tx.run("DELETE FROM nonces WHERE device_id = ?", id);
    tx.record({ action: "sweep", subject: { device_id: id, name } });
  }
}

export interface EnrollmentRow {
  /** The secret that the machine polls with. */
  id: string;
  userCode: string;
  name: string;
  publicKey: string;
  agent: string;
  address: string;
  expiresAt: string;
  lastPollAt?: string;
  /** Set by approval. */
  deviceId?: string;
  denied?: boolean;
}

const WAITING = "FROM enrollments WHERE device_id IS NULL AND NOT denied AND expires_at > ?";

export function findEnrollment(db: Reader, id: string): EnrollmentRow | undefined {
  return db.get("SELECT * FROM enrollments WHERE id = ?", id);
}

export function findEnrollmentByCode(db: Reader, userCode: string): EnrollmentRow | undefined {
  return db.get("SELECT * FROM enrollments WHERE user_code = ?", userCode);
}

/** Newest first. */
export function waitingEnrollments(db: Reader, now: string): EnrollmentRow[] {
  return db.all(`SELECT * ${WAITING} ORDER BY rowid DESC`, now);
}

export function countWaiting(db: Reader, now: string, address: string) {
  return {
    total: db.value<number>(`SELECT count(*) ${WAITING}`, now) ?? 0,
    fromAddress: db.value<number>(`SELECT count(*) ${WAITING} AND address = ?`, now, address) ?? 0,
  };
}

export const insertEnrollment = (tx: Transaction, row: EnrollmentRow) => insertRow(tx, "enrollments", row);

/** Saves a poll or a decision. */
export function updateEnrollment(tx: Transaction, row: EnrollmentRow): void {
  tx.run(
    "UPDATE enrollments SET last_poll_at = ?, device_id = ?, denied = ? WHERE id = ?",
    ...[row.lastPollAt, row.deviceId, row.denied ?? false, row.id],
  );
}

export function sweepEnrollments(tx: Transaction, expiredBefore: string): number {
  return tx.run("DELETE FROM enrollments WHERE expires_at < ?", expiredBefore);
}

export const clearEnrollments = (tx: Transaction) => tx.run("DELETE FROM enrollments");

export const listNonces = (db: Reader) =>
  db.all<{ deviceId: string; nonce: string; expiresAt?: string }>("SELECT * FROM nonces");

export function isNonceSpent(db: Reader, deviceId: string, nonce: string): boolean {
  return db.value("SELECT 1 FROM nonces WHERE device_id = ? AND nonce = ?", deviceId, nonce) !== undefined;
}

/** Without `expiresAt`, the nonce stays spent for as long as its device exists. */
export function spendNonce(tx: Transaction, deviceId: string, nonce: string, expiresAt?: string): void {
  tx.run(
    `INSERT INTO nonces (device_id, nonce, expires_at) VALUES (?, ?, ?)
     ON CONFLICT DO UPDATE SET expires_at = NULL WHERE excluded.expires_at IS NULL`,
    ...[deviceId, nonce, expiresAt],
  );
}

export function sweepNonces(tx: Transaction, now: string, spared = NOT_SPARED): number {
  return tx.run(
    "DELETE FROM nonces WHERE expires_at < ? AND NOT (expires_at >= ? AND expires_at < ?)",
    ...[now, spared.from, spared.to],
  );
}
