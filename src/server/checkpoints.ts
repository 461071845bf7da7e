import type { Checkpoint } from "../../gen/recall/v1/checkpoint_pb.js";
import { createCheckpointSigner, generateCheckpointKey } from "../audit/signed-checkpoint.js";
import { Refusal } from "../protocol/refusal.js";
import { readSetting, writeSetting } from "../store/settings.js";
import type { Store } from "../store/store.js";
import { SERVER } from "../store/transaction.js";

export type SignedCheckpoint = Omit<Checkpoint, "$typeName" | "$unknown">;

/** Signs the log's checkpoints, and holds clients' checkpoints against it. */
export class Checkpoints {
  #latest: SignedCheckpoint | undefined;

  /** The key is made once and lives in the database, so a restored backup has the same one. */
  static async open(store: Store): Promise<Checkpoints> {
    const key = await store.write(
      SERVER,
      (tx) =>
        readSetting(tx, "checkpoint_key") ?? writeSetting(tx, "checkpoint_key", generateCheckpointKey()),
    );
    return new Checkpoints(store.tree, createCheckpointSigner(key));
  }

  private constructor(
    private readonly tree: Store["tree"],
    private readonly signer: ReturnType<typeof createCheckpointSigner>,
  ) {}

  latest(): SignedCheckpoint {
    const { size } = this.tree;
    if (this.#latest?.treeSize !== BigInt(size)) {
      const rootHash = this.tree.root();
      const { verifierKey } = this.signer;
      this.#latest = {
        treeSize: BigInt(size),
        rootHash,
        signedNote: this.signer.sign(size, rootHash),
        verifierKey,
      };
    }
    return this.#latest;
  }

  /** Shows that this server holds the key, to a client that meets it at a new address. */
  prove(challenge: Uint8Array): Uint8Array {
    return this.signer.prove(challenge);
  }

  /** Refuses unless the log extends `held`. The log only grows, so one check before a write is enough. */
  requireExtends(held: SignedCheckpoint | undefined): void {
    if (!held) return;
    const sameKey = held.verifierKey === "" || held.verifierKey === this.signer.verifierKey;
    const size = Number(held.treeSize);
    if (sameKey && (size === 0 || (size <= this.tree.size && this.tree.root(size).equals(held.rootHash))))
      return;
    throw new Refusal(
      "log_forked",
      sameKey
        ? "this server's log does not extend your checkpoint, as after a restored backup; send your files again"
        : "this is not the server that signed your checkpoint; accept it with 'recall audit reset'",
      { checkpoint: this.latest() },
    );
  }

  /** The latest checkpoint, with the proof that it extends `held`, which `requireExtends` has passed. */
  since(held: SignedCheckpoint | undefined): { checkpoint: SignedCheckpoint; proof: Uint8Array[] } {
    const proof = held?.treeSize ? this.tree.consistencyProof(Number(held.treeSize), this.tree.size) : [];
    return { checkpoint: this.latest(), proof };
  }
}
