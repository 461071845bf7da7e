import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

/** What became of one change. */
export interface PushAnswer {
  deleted: boolean;
  merged: boolean;
  updatedAt: string;
  mergeJob?: string;
  sha256: string;
  declined: boolean;
  clash: boolean;
}

/** A push that carried an id. It is kept for good, since its sender may be away for a year before it asks again. */
export interface PushRow {
  /** Tells a repeat from a different change under the same id. */
  fingerprint: string;
  answer: PushAnswer;
}

export function findPush(db: Reader, projectKey: string, pushId: string): PushRow | undefined {
  return db.get(
    "SELECT fingerprint, answer FROM pushes WHERE project_key = ? AND push_id = ?",
    projectKey,
    pushId,
  );
}

export function insertPush(tx: Transaction, projectKey: string, pushId: string, push: PushRow): void {
  tx.run(
    "INSERT INTO pushes (project_key, push_id, fingerprint, answer) VALUES (?, ?, ?, ?)",
    ...[projectKey, pushId, push.fingerprint, push.answer],
  );
}
