import { SyncService } from "../../../gen/recall/v1/sync_service_pb.js";
import { linkProject } from "../../notes/projects.js";
import { noSuchVersion, PREVIEW_RESTORE, RESTORE_PROJECT, restoreFile } from "../../notes/restore.js";
import {
  MAX_BASE_CANDIDATES,
  MAX_BASE_HASHES,
  MAX_NAME_BYTES,
  MAX_PAGE_ITEMS,
  MAX_PUSH_ID_BYTES,
} from "../../protocol/limits.js";
import { checkFilePath, checkProjectKey, checkText } from "../../protocol/names.js";
import { invalid } from "../../protocol/refusal.js";
import { parseSha256 } from "../../protocol/sha256.js";
import { readVersion } from "../../store/contents.js";
import { listFiles } from "../../store/files.js";
import { findBase } from "../../store/note-ids.js";
import { PROJECT_STATS, projectKeys } from "../../store/projects.js";
import { VERSION_TEXTS } from "../../store/version-texts.js";
import { findVersion, listVersions } from "../../store/versions.js";
import { authorize, mayRead, ruleOf } from "../auth/access.js";
import type { Context } from "../context.js";
import type { Handlers } from "../operation.js";
import { cursorAt, positionOf } from "./cursors.js";
import { readFile, toFile, toVersion } from "./messages.js";
import { cutPage, PageRoom, pageSize, tokenNumber } from "./paging.js";
import {
  checkKeyInUse,
  checkProjectRequest,
  parseSender,
  parseTime,
  writeInProject,
} from "./project-request.js";

/** An old text may take some milliseconds to unpack, so a page of them is short. */
const MAX_TEXTS = 200;

/** Projects, their files and their history. */
export function projectHandlers(context: Context) {
  const { store } = context;
  const { db } = store;
  return {
    getFile(request) {
      checkKeyInUse(db, request.projectKey);
      checkFilePath(request.filePath);
      return { file: readFile(db, request) };
    },

    listFiles(request) {
      checkKeyInUse(db, request.projectKey);
      const size = pageSize(request.pageSize);
      const rows = listFiles(db, request.projectKey, { after: request.pageToken, limit: size + 1 });
      const { items, nextPageToken } = new PageRoom(size).page(
        rows,
        (row, effort) => toFile(db, row, effort),
        ({ filePath }) => filePath,
      );
      return { files: items, nextPageToken };
    },

    async listProjects(request, call) {
      const size = pageSize(request.pageSize);
      const keys = projectKeys(db, request.pageToken).filter((key) => mayRead(call.caller, key));
      const rows = await store.read(PROJECT_STATS, keys.slice(0, size + 1));
      const { items, nextPageToken } = cutPage(rows, size, ({ projectKey }) => projectKey);
      return { projects: items, nextPageToken };
    },

    async linkProject(request, call) {
      checkProjectRequest(context, request);
      const { carriedFrom } = request;
      if (carriedFrom) {
        checkText("carried_from", carriedFrom, MAX_NAME_BYTES);
        // A carry tells the other project's machines where to go, so it is a write there too.
        authorize(call.caller, ruleOf(SyncService.method.linkProject), { projectKey: carriedFrom });
      }
      return { remotes: await call.write((tx) => linkProject(tx, request)) };
    },

    async listVersions(request) {
      checkKeyInUse(db, request.projectKey);
      if (request.filePath !== "") checkFilePath(request.filePath);
      // A token is a version's id, and a cursor that ties it to this history.
      const [id = "", cursor = "0"] = request.pageToken.split(/\.(?=\d{1,16}$)/);
      const before = tokenNumber(id, Number.MAX_SAFE_INTEGER);
      store.refresh();
      positionOf(store, BigInt(cursor));
      const { withTexts } = request;
      const size = pageSize(request.pageSize, withTexts ? { usual: MAX_TEXTS, max: MAX_TEXTS } : {});
      const since = request.since && parseTime("since", request.since);
      const room = new PageRoom(size);
      const { items, nextPageToken } = room.page(
        listVersions(db, request, { before, size: size + 1, after: Number(request.afterVersionId), since }),
        (row) => {
          if (withTexts) room.reserve(row.sizeBytes);
          return toVersion(row);
        },
        ({ id, seq }) => `${id}.${cursorAt(store, Math.min(seq + 1, store.tree.size))}`,
      );
      const texts = withTexts
        ? await store.read(
            VERSION_TEXTS,
            items.map(({ id }) => Number(id)),
          )
        : [];
      return { versions: items, nextPageToken, texts };
    },

    getVersion({ projectKey, versionId }) {
      checkKeyInUse(db, projectKey);
      const version = findVersion(db, projectKey, Number(versionId));
      if (!version) throw noSuchVersion();
      return {
        version: toVersion(version),
        content: version.sha256 ? readVersion(db, version) : undefined,
      };
    },

    findBases(request) {
      checkProjectRequest(context, request);
      if (request.files.length > MAX_PAGE_ITEMS)
        throw invalid(`ask about at most ${MAX_PAGE_ITEMS} files at a time`);
      if (request.files.reduce((sum, { sha256 }) => sum + sha256.length, 0) > MAX_BASE_HASHES)
        throw invalid(`give at most ${MAX_BASE_HASHES} hashes in all; ask about fewer files at a time`);
      const bases = request.files.map(({ filePath, sha256: hashes }) => {
        checkFilePath(filePath);
        if (hashes.length > MAX_BASE_CANDIDATES)
          throw invalid(`give at most ${MAX_BASE_CANDIDATES} hashes for a file`);
        const parsed = hashes.map((hash) => parseSha256("sha256", hash));
        return findBase(db, { projectKey: request.projectKey, filePath }, parsed)?.sha256 ?? "";
      });
      return { bases, ...context.checkpoints.since(request.checkpoint) };
    },

    restoreFile(request, call) {
      const { projectKey, filePath, pushId, expectedSeq } = request;
      checkProjectKey(projectKey);
      checkFilePath(filePath);
      checkText("push_id", pushId, MAX_PUSH_ID_BYTES);
      if (request.at && request.versionId)
        throw invalid("at and version_id cannot go together; send one of them");
      const restore = {
        projectKey,
        filePath,
        pushId,
        versionId: Number(request.versionId),
        at: request.at && parseTime("at", request.at),
        expectedSeq: expectedSeq === undefined ? undefined : Number(expectedSeq),
      };
      const sender = parseSender(call, request);
      return writeInProject(call, request, (tx) => {
        const { file, version } = restoreFile(tx, restore, sender);
        return { file: readFile(tx, file), restored: toVersion(version) };
      });
    },

    async restoreProject(request, call) {
      const { projectKey, preview } = request;
      checkKeyInUse(db, projectKey);
      checkText("preview", preview, MAX_PUSH_ID_BYTES);
      const restore = {
        projectKey,
        at: parseTime("at", request.at),
        sender: parseSender(call, request),
        preview,
      };
      // Other writes wait for a restore. So a preview first refuses a bad one, and gets a thread started.
      const previewed = await store.read(PREVIEW_RESTORE, restore);
      if (request.dryRun) return previewed;
      return writeInProject(call, request, (tx) => tx.handOver(RESTORE_PROJECT, restore));
    },
  } satisfies Partial<Handlers<typeof SyncService>>;
}
