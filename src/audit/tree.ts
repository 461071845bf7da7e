import { hash } from "node:crypto";

export const HASH_BYTES = 32;

/** The root of a log with no leaves. */
const EMPTY_ROOT = hash("sha256", "", "buffer");

const LEAF_PREFIX = Buffer.of(0);
const NODE_PREFIX = Buffer.of(1);

export function leafHash(leaf: string | Uint8Array): Buffer {
  const bytes = typeof leaf === "string" ? Buffer.from(leaf) : leaf;
  return hash("sha256", Buffer.concat([LEAF_PREFIX, bytes]), "buffer");
}

export function nodeHash(left: Uint8Array, right: Uint8Array): Buffer {
  return hash("sha256", Buffer.concat([NODE_PREFIX, left, right]), "buffer");
}

export const TILE_LEAVES = 1024;
/** A tile is a binary heap: its root in slot 1, the children of slot n in 2n and 2n + 1, and slot 0 unused. */
const TILE_BYTES = 2 * TILE_LEAVES * HASH_BYTES;

/**
 * An RFC 9162 tree that keeps the hash of every complete subtree, at 64 bytes a leaf. Any root or proof, of any
 * past size, then takes O(log n) hashes.
 */
export class MerkleTree {
  #size = 0;
  readonly #tiles: Buffer[] = [];
  /** The tree whose leaves are the roots of the full tiles. */
  #above: MerkleTree | undefined;

  get size(): number {
    return this.#size;
  }

  append(leafHash: Uint8Array): void {
    const offset = this.#size++ % TILE_LEAVES;
    if (offset === 0) this.#tiles.push(Buffer.alloc(TILE_BYTES));
    const tile = this.#tile(this.#tiles.length - 1);
    let slot = TILE_LEAVES + offset;
    tile.set(leafHash, slot * HASH_BYTES);
    for (; slot > 1 && slot % 2 === 1; slot = (slot - 1) / 2) {
      tile.set(nodeHash(hashIn(tile, slot - 1), hashIn(tile, slot)), ((slot - 1) / 2) * HASH_BYTES);
    }
    if (slot === 1) this.#raise(tile);
  }

  /** Every hash within one run of `TILE_LEAVES` leaves, which must be full. */
  tile(index: number): Buffer {
    requireRange(0, (index + 1) * TILE_LEAVES, this.#size);
    return this.#tile(index);
  }

  /** Appends what `tile` returned, without hashing its leaves again. The tree keeps these very bytes. */
  appendTile(bytes: Uint8Array): void {
    if (this.#size % TILE_LEAVES !== 0 || bytes.length !== TILE_BYTES)
      throw new RangeError("not a whole tile");
    const tile = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    this.#tiles.push(tile);
    this.#size += TILE_LEAVES;
    this.#raise(tile);
  }

  root(size = this.#size): Buffer {
    requireRange(0, size, this.#size);
    return size === 0 ? EMPTY_ROOT : this.#hashOf(0, size);
  }

  leafHashAt(seq: number): Buffer {
    requireRange(0, seq, this.#size - 1);
    return this.#hashOf(seq, 1);
  }

  /** RFC 9162, section 2.1.4.1. */
  consistencyProof(first: number, second: number): Buffer[] {
    requireRange(1, first, second);
    const { proof, start, count } = this.#descend(
      second,
      first - 1,
      (start, count) => start + count === first,
    );
    // A verifier already has the first root when that is this very subtree.
    return start === 0 ? proof : [this.#hashOf(start, count), ...proof];
  }

  /** RFC 9162, section 2.1.3.1. */
  inclusionProof(seq: number, size: number): Buffer[] {
    requireRange(0, seq, size - 1);
    return this.#descend(size, seq, (_, count) => count === 1).proof;
  }

  /** Walks from the root towards a leaf, and returns the siblings that it passed, deepest first. */
  #descend(size: number, seq: number, arrived: (start: number, count: number) => boolean) {
    requireRange(1, size, this.#size);
    const proof: Buffer[] = [];
    let [start, count] = [0, size];
    while (!arrived(start, count)) {
      const left = leftCount(count);
      const goLeft = seq < start + left;
      proof.unshift(goLeft ? this.#hashOf(start + left, count - left) : this.#hashOf(start, left));
      [start, count] = goLeft ? [start, left] : [start + left, count - left];
    }
    return { proof, start, count };
  }

  #hashOf(start: number, count: number): Buffer {
    const left = leftCount(count);
    if (count > 1 && count !== 2 * left) {
      return nodeHash(this.#hashOf(start, left), this.#hashOf(start + left, count - left));
    }
    if (this.#above && count > TILE_LEAVES)
      return this.#above.#hashOf(start / TILE_LEAVES, count / TILE_LEAVES);
    return hashIn(this.#tile(Math.floor(start / TILE_LEAVES)), (TILE_LEAVES + (start % TILE_LEAVES)) / count);
  }

  #raise(fullTile: Buffer): void {
    this.#above ??= new MerkleTree();
    this.#above.append(hashIn(fullTile, 1));
  }

  #tile(index: number): Buffer {
    const tile = this.#tiles[index];
    if (!tile) throw new RangeError(`there is no tile ${index}`);
    return tile;
  }
}

function hashIn(tile: Buffer, slot: number): Buffer {
  return tile.subarray(slot * HASH_BYTES, (slot + 1) * HASH_BYTES);
}

/** The largest power of two below `count`. */
function leftCount(count: number): number {
  let power = 1;
  while (power * 2 < count) power *= 2;
  return power;
}

function requireRange(min: number, value: number, max: number): void {
  if (!Number.isInteger(value) || value < min || value > max)
    throw new RangeError(`${value} is not in ${min} to ${max}`);
}

/** The right edge of an RFC 9162 tree: enough to append and to take the root, in O(log n) memory. */
export class Frontier {
  #size = 0;
  /** The roots of the complete subtrees, largest first. */
  readonly #edge: Buffer[] = [];

  get size(): number {
    return this.#size;
  }

  append(leafHash: Buffer): void {
    this.#edge.push(leafHash);
    for (let count = ++this.#size; count % 2 === 0; count /= 2) this.#edge.push(fold(this.#edge.splice(-2)));
  }

  root(): Buffer {
    return this.#size === 0 ? EMPTY_ROOT : fold(this.#edge);
  }
}

const fold = (hashes: Buffer[]) => hashes.reduceRight((right, left) => nodeHash(left, right));
