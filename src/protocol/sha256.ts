import { hash } from "node:crypto";
import { invalid } from "./refusal.js";

/** The lowercase hex SHA-256 that names a version, or stands in for a secret. Text is hashed as UTF-8. */
export function sha256(data: string | Uint8Array): string {
  return hash("sha256", data, "hex");
}

export const EMPTY_SHA256 = sha256("");

/** Returns a caller's hash in lowercase. */
export function parseSha256(field: string, text: string): string {
  if (!/^[0-9a-f]{64}$/i.test(text)) throw invalid(`${field} must be a SHA-256 as 64 hex digits`);
  return text.toLowerCase();
}
