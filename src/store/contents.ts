import { Refusal } from "../protocol/refusal.js";
import { sha256 } from "../protocol/sha256.js";
import { unpackText } from "./delta-format.js";
import { readPacked } from "./deltas.js";
import { wasErased } from "./forgets.js";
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
  tx.run("INSERT INTO contents (sha256, content) VALUES (?, ?) ON CONFLICT DO NOTHING", sha256, content);
}

/**
 * Reads a text, whole or packed. Only a forget takes away one that is still needed, so a missing one is refused.
 * `passed` is given the texts that had to be unpacked on the way.
 */
export function readContent(db: Reader, sha256: string, passed?: Map<string, Buffer>): string {
  const stored = db.value<string | Buffer>("SELECT content FROM contents WHERE sha256 = ?", sha256);
  if (typeof stored === "string") return stored;
  const content = (stored ? unpackText(stored) : readPacked(db, sha256, undefined, passed))?.toString();
  if (content === undefined) throw forgotten();
  return content;
}

/** The bytes of some texts together, without reading them. One that only a job has is no version, but is stored whole. */
export function sizeOfTexts(db: Reader, hashes: (string | undefined)[]): number {
  const size = `SELECT coalesce(
    (SELECT size_bytes FROM versions INDEXED BY versions_by_text WHERE substr(sha256, 1, 8) = substr(?, 1, 8) AND sha256 = ?),
    (SELECT octet_length(content) FROM contents WHERE sha256 = ?))`;
  return hashes.reduce((sum, hash) => sum + (db.value<number>(size, hash, hash, hash) ?? 0), 0);
}

/** A forgotten version stays so, even if its text has been written again. */
export function readVersion(db: Reader, version: { sha256: string; forgotten?: boolean }): string {
  if (version.forgotten) throw forgotten();
  return readContent(db, version.sha256);
}

export function hasContent(db: Reader, sha256: string): boolean {
  const forms =
    "SELECT 1 FROM contents WHERE sha256 = ? UNION ALL SELECT 1 FROM deltas WHERE sha256 = unhex(?)";
  return db.value(forms, sha256, sha256) !== undefined;
}

/** Whether the text was erased, and no note has had it since. */
export function isForgotten(db: Reader, sha256: string): boolean {
  return wasErased(db, sha256) && !hasContent(db, sha256);
}

export function forgotten(): Refusal {
  return new Refusal("forgotten", "the owner erased this text from the server; choose another version");
}
