import { Refusal } from "../../protocol/refusal.js";
import type { Store } from "../../store/store.js";

// A cursor is a position in the log: the files whose last leaf is at that position or later are news. A restored log
// reuses positions for other changes, so a cursor also carries some bits of the log's root at its position:
//
//     2^52 + position * 2^20 + 20 bits of the root
//
// Clients keep cursors as JavaScript numbers and compare them, so they rise with the position and stay below 2^53.
// A number below 2^52 is a bare position, such as a file's `seq`.

const MARK = 2n ** 52n;
const ROOT_BITS = 20n;

/** The log must have reached `position`, so call it after a write and never inside one. */
export function cursorAt({ tree }: Store, position: number): bigint {
  if (position === 0) return 0n;
  const rootBits = BigInt(tree.root(position).readUInt32BE()) >> (32n - ROOT_BITS);
  return MARK + (BigInt(position) << ROOT_BITS) + rootBits;
}

/** Refuses a cursor that this log did not hand out, since reading on from it would skip changes. */
export function positionOf(store: Store, cursor: bigint): number {
  const isBare = cursor < MARK;
  const position = Number(isBare ? cursor : (cursor - MARK) >> ROOT_BITS);
  if (position <= store.tree.size && (isBare || cursorAt(store, position) === cursor)) return position;
  throw new Refusal(
    "foreign_cursor",
    "this cursor or page token is from another history than the server's, as after a restored backup; start again without it",
  );
}
