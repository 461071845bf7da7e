import { hash } from "node:crypto";

export const HASH_BYTES = 32;

/** The root of a log with no leaves. */
export const EMPTY_ROOT = hash("sha256", "", "buffer");

const LEAF_PREFIX = Buffer.of(0);
const NODE_PREFIX = Buffer.of(1);

export function leafHash(leaf: string | Uint8Array): Buffer {
  const bytes = typeof leaf === "string" ? Buffer.from(leaf) : leaf;
  return hash("sha256", Buffer.concat([LEAF_PREFIX, bytes]), "buffer");
}

export function nodeHash(left: Uint8Array, right: Uint8Array): Buffer {
  return hash("sha256", Buffer.concat([NODE_PREFIX, left, right]), "buffer");
}
