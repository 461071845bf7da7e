import { fromJsonString, toJsonString } from "@bufbuild/protobuf";
import { type Checkpoint, CheckpointSchema } from "../../gen/recall/v1/checkpoint_pb.js";
import { RecallError } from "./recall-error.js";

/** What a follower has been given. Save it as JSON, and do not rely on what is inside. */
export interface FollowPosition {
  projectKey: string;
  cursor: string;
  checkpoint?: string;
  hashes: [path: string, sha256: string][];
}

interface Progress {
  /** Every change before it has been given. Some after it may have been too, which `hashes` tells. */
  cursor: bigint;
  /** Covers every note in `hashes`, so that the server refuses it once a restore has undone any of them. */
  checkpoint: Checkpoint | undefined;
  /** By path, the hash of the text last given. A restored server keeps no trace of what it lost, so only this shows it. */
  hashes: Map<string, string>;
}

export function toPosition(projectKey: string, { cursor, checkpoint, hashes }: Progress): FollowPosition {
  return {
    projectKey,
    cursor: `${cursor}`,
    ...(checkpoint && { checkpoint: toJsonString(CheckpointSchema, checkpoint) }),
    hashes: [...hashes],
  };
}

export function parsePosition(projectKey: string, position: FollowPosition | undefined): Progress {
  if (!position) return { cursor: 0n, checkpoint: undefined, hashes: new Map() };
  try {
    const cursor = BigInt(position.cursor);
    return {
      // Under another key, as after a project was renamed, the cursor would skip notes. The hashes still hold.
      cursor: position.projectKey === projectKey ? cursor : 0n,
      checkpoint: position.checkpoint ? fromJsonString(CheckpointSchema, position.checkpoint) : undefined,
      hashes: new Map(position.hashes.values()),
    };
  } catch {
    throw new RecallError(
      "invalid_argument",
      "`from` is not what position() gave; pass that, parsed if it is JSON",
    );
  }
}
