import type { Checkpoint } from "../../gen/recall/v1/checkpoint_pb.js";
import { verifyConsistency } from "../audit/proof.js";
import { openCheckpoint } from "../audit/signed-checkpoint.js";
import type { RecallClient } from "../sdk/client.js";
import { RecallError } from "../sdk/recall-error.js";
import type { Fork, SeenCheckpoint, Write } from "./state.js";

const NOTHING_SEEN: SeenCheckpoint = { treeSize: 0, rootHash: "", signedNote: "", verifierKey: "" };

interface Proved {
  checkpoint?: Checkpoint;
  proof: Uint8Array[];
}

/** The server's log does not extend the checkpoint that this client holds. */
export class ForkError extends Error {
  constructor(readonly fork: Omit<Fork, "at">) {
    super(`the server's log has forked (${fork.kind})`);
  }
}

export interface ExchangeOptions {
  client: Pick<RecallClient["sync"], "batchPush" | "pull" | "findBases" | "watch">;
  projectKey: string;
  remote?: string;
  remoteHost?: string;
  sourceEnv: string;
  /** Reads the server, and changes neither it, the disk nor the state. */
  dryRun?: boolean;
  /** Ends the calls under way. What was not done is done by the next sync. */
  signal?: AbortSignal;
}

export type Exchange = ReturnType<typeof createExchange>;

/**
 * A folder's calls to the server, and so the one place where a sync's texts leave and enter the client. Each call
 * names `seen.checkpoint`, and its answer is used only once it has proved the newer one that takes its place.
 */
export function createExchange(options: ExchangeOptions, seen: { checkpoint?: SeenCheckpoint }) {
  const { client, projectKey, remote, remoteHost, sourceEnv, dryRun, signal } = options;
  const request = () => ({ projectKey, checkpoint: toRequest(seen.checkpoint) });
  const refused = (error: unknown): never => {
    throw asForkError(error, seen.checkpoint);
  };
  function proved<Answer extends Proved>(answer: Answer): Answer {
    seen.checkpoint = verifyCheckpoint(seen.checkpoint, answer);
    return answer;
  }

  return {
    push(writes: Write[]) {
      const files = writes.map((write) => ({ ...write, deleted: write.content === undefined }));
      return client
        .batchPush({ ...request(), remote, remoteHost, sourceEnv, files }, { signal })
        .then(proved, refused);
    },
    pull: (cursor: number) =>
      client
        .pull({ ...request(), remote, remoteHost, dryRun, cursor: BigInt(cursor) }, { signal })
        .then(proved, refused),
    findBases: (files: { filePath: string; sha256: string[] }[]) =>
      client.findBases({ ...request(), files }, { signal }).then(proved, refused),
    async *watch(cursor: number) {
      try {
        const messages = client.watch(
          { ...request(), remote, remoteHost, cursor: BigInt(cursor) },
          { signal },
        );
        for await (const message of messages) yield proved(message);
      } catch (error) {
        refused(error);
      }
    },
  };
}

/** Holds a server to a key before any of its log has been seen. */
export function pinnedTo(verifierKey: string): SeenCheckpoint {
  return { ...NOTHING_SEEN, verifierKey };
}

/** A checkpoint as a request names it. */
function toRequest(held: SeenCheckpoint | undefined) {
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

/** Turns the server's own word that its log has forked into evidence. Other errors are returned as they are. */
function asForkError(error: unknown, held: SeenCheckpoint = NOTHING_SEEN): unknown {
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
