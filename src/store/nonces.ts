import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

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

export function sweepNonces(tx: Transaction, now: string): number {
  return tx.run("DELETE FROM nonces WHERE expires_at < ?", now);
}
