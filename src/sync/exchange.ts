import { ConnectError } from "@connectrpc/connect";
import { ErrorDetailSchema } from "../../gen/recall/v1/error_pb.js";
import type { ListChangesResponse } from "../../gen/recall/v1/sync_service_pb.js";
import { sha256 } from "../protocol/sha256.js";
import type { RecallClient } from "../sdk/client.js";
import { RecallError, toRecallError } from "../sdk/recall-error.js";
import { forkFrom, type Proved, toRequest, verifyCheckpoint } from "./checkpoints.js";
import type { SeenCheckpoint, Write } from "./state.js";

/** The version that is wanted is nearly always among the newest. */
const VERSIONS_A_PAGE = 100;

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
    const isFork = error instanceof RecallError && error.reason === "log_forked";
    throw isFork ? forkFrom(seen.checkpoint, error.checkpoint) : error;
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
