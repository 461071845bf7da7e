import { HOUR_MS, isoTime } from "../platform/clock.js";
import { newCode } from "../protocol/ids.js";
import { sha256 } from "../protocol/sha256.js";
import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

/** Groups of four letters: about 69 bits. */
export const BOOTSTRAP_CODE_GROUPS = 4;
const BOOTSTRAP_CODE_TTL_MS = HOUR_MS;

/** Makes a new code the only one that registers the first passkey. Only its hash is kept. */
export function replaceBootstrapCode(tx: Transaction): { code: string; expiresAt: string } {
  const code = newCode(BOOTSTRAP_CODE_GROUPS);
  const expiresAt = isoTime(Date.parse(tx.at) + BOOTSTRAP_CODE_TTL_MS);
  tx.run("INSERT OR REPLACE INTO bootstrap_code VALUES (1, ?, ?)", sha256(code), expiresAt);
  return { code, expiresAt };
}

/** When this code ends, or ended. Undefined if it is not the newest code, or was used. */
export function bootstrapCodeExpiry(db: Reader, code: string): string | undefined {
  return db.value("SELECT expires_at FROM bootstrap_code WHERE code_sha256 = ?", sha256(code));
}

export function clearBootstrapCode(tx: Transaction): void {
  tx.run("DELETE FROM bootstrap_code");
}
