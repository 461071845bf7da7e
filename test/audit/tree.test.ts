import { createHash } from "node:crypto";
import test from "ava";
import { verifyConsistency, verifyInclusion } from "../../src/audit/proof.js";
import { Frontier, leafHash, MerkleTree, TILE_LEAVES } from "../../src/audit/tree.js";

const MAX = 130;
const sha = (...parts) => createHash("sha256").update(Buffer.concat(parts)).digest();

/** RFC 9162's definitions, word for word, over the leaves from `start` up to `end`. */
const naive = {
  known: new Map(),
  split: (start, end) => start + 2 ** Math.ceil(Math.log2(end - start) - 1),
  root(start, end) {
    if (end === start) return sha();
    if (end === start + 1) return sha(Buffer.of(0), Buffer.from(`leaf ${start}`));
    const [key, k] = [`${start} ${end}`, naive.split(start, end)];
    if (!naive.known.has(key))
      naive.known.set(key, sha(Buffer.of(1), naive.root(start, k), naive.root(k, end)));
    return naive.known.get(key);
  },
  path(m, start, end) {
    if (end === start + 1) return [];
    const k = naive.split(start, end);
    return m < k
      ? [...naive.path(m, start, k), naive.root(k, end)]
      : [...naive.path(m, k, end), naive.root(start, k)];
  },
  proof(m, start, end) {
    if (m === end) return start === 0 ? [] : [naive.root(start, end)];
    const k = naive.split(start, end);
    return m <= k
      ? [...naive.proof(m, start, k), naive.root(k, end)]
      : [...naive.proof(m, k, end), naive.root(start, k)];
  },
};

const tree = new MerkleTree();
for (let seq = 0; seq < 4 * TILE_LEAVES + 3; seq++) tree.append(leafHash(`leaf ${seq}`));

const pairsOf = (sizes) =>
  sizes.flatMap((second) => sizes.filter((n) => n <= second).map((first) => [first, second]));
const upTo = (max) => Array.from({ length: max }, (_, n) => n + 1);
const AROUND_TILES = [
  1,
  ...[1, 2, 3, 4].flatMap((tiles) => [-1, 0, 1].map((by) => tiles * TILE_LEAVES + by)),
];
const same = (a, b) => Buffer.concat(a).equals(Buffer.concat(b));

const consistency = (first, second) => ({
  first,
  second,
  firstRoot: naive.root(0, first),
  secondRoot: naive.root(0, second),
  proof: tree.consistencyProof(first, second),
});
const inclusion = (seq, size) => ({
  seq,
  size,
  leafHash: naive.root(seq, seq + 1),
  root: naive.root(0, size),
  proof: tree.inclusionProof(seq, size),
});

test("every root is the naive one, in the tree and at the frontier", (t) => {
  const frontier = new Frontier();
  for (let size = 0; size < tree.size; frontier.append(tree.leafHashAt(size++))) {
    if (size > MAX && !AROUND_TILES.includes(size)) continue;
    t.deepEqual([tree.root(size), frontier.root()], [naive.root(0, size), naive.root(0, size)]);
  }
});

for (const [where, sizes] of [
  [`up to ${MAX}`, upTo(MAX)],
  ["around the edges of tiles", AROUND_TILES],
]) {
  test(`every proof is the naive one and verifies, for each pair of sizes ${where}`, (t) => {
    const wrong = pairsOf(sizes).filter(([first, second]) => {
      const [extension, membership] = [consistency(first, second), inclusion(first - 1, second)];
      return !(
        same(extension.proof, naive.proof(first, 0, second)) &&
        same(membership.proof, naive.path(first - 1, 0, second)) &&
        verifyConsistency(extension) &&
        verifyInclusion(membership)
      );
    });
    t.deepEqual(wrong, []);
  });
}

test("no proof verifies once it is changed, cut, padded or moved", (t) => {
  const other = sha(Buffer.from("other"));
  const spoiled = (claim, keys) => [
    ...claim.proof.map((_, at) => ({ ...claim, proof: claim.proof.with(at, other) })),
    ...claim.proof.map((_, at) => ({ ...claim, proof: claim.proof.toSpliced(at, 1) })),
    { ...claim, proof: [...claim.proof, other] },
    ...keys.map((key) => ({ ...claim, [key]: typeof claim[key] === "number" ? claim[key] + 1 : other })),
  ];
  for (const [first, second] of pairsOf(upTo(20))) {
    t.false(
      spoiled(consistency(first, second), ["first", "firstRoot", "secondRoot"]).some(verifyConsistency),
    );
    t.false(spoiled(inclusion(first - 1, second), ["seq", "leafHash", "root"]).some(verifyInclusion));
  }
});

test("a size that the tree has not reached is refused", (t) => {
  const beyond = tree.size + 1;
  for (const ask of [
    () => tree.root(beyond),
    () => tree.consistencyProof(1, beyond),
    () => tree.inclusionProof(3, 3),
  ]) {
    t.throws(ask, { instanceOf: RangeError });
  }
});
