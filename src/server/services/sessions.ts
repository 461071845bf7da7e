import type { SyncService, UndoSessionRequest } from "../../../gen/recall/v1/sync_service_pb.js";
import { BLAME } from "../../notes/blame.js";
import { DIFF_SESSION, LIST_SESSIONS } from "../../notes/sessions.js";
import { PREVIEW_UNDO, UNDO_SESSION, type UndoRequest } from "../../notes/undo.js";
import {
  MAX_PAGE_BYTES,
  MAX_PAGE_ITEMS,
  MAX_PUSH_ID_BYTES,
  MAX_SOURCE_ENV_BYTES,
} from "../../protocol/limits.js";
import { checkFilePath, checkSession, checkText } from "../../protocol/names.js";
import { invalid, Refusal } from "../../protocol/refusal.js";
import type { Routine } from "../../store/routine.js";
import type { Reader } from "../../store/sql.js";
import { type Caller, mayRead, mayWrite, readableProjects } from "../auth/access.js";
import type { Context } from "../context.js";
import type { Call, Handlers } from "../operation.js";
import { toVersion } from "./messages.js";
import { encodedBytes, PageRoom, pageSize, tokenNumber } from "./paging.js";
import { checkKeyInUse, parseSender, parseTime } from "./project-request.js";

/** Who wrote what, and taking it back. Each of these reads whole histories, and so runs on another thread. */
export function sessionHandlers({ store }: Context) {
  const { db } = store;

  /** The thread may have waited, and seen notes that were written after the caller lost its right to them. */
  async function read<Input, Output>(
    call: Call,
    keys: string[],
    routine: Routine<Input, Output>,
    input: Input,
  ) {
    const output = await store.read(routine, input);
    call.recheck();
    if (keys.every((key) => mayRead(call.caller, key))) return output;
    throw new Refusal("overloaded", "this credential's limits changed meanwhile; try again", {
      retryAfterSeconds: 1,
    });
  }

  return {
    async blame({ projectKey, filePath, versionId, pageToken }, call) {
      checkKeyInUse(store.db, projectKey);
      checkFilePath(filePath);
      // A token is the version of the first page, and how many of its lines have been given.
      const [id = "", given = ""] = pageToken.split(/\.(?=\d+$)/);
      const offset = tokenNumber(given, 0);
      const query = { projectKey, filePath, versionId: tokenNumber(id, Number(versionId)), offset };
      const { version, total, lines } = await read(call, [], BLAME, query);
      const { items } = new PageRoom(lines.length).fill(lines.entries(), ([at, { text, version }]) => ({
        number: offset + at + 1,
        text,
        session: version?.session,
        sourceEnv: version?.sourceEnv,
        createdAt: version?.createdAt,
        versionId: BigInt(version?.id ?? 0),
        person: version?.person,
      }));
      const end = offset + items.length;
      return {
        lines: items,
        version: toVersion(version),
        nextPageToken: end < total ? `${version.id}.${end}` : "",
      };
    },

    async listSessions(request, call) {
      const projectKeys = scopeOf(db, call.caller, request);
      const size = pageSize(request.pageSize, { usual: 20, max: 100 });
      const before = tokenNumber(request.pageToken, Number.MAX_SAFE_INTEGER);
      const since = request.since && parseTime("since", request.since);
      const { sessions, hasMore } = await read(call, projectKeys, LIST_SESSIONS, {
        before,
        size,
        since,
        projectKeys,
      });
      const page = new PageRoom(size).fill(sessions, ({ summary }) => summary);
      const last = sessions[page.items.length - 1];
      return { sessions: page.items, nextPageToken: hasMore || page.hasMore ? String(last?.lastId) : "" };
    },

    async diffSession(request, call) {
      const { session, person } = request;
      if (session === "") throw invalid("session is required; 'recall sessions' lists the recent ones");
      checkSession(session);
      const projectKeys = scopeOf(db, call.caller, request);
      const offset = tokenNumber(request.pageToken, 0);
      const { summary, diffs } = await read(call, projectKeys, DIFF_SESSION, {
        session,
        person,
        projectKeys,
        offset,
      });
      const room = new PageRoom(MAX_PAGE_ITEMS, MAX_PAGE_BYTES - encodedBytes(summary));
      const { items, hasMore } = room.fill(diffs, (diff) => diff);
      return { session: summary, diffs: items, nextPageToken: hasMore ? String(offset + items.length) : "" };
    },

    async undoSession(request, call) {
      const undo = parseUndo(db, call, request);
      // Other writes wait for an undo. So a preview first refuses a bad one, and gets a thread started.
      const { preview, hasSteps, ...answer } = await read(call, undo.projectKeys, PREVIEW_UNDO, undo);
      if (request.dryRun) return { ...answer, preview };
      if (!hasSteps && !request.preview) return answer;
      // Under the write lock, the caller's rights are as they are now.
      const done = await call.write((tx) => tx.handOver(UNDO_SESSION, parseUndo(tx, call, request)));
      return { ...answer, ...done };
    },
  } satisfies Partial<Handlers<typeof SyncService>>;
}

/** The projects that a request is about. The caller's right to one that it names has been checked already. */
function scopeOf(db: Reader, caller: Caller, { projectKey }: { projectKey: string }): string[] {
  if (projectKey === "") return readableProjects(db, caller);
  checkKeyInUse(db, projectKey);
  return [projectKey];
}

function parseUndo(db: Reader, call: Call, request: UndoSessionRequest): UndoRequest {
  const { session, device, person, preview, sourceEnv } = request;
  if (!session === !device) throw invalid("give session, or device and since");
  if (!device !== !request.since)
    throw invalid("device and since go together; give both, or a session alone");
  checkSession(session);
  checkText("device", device, MAX_SOURCE_ENV_BYTES);
  checkText("preview", preview, MAX_PUSH_ID_BYTES);
  const { caller } = call;
  const projectKeys = scopeOf(db, caller, request);
  const ofPerson = request.projectKey ? [] : readableProjects(db, { ...caller, limits: undefined });
  return {
    session,
    device,
    since: request.since && parseTime("since", request.since),
    person,
    projectKeys,
    writable: projectKeys.filter((key) => mayWrite(caller, key)),
    outside: ofPerson.filter((key) => !mayRead(caller, key)),
    preview,
    ...parseSender(call, { sourceEnv, session: "" }),
  };
}
