import { sha256 } from "../protocol/sha256.js";
import { unpackText } from "./delta-format.js";
import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

// An old text is kept as a delta from a newer one, its base, which may be a delta in its turn. A text that is written
// again is whole again. Its delta is then ignored, until packing replaces it. A whole text is in `contents`, where it
// needs no other: as TEXT when it arrives, and as a BLOB once packing has compressed it.

/** These bound what reading any text costs: the deltas that are applied, and the bytes that they make together. */
export const MAX_CHAIN_DELTAS = 100;
const MAX_CHAIN_BYTES = 32_000_000;

/** A whole text, with its two packed forms. */
export interface Packed {
  sha256: string;
  sizeBytes: number;
  alone: Uint8Array;
  delta?: { base: string; bytes: Uint8Array };
}

export function readWhole(db: Reader, hash: string): Buffer | undefined {
  const row = db.get<{ type: "text" | "blob"; bytes: Buffer }>(
    "SELECT typeof(content) AS type, CAST(content AS BLOB) AS bytes FROM contents WHERE sha256 = ?",
    hash,
  );
  return row?.type === "blob" ? unpackText(row.bytes) : row?.bytes;
}

/**
 * Rebuilds a packed text, and throws unless the result has its hash. A text that is not packed gives undefined.
 * `known` holds texts that the caller has read already, at which the walk along the chain can stop. `passed` is
 * given each text of the chain.
 */
export function readPacked(
  db: Reader,
  hash: string,
  known?: Map<string, Buffer>,
  passed?: Map<string, Buffer>,
): Buffer | undefined {
  const chain: { sha256: string; bytes: Buffer }[] = [];
  let text: Buffer | undefined;
  for (let next = hash; next !== "" && !text && chain.length <= MAX_CHAIN_DELTAS; ) {
    const row = db.get<{ base: string; bytes: Buffer }>(
      "SELECT lower(hex(base)) AS base, bytes FROM deltas WHERE sha256 = unhex(?)",
      next,
    );
    if (!row) break;
    chain.push({ sha256: next, bytes: row.bytes });
    next = row.base;
    text = known?.get(next) ?? readWhole(db, next);
  }
  if (chain.length === 0) return undefined;

  for (const delta of chain.reverse()) {
    text = unpackText(delta.bytes, text);
    passed?.set(delta.sha256, text);
  }
  if (text && sha256(text) === hash) return text;
  throw new Error(`the stored text ${hash} is damaged; run 'recall-server check'`);
}

/** Puts a packed form in the place of a whole text: its delta, if that is smaller and its chain has room. */
export function putPacked(tx: Transaction, { sha256: hash, sizeBytes, alone, delta }: Packed): void {
  const chain = chainOn(tx, hash);
  const longer = chain + Math.max(sizeBytes, MAX_CHAIN_BYTES / MAX_CHAIN_DELTAS);
  const chosen = delta && longer <= MAX_CHAIN_BYTES && delta.bytes.length < alone.length ? delta : undefined;
  tx.run(
    "INSERT OR REPLACE INTO deltas (sha256, base, chain, bytes) VALUES (unhex(?), unhex(?), ?, ?)",
    ...[hash, chosen?.base, chain, chosen?.bytes ?? alone],
  );
  tx.run("DELETE FROM contents WHERE sha256 = ?", hash);
  if (chosen) tx.run("UPDATE contents SET chain = max(chain, ?) WHERE sha256 = ?", longer, chosen.base);
}

/** What the costliest chain that rests on a text takes to apply. It may date from before the text was last whole. */
function chainOn(db: Reader, hash: string): number {
  const chains = db.values<number>(
    "SELECT chain FROM contents WHERE sha256 = ? UNION ALL SELECT chain FROM deltas WHERE sha256 = unhex(?)",
    ...[hash, hash],
  );
  return Math.max(0, ...chains);
}

/** Drops texts in both forms. Any other text that was made from one of them becomes whole first. */
export function dropTexts(tx: Transaction, hashes: string[]): void {
  const dropped = "(SELECT unhex(value) FROM json_each(?))";
  const orphans = tx.values<string>(
    `SELECT lower(hex(sha256)) FROM deltas WHERE base IN ${dropped} AND sha256 NOT IN ${dropped}`,
    ...[hashes, hashes],
  );
  for (const hash of orphans) {
    tx.run(
      `INSERT INTO contents (sha256, content, chain) VALUES (?, ?, ?)
       ON CONFLICT DO UPDATE SET chain = excluded.chain`,
      ...[hash, readPacked(tx, hash)?.toString(), chainOn(tx, hash)],
    );
  }
  tx.run(`DELETE FROM deltas WHERE sha256 IN ${dropped}`, [...hashes, ...orphans]);
  tx.run("DELETE FROM contents WHERE sha256 IN (SELECT value FROM json_each(?))", hashes);
}
