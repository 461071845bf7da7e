import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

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

export function countWaiting(
  db: Reader,
  now: string,
  address: string,
): { total: number; fromAddress: number } {
  return {
    total: db.value(`SELECT count(*) ${WAITING}`, now) ?? 0,
    fromAddress: db.value(`SELECT count(*) ${WAITING} AND address = ?`, now, address) ?? 0,
  };
}

export function insertEnrollment(tx: Transaction, row: EnrollmentRow): void {
  tx.run(
    "INSERT INTO enrollments (id, user_code, name, public_key, agent, address, expires_at) VALUES (?, ?, ?, ?, ?, ?, ?)",
    ...[row.id, row.userCode, row.name, row.publicKey, row.agent, row.address, row.expiresAt],
  );
}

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
