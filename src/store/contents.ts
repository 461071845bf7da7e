import { Refusal } from "../protocol/refusal.js";
import { sha256 } from "../protocol/sha256.js";
import { readPacked } from "./deltas.js";
import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

/** A text with its hash. */
export interface Content {
  content: string;
  sha256: string;
}

export function hashed(content: string): Content {
  return { content, sha256: sha256(content) };
}

/** Stores a text whole, once for each hash. */
export function putContent(tx: Transaction, { content, sha256 }: Content): void {
  const added = tx.run(
    "INSERT INTO contents (sha256, content) VALUES (?, ?) ON CONFLICT DO NOTHING",
    sha256,
    content,
  );
  if (added === 0) refuseForgotten(tx, sha256);
}

/** Refuses a text that was forgotten. */
export function readContent(db: Reader, sha256: string): string {
  const content =
    db.value<string>("SELECT content FROM contents WHERE sha256 = ?", sha256) ??
    readPacked(db, sha256)?.toString();
  if (content === undefined) throw forgotten();
  return content;
}

export function hasContent(db: Reader, sha256: string): boolean {
  const forms =
    "SELECT 1 FROM contents WHERE sha256 = ? UNION ALL SELECT 1 FROM deltas WHERE sha256 = unhex(?)";
  return db.value(forms, sha256, sha256) !== undefined;
}

export function isForgotten(db: Reader, sha256: string): boolean {
  return db.value("SELECT 1 FROM contents WHERE sha256 = ? AND content IS NULL", sha256) !== undefined;
}

export function refuseForgotten(db: Reader, sha256: string): void {
  if (isForgotten(db, sha256)) throw forgotten();
}

function forgotten(): Refusal {
  return new Refusal(
    "forgotten",
    "the owner erased this text from the server; remove your copy, and write anything that you still need afresh",
  );
}
