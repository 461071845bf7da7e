import { ConnectError } from "@connectrpc/connect";
import type { Checkpoint } from "../../gen/recall/v1/checkpoint_pb.js";
import { ErrorDetailSchema } from "../../gen/recall/v1/error_pb.js";
import type { ListChangesResponse } from "../../gen/recall/v1/sync_service_pb.js";
import { verifyConsistency } from "../audit/proof.js";
import { openCheckpoint } from "../audit/signed-checkpoint.js";
import { sha256 } from "../protocol/sha256.js";
import type { RecallClient } from "../sdk/client.js";
import { RecallError, toRecallError } from "../sdk/recall-error.js";
import type { Fork, SeenCheckpoint, Write } from "./state.js";

const NOTHING_SEEN: SeenCheckpoint = { treeSize: 0, rootHash: "", signedNote: "", verifierKey: "" };

/** The version that is wanted is nearly always among the newest. */
const VERSIONS_A_PAGE = 100;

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
  client: Pick<
    RecallClient["sync"],
    "batchPush" | "listChanges" | "pull" | "findBases" | "listVersions" | "getVersion"
  >;
  projectKey: string;
  remote?: string;
  remoteHost?: string;
  sourceEnv: string;
  /** Reads the server, and changes neither it, the disk nor the state. */
  dryRun?: boolean;
  /** Ends the calls under way. What was not done is done by the next sync. */
  signal?: AbortSignal;
}

/** An answer to `ListChanges` about one project. */
export interface Listing extends Pick<ListChangesResponse, "checkpoint" | "authkeyExpiresAt"> {
  changes?: ListChangesResponse["projects"][number];
}

/** A project, and how much of it a folder has seen. */
export function positionOf(
  { projectKey, remote, remoteHost }: Pick<ExchangeOptions, "projectKey" | "remote" | "remoteHost">,
  { cursor, checkpoint }: { cursor: number; checkpoint?: SeenCheckpoint },
) {
  return { projectKey, remote, remoteHost, cursor: BigInt(cursor), checkpoint: toRequest(checkpoint) };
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

  async function findVersion(filePath: string, hash: string) {
    for (let pageToken = ""; ; ) {
      const page = await client.listVersions(
        { projectKey, filePath, pageToken, pageSize: VERSIONS_A_PAGE },
        { signal },
      );
      const version = page.versions.find((version) => version.sha256 === hash);
      if (version || page.nextPageToken === "") return version;
      pageToken = page.nextPageToken;
    }
  }

  return {
    push(writes: Write[], timeoutMs?: number) {
      const files = writes.map((write) => ({ ...write, deleted: write.content === undefined }));
      const batch = { ...request(), remote, remoteHost, sourceEnv, files, omitContent: true };
      return client.batchPush(batch, { signal, timeoutMs }).then(proved, refused);
    },

    /** A page of what changed since a cursor, without texts. `listed` is the answer, if that was asked already. */
    async list(cursor: number, pageSize: number, listed?: Listing) {
      async function ask(): Promise<Listing> {
        const projects = [positionOf(options, { ...seen, cursor })];
        const answer = await client.listChanges({ projects, pageSize }, { signal });
        return { ...answer, changes: answer.projects[0] };
      }
      const { changes, ...answer } = listed ?? (await ask());
      if (!changes)
        throw new RecallError("bad_response", "the server's answer left a project out; sync again");
      if (changes.error) {
        const details = [{ desc: ErrorDetailSchema, value: changes.error }];
        refused(toRecallError(new ConnectError(changes.error.message, undefined, undefined, details), ""));
      }
      return proved({ ...answer, ...changes });
    },

    pull: (filePaths: string[], timeoutMs?: number) =>
      client
        .pull({ ...request(), remote, remoteHost, dryRun, filePaths }, { signal, timeoutMs })
        .then(proved, refused),

    findBases: (files: { filePath: string; sha256: string[] }[]) =>
      client.findBases({ ...request(), files }, { signal }).then(proved, refused),

    /** The text that a note once had. Undefined if the server does not have it any more. */
    async textOf(filePath: string, hash: string): Promise<string | undefined> {
      const version = await findVersion(filePath, hash);
      if (!version) return undefined;
      try {
        const { content = "" } = await client.getVersion({ projectKey, versionId: version.id }, { signal });
        return sha256(content) === hash ? content : undefined;
      } catch (error) {
        if (error instanceof RecallError && error.reason === "forgotten") return undefined;
        throw error;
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
