import type { Version } from "../../../gen/recall/v1/file_pb.js";
import type { Writer } from "../../sync/state.js";
import { withServer } from "../server.js";

/** Of a note that changed more often than this since a session last heard, the earlier writers are left out. */
const MAX_VERSIONS = 100;

export type { Writer };

export interface ChangedNote {
  projectKey: string;
  filePath: string;
  /** The start of the hash that it had before. Empty if it was not there. */
  from: string;
}

export interface Writers {
  /** Each once, and the earliest first. */
  writers: Writer[];
  /** There may be earlier ones. */
  hasMore: boolean;
  renamedFrom?: string;
}

/** Who has written each note since. One request for each, all at once. */
export function findWriters(
  env: NodeJS.ProcessEnv,
  notes: ChangedNote[],
  signal: AbortSignal,
): Promise<Writers[]> {
  return withServer(
    env,
    ({ client }) =>
      Promise.all(
        notes.map(async ({ projectKey, filePath, from }) => {
          const asked = { projectKey, filePath, pageSize: MAX_VERSIONS };
          const { versions, nextPageToken } = await client.sync.listVersions(asked, { signal });
          const since = versionsSince(versions, from);
          const writers = since
            .toReversed()
            .map(({ person, sourceEnv, session }) => ({ person, sourceEnv, session }));
          return {
            writers: [...new Map(writers.map((writer) => [JSON.stringify(writer), writer])).values()],
            hasMore: nextPageToken !== "" && since.length === versions.length,
            renamedFrom: since.findLast(({ renamedFrom }) => renamedFrom)?.renamedFrom,
          };
        }),
      ),
    { signal, retries: 0 },
  );
}

/** The versions, newest first, whose changes a disk that held the text `from` did not have. */
function versionsSince(versions: Version[], from: string): Version[] {
  // A path that was empty has its note from a rename, or from the first write after a delete.
  const isHeld = ({ sha256 }: Version, at: number) =>
    at > 0 && (from ? sha256.startsWith(from) : sha256 === "" || versions[at - 1]?.renamedFrom !== undefined);
  let held = versions.find(isHeld);
  // A text that was merged on arrival lacks all that the note had gained since its base.
  while (held?.kind === "sent") {
    const { baseVersionId } = held;
    held = versions.find(({ id }) => id === baseVersionId);
  }
  return held ? versions.slice(0, versions.indexOf(held)) : versions;
}
