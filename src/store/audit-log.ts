import type { Action, AuditEvent } from "../audit/actions/index.js";
import { leafHash, MerkleTree, TILE_LEAVES } from "../audit/tree.js";
import type { Reader, Sql } from "./sql.js";

export interface LeafRow {
  seq: number;
  leaf: Buffer;
  leafHash: Buffer;
}

/** Builds the tree from its saved tiles and the leaves after them. */
export function loadTree(db: Reader): MerkleTree {
  const tree = new MerkleTree();
  for (const { tile, hashes } of db.each<{ tile: number; hashes: Buffer }>(
    "SELECT tile, hashes FROM audit_tiles ORDER BY tile",
  )) {
    if (tile * TILE_LEAVES !== tree.size) break;
    tree.appendTile(hashes);
  }
  catchUp(db, tree);
  if (tree.size !== (db.value<number>("SELECT max(seq) + 1 FROM audit_log") ?? 0)) throw damaged(tree.size);
  return tree;
}

/** Adds the leaves that the table has and the tree lacks. Returns whether there were any. */
export function catchUp(db: Reader, tree: MerkleTree): boolean {
  const before = tree.size;
  if (db.value("SELECT 1 FROM audit_log WHERE seq >= ?", before) === undefined) return false;
  for (const row of db.each<{ seq: number; leafHash: Buffer }>(
    "SELECT seq, leaf_hash FROM audit_log WHERE seq >= ? ORDER BY seq",
    before,
  )) {
    if (row.seq !== tree.size) throw damaged(tree.size);
    tree.append(row.leafHash);
  }
  return tree.size > before;
}

function damaged(seq: number): Error {
  return new Error(`the audit log lacks leaves near ${seq}; restore a backup with 'recall-server restore'`);
}

/** Saves the tiles that the tree has completed since the last call. */
export function saveTiles(db: Sql, tree: MerkleTree): void {
  const saved = db.value<number>("SELECT max(tile) + 1 FROM audit_tiles") ?? 0;
  for (let tile = saved; (tile + 1) * TILE_LEAVES <= tree.size; tile++) {
    db.run("INSERT INTO audit_tiles (tile, hashes) VALUES (?, ?)", tile, tree.tile(tile));
  }
}

/** Returns the leaf's hash. */
export function insertLeaf(db: Sql, seq: number, leaf: Uint8Array): Buffer {
  const hash = leafHash(leaf);
  // With the default, ABORT, SQLite would copy pages to be able to undo this one statement.
  db.run("INSERT OR FAIL INTO audit_log (seq, leaf, leaf_hash) VALUES (?, ?, ?)", seq, leaf, hash);
  return hash;
}

/** The `at` of the last leaf in milliseconds, or 0 in an empty log. */
export function lastLeafTime(db: Reader): number {
  const at = db.value<string>("SELECT CAST(leaf AS TEXT) ->> 'at' FROM audit_log ORDER BY seq DESC LIMIT 1");
  return at === undefined ? 0 : Date.parse(at);
}

/** The leaves from `start` up to `end`, stopping before they pass `maxBytes`, but never before the first. */
export function readLeaves(db: Reader, start: number, end: number, maxBytes: number): string[] {
  const leaves: string[] = [];
  let bytes = 0;
  for (const { leaf } of db.each<{ leaf: Buffer }>(
    "SELECT leaf FROM audit_log WHERE seq >= ? AND seq < ? ORDER BY seq",
    start,
    end,
  )) {
    bytes += leaf.length;
    if (bytes > maxBytes && leaves.length > 0) break;
    leaves.push(leaf.toString());
  }
  return leaves;
}

/** The events of some kinds, from leaf `start` and the time `since` on. */
export function findEvents(
  db: Reader,
  { start, since, actions }: { start: number; since: string; actions: Action[] },
): AuditEvent[] {
  const leaves = db.values<string>(
    `SELECT CAST(leaf AS TEXT) AS text FROM audit_log
     WHERE seq >= ? AND text ->> 'at' >= ? AND text ->> 'action' IN (SELECT value FROM json_each(?)) ORDER BY seq`,
    ...[start, since, actions],
  );
  return leaves.map((text) => JSON.parse(text));
}

/** How many leaves two logs share at their start. A restore forks a log, so neither need extend the other. */
export function sharedLeaves(one: Reader, other: Reader): number {
  let shared = 0;
  for (const { leafHash } of one.each<{ leafHash: Buffer }>("SELECT leaf_hash FROM audit_log ORDER BY seq")) {
    if (!other.value<Buffer>("SELECT leaf_hash FROM audit_log WHERE seq = ?", shared)?.equals(leafHash))
      break;
    shared++;
  }
  return shared;
}

/** How many of the first `size` leaves are dated before `time`. A leaf's time never falls, so they are the first. */
export function leavesBefore(db: Reader, size: number, time: number): number {
  let [low, high] = [0, size];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    const at = db.value<string>("SELECT CAST(leaf AS TEXT) ->> 'at' FROM audit_log WHERE seq = ?", middle);
    if (Date.parse(at ?? "") < time) low = middle + 1;
    else high = middle;
  }
  return low;
}
