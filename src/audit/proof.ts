import { HASH_BYTES, nodeHash } from "./tree.js";

type Size = number | bigint;

const same = (a: Uint8Array, b: Uint8Array) => Buffer.compare(a, b) === 0;

/** Whether the tree at `second` extends the one at `first` (RFC 9162, section 2.1.4.2). */
export function verifyConsistency(claim: {
  first: Size;
  second: Size;
  firstRoot: Uint8Array;
  secondRoot: Uint8Array;
  proof: readonly Uint8Array[];
}): boolean {
  const { firstRoot, secondRoot, proof } = claim;
  const [first, second] = [BigInt(claim.first), BigInt(claim.second)];
  if (first < 1n || first > second) return false;
  if (first === second) return proof.length === 0 && same(firstRoot, secondRoot);

  let [index, last] = [first - 1n, second - 1n];
  while (index % 2n === 1n) [index, last] = [index / 2n, last / 2n];
  const [start, ...path] = index === 0n ? [firstRoot, ...proof] : proof;
  const roots = start && climb(index, last, start, path);
  return roots !== undefined && same(roots.leftOnly, firstRoot) && same(roots.whole, secondRoot);
}

/** Whether the leaf is at `seq` in the tree of that size and root (RFC 9162, section 2.1.3.2). */
export function verifyInclusion(claim: {
  seq: Size;
  size: Size;
  leafHash: Uint8Array;
  root: Uint8Array;
  proof: readonly Uint8Array[];
}): boolean {
  const [seq, size] = [BigInt(claim.seq), BigInt(claim.size)];
  if (seq < 0n || seq >= size) return false;
  const roots = climb(seq, size - 1n, claim.leafHash, claim.proof);
  return roots !== undefined && same(roots.whole, claim.root);
}

/** Hashes a node up to the root: with all its siblings, and with those on its left only. Undefined if the path does not fit. */
function climb(from: bigint, lastAtLevel: bigint, node: Uint8Array, path: readonly Uint8Array[]) {
  if ([node, ...path].some(({ length }) => length !== HASH_BYTES)) return undefined;
  let [index, last, whole, leftOnly] = [from, lastAtLevel, node, node];
  for (const sibling of path) {
    if (last === 0n) return undefined;
    if (index % 2n === 1n || index === last) {
      whole = nodeHash(sibling, whole);
      leftOnly = nodeHash(sibling, leftOnly);
      while (index % 2n === 0n) [index, last] = [index / 2n, last / 2n];
    } else {
      whole = nodeHash(whole, sibling);
    }
    [index, last] = [index / 2n, last / 2n];
  }
  return last === 0n ? { whole, leftOnly } : undefined;
}
