import type { AgentSession, NoteDiff } from "../../../gen/recall/v1/session_pb.js";
import type { BlameResponse, UndoSessionRequest } from "../../../gen/recall/v1/sync_service_pb.js";
import { withServer } from "../server.js";
import { withNearName } from "./missing-note.js";
import type { Note, Target } from "./workspace.js";

const MAX_SESSIONS_PAGE = 100;

/** `projectKey` is empty for every project, and `person` is missing for anyone's. */
export type Whose = Pick<UndoSessionRequest, "projectKey" | "person">;
export type UndoChoice = Whose & Partial<Pick<UndoSessionRequest, "session" | "device" | "since">>;

/** Who wrote each line of a note on the server, or of one of its versions. */
export function blameNote(target: Target, note: Note, versionId = 0): Promise<BlameResponse> {
  const request = { projectKey: note.projectKey, filePath: note.filePath, versionId: BigInt(versionId) };
  return withServer(target.env, async (server) => {
    const blame = await withNearName(server, target, note, server.client.sync.blame(request));
    for (let pageToken = blame.nextPageToken; pageToken; ) {
      const page = await server.client.sync.blame({ ...request, pageToken });
      blame.lines = blame.lines.concat(page.lines);
      pageToken = page.nextPageToken;
    }
    return blame;
  });
}

/** The sessions that wrote last. */
export function listSessions(target: Target, request: { projectKey: string; since?: string }, limit: number) {
  return withServer(target.env, async ({ client }) => {
    const sessions: AgentSession[] = [];
    for (let pageToken = ""; ; ) {
      const pageSize = Math.min(limit - sessions.length, MAX_SESSIONS_PAGE);
      const page = await client.sync.listSessions({ ...request, pageSize, pageToken });
      pageToken = page.nextPageToken;
      if (sessions.push(...page.sessions) >= limit || !pageToken)
        return { sessions, hasMore: pageToken !== "" };
    }
  });
}

/** All that a session changed. `session` may be the start of its id. */
export function diffSession(target: Target, request: Whose & { session: string }) {
  return withServer(target.env, async ({ client }) => {
    const diffs: NoteDiff[] = [];
    for (let pageToken = ""; ; ) {
      const page = await client.sync.diffSession({ ...request, pageToken });
      diffs.push(...page.diffs);
      pageToken = page.nextPageToken;
      if (!pageToken) return { session: page.session, diffs };
    }
  });
}

/** Undoes on the server alone. With a dry run's `preview`, it does what that showed or nothing. */
export function undoOnServer(
  target: Target,
  choice: UndoChoice,
  how: { dryRun?: boolean; preview?: string },
) {
  return withServer(target.env, ({ client, sourceEnv }) =>
    client.sync.undoSession({ ...choice, ...how, sourceEnv }),
  );
}
