// What a client makes of the checkpoint on each answer. It loads nothing of protobuf's, so that a hook can use it alone.
import type { Checkpoint as Message } from "../../gen/recall/v1/checkpoint_pb.js";
import { verifyConsistency } from "../audit/proof.js";
import { openCheckpoint } from "../audit/signed-checkpoint.js";
import type { Fork, SeenCheckpoint } from "./state.js";

type Checkpoint = Omit<Message, "$typeName">;

const NOTHING_SEEN: SeenCheckpoint = { treeSize: 0, rootHash: "", signedNote: "", verifierKey: "" };

export interface Proved {
  checkpoint?: Checkpoint;
  proof: Uint8Array[];
}

/** The server's log does not extend the checkpoint that this client holds. */
export class ForkError extends Error {
  constructor(readonly fork: Omit<Fork, "at">) {
    super(`the server's log has forked (${fork.kind})`);
  }
}

/** Holds a server to a key before any of its log has been seen. */
export function pinnedTo(verifierKey: string): SeenCheckpoint {
  return { ...NOTHING_SEEN, verifierKey };
}

/** A checkpoint as a request names it. */
export function toRequest(held: SeenCheckpoint | undefined) {
  if (!held) return undefined;
  const { treeSize, rootHash, verifierKey } = held;
  return { treeSize: BigInt(treeSize), rootHash: Buffer.from(rootHash, "base64"), verifierKey };
}

/** Returns an answer's checkpoint if the pinned key signed it and it extends `held`. Otherwise it throws. */
export function verifyCheckpoint(held: SeenCheckpoint = NOTHING_SEEN, answer: Proved): SeenCheckpoint {
  const offered = toSeen(answer.checkpoint);
  const extendsHeld =
    held.treeSize === 0 ||
    verifyConsistency({
      first: held.treeSize,
      second: offered.treeSize,
      firstRoot: Buffer.from(held.rootHash, "base64"),
      secondRoot: Buffer.from(offered.rootHash, "base64"),
      proof: answer.proof,
    });
  if (isDifferent(held, offered)) throw new ForkError({ kind: "different", held, offered });
  if (!isSigned(offered) || !extendsHeld) throw new ForkError({ kind: "unproven", held, offered });
  return offered;
}

/** The evidence for the server's own word that its log has forked. */
export function forkFrom(held: SeenCheckpoint = NOTHING_SEEN, checkpoint: Checkpoint | undefined): ForkError {
  const offered = toSeen(checkpoint);
  const kind = isDifferent(held, offered) ? "different" : isSigned(offered) ? "restored" : "unproven";
  return new ForkError({ kind, held, offered });
}

function isDifferent(held: SeenCheckpoint, offered: SeenCheckpoint): boolean {
  return held.verifierKey !== "" && held.verifierKey !== offered.verifierKey;
}

function isSigned({ treeSize, rootHash, signedNote, verifierKey }: SeenCheckpoint): boolean {
  const signed = openCheckpoint(signedNote, verifierKey);
  return signed?.size === treeSize && signed.root.toString("base64") === rootHash;
}

function toSeen(checkpoint: Checkpoint | undefined): SeenCheckpoint {
  if (!checkpoint) return NOTHING_SEEN;
  const { treeSize, rootHash, signedNote, verifierKey } = checkpoint;
  return {
    treeSize: Number(treeSize),
    rootHash: Buffer.from(rootHash).toString("base64"),
    signedNote,
    verifierKey,
  };
}
