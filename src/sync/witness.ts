import type { Checkpoint } from "../../gen/recall/v1/checkpoint_pb.js";
import { verifyConsistency } from "../audit/proof.js";
import { openCheckpoint } from "../audit/signed-checkpoint.js";
import { RecallError } from "../sdk/recall-error.js";
import type { Fork, SeenCheckpoint } from "./state.js";

const NOTHING_SEEN: SeenCheckpoint = { treeSize: 0, rootHash: "", signedNote: "", verifierKey: "" };

/** The server's log does not extend the checkpoint that this client holds. */
export class ForkError extends Error {
  constructor(readonly fork: Omit<Fork, "at">) {
    super(describeFork(fork));
  }
}

export function describeFork({ kind, held, offered }: Omit<Fork, "at">): string {
  switch (kind) {
    case "restored":
      return (
        `the server's log no longer extends the one that this machine saw (${held.treeSize} entries then, ` +
        `${offered.treeSize} after), as when a backup is restored. Nothing was deleted, and what the server lost ` +
        "is sent again. If you know why, clear this warning with 'recall audit reset'"
      );
    case "different":
      return (
        "this is a different server from the one that these notes were synced with. Nothing was sent or " +
        "removed; to adopt it, run 'recall audit reset' and sync again"
      );
    case "unproven":
      return (
        "the server's answer did not prove that its log extends the one that this machine saw, so it was not " +
        "used. Check the server with 'recall-server check'; to accept its log anyway, run 'recall audit reset'"
      );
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
export function witness(
  held: SeenCheckpoint = NOTHING_SEEN,
  answer: { checkpoint?: Checkpoint; proof: Uint8Array[] },
): SeenCheckpoint {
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

/** Turns the server's own word that its log has forked into evidence. Other errors are returned as they are. */
export function asForkError(error: unknown, held: SeenCheckpoint = NOTHING_SEEN): unknown {
  if (!(error instanceof RecallError && error.reason === "log_forked")) return error;
  const offered = toSeen(error.checkpoint);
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
