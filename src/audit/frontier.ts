import { EMPTY_ROOT, nodeHash } from "./hash.js";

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
