import type { AuditEvent } from "../audit/actions/index.js";
import {
  type CredentialTable,
  findAuthkey,
  findToken,
  liveDevicesOf,
  replaceLimits,
  revokeAuthkey,
  revokeToken,
} from "../store/credentials.js";
import { findDevice, revokeDevice, spendNonce } from "../store/devices.js";
import {
  clearBootstrapCode,
  endAllSessions,
  findPasskey,
  listPasskeys,
  removePasskey,
} from "../store/passkeys.js";
import { readSetting } from "../store/settings.js";
import type { Reader } from "../store/sql.js";
import type { Transaction } from "../store/transaction.js";
import { eraseTexts } from "./forget.js";

/** What a replaced database took away after the snapshot that replaces it. */
export interface Withdrawals {
  events: AuditEvent[];
  nonces: { deviceId: string; nonce: string; expiresAt?: string }[];
}

export interface LiveCredential {
  kind: "device" | "authkey" | "token" | "passkey";
  id: string;
  name: string;
}

const WITHDRAWING: AuditEvent["action"][] = [
  "revoke",
  "authkey_revoke",
  "token_revoke",
  "limits_set",
  "passkey_remove",
  "passkey_reset",
  "forget",
];

/** Throws if `replaced` is damaged, or belongs to another server and so says nothing about this one. */
export function readWithdrawals(replaced: Reader, snapshot: Reader, since: string): Withdrawals {
  if (readSetting(replaced, "checkpoint_key") !== readSetting(snapshot, "checkpoint_key")) {
    throw new Error("it belongs to another server");
  }
  const leaves = replaced.all<{ text: string }>(
    `SELECT CAST(leaf AS TEXT) AS text FROM audit_log
     WHERE seq >= ? AND text ->> 'at' >= ? AND text ->> 'action' IN (SELECT value FROM json_each(?)) ORDER BY seq`,
    sharedLeaves(replaced, snapshot),
    since,
    WITHDRAWING,
  );
  return { events: leaves.map(({ text }) => JSON.parse(text)), nonces: replaced.all("SELECT * FROM nonces") };
}

/** The length of the start that two logs have in common. After an earlier restore, each may go its own way. */
function sharedLeaves(one: Reader, other: Reader): number {
  let shared = 0;
  for (const { leafHash } of one.each<{ leafHash: Buffer }>("SELECT leaf_hash FROM audit_log ORDER BY seq")) {
    if (!other.value<Buffer>("SELECT leaf_hash FROM audit_log WHERE seq = ?", shared)?.equals(leafHash))
      break;
    shared++;
  }
  return shared;
}

/** Ends whatever was a way in for a short time only, and may have been used up or turned down since. */
export function endTemporaryAccess(tx: Transaction, source: string): void {
  tx.record({ action: "database_restore", subject: { source } });
  endAllSessions(tx);
  clearBootstrapCode(tx);
  tx.run("DELETE FROM enrollments");
}

/** Takes the same away again, with leaves. What the snapshot never had is passed over. */
export function withdrawAgain(tx: Transaction, { events, nonces }: Withdrawals): void {
  for (const event of events) withdraw(tx, event);
  // Or a request that the replaced database had served could be played again.
  for (const { deviceId, nonce, expiresAt } of nonces) {
    if (findDevice(tx, deviceId)) spendNonce(tx, deviceId, nonce, expiresAt);
  }
}

function withdraw(tx: Transaction, { action, subject }: AuditEvent): void {
  if (action === "revoke") {
    const device = findDevice(tx, subject.device_id);
    if (device) revokeDevice(tx, device);
  } else if (action === "authkey_revoke") {
    if (findAuthkey(tx, subject.authkey_id)) revokeAuthkey(tx, subject.authkey_id, subject.revoke_devices);
  } else if (action === "token_revoke") {
    const token = findToken(tx, subject.token_id);
    if (token) revokeToken(tx, token);
  } else if (action === "limits_set") {
    const { projects, read_only: readOnly } = subject.limits;
    const limits = projects.length > 0 || readOnly ? { projects, readOnly } : undefined;
    const tables: CredentialTable[] = ["devices", "authkeys", "tokens"];
    const devices = liveDevicesOf(tx, subject.id);
    const changed = [subject.id, ...devices].filter((id) =>
      tables.some((table) => replaceLimits(tx, table, id, limits)),
    );
    if (changed.length > 0) tx.record({ action, subject: { ...subject, devices } });
  } else if (action === "passkey_remove") {
    const passkey = findPasskey(tx, subject.credential_id);
    if (passkey) removePasskey(tx, passkey);
  } else if (action === "passkey_reset") {
    for (const passkey of listPasskeys(tx)) removePasskey(tx, passkey);
  } else if (action === "forget") {
    eraseTexts(tx, subject.erased);
  }
}

export function liveCredentials(db: Reader, now: string): LiveCredential[] {
  return db.all(
    `SELECT 'device' AS kind, id, name FROM devices WHERE revoked_at IS NULL
     UNION ALL SELECT 'authkey', id, tag FROM authkeys WHERE revoked_at IS NULL AND expires_at > ?
     UNION ALL SELECT 'token', id, name FROM tokens WHERE revoked_at IS NULL AND expires_at > ?
     UNION ALL SELECT 'passkey', id, name FROM passkeys`,
    now,
    now,
  );
}
