import { z } from "zod";
import type { SyncService } from "../../../../gen/recall/v1/sync_service_pb.js";
import { isoTime } from "../../../platform/clock.js";
import { MAX_BASE_CANDIDATES, MAX_PAGE_ITEMS } from "../../../protocol/limits.js";
import { checkFilePath, checkProjectKey } from "../../../protocol/names.js";
import { invalid, Refusal } from "../../../protocol/refusal.js";
import { EMPTY_SHA256, parseSha256 } from "../../../protocol/sha256.js";
import { isForgotten, readContent } from "../../../store/contents.js";
import {
  deleteFile,
  type FileRef,
  fileSubject,
  findFile,
  findLiveFile,
  listFiles,
  writeFile,
} from "../../../store/files.js";
import type { Reader } from "../../../store/sql.js";
import type { Transaction } from "../../../store/transaction.js";
import {
  findVersion,
  historyStart,
  isVersionOf,
  listVersions,
  previousVersion,
  type VersionRow,
  versionAt,
} from "../../../store/versions.js";
import type { Context } from "../../context.js";
import type { Handlers } from "../../operation.js";
import { settleOpenJob } from "../jobs/server-merge.js";
import { newestFirst } from "../paging.js";
import { toFile, toVersion } from "./messages.js";
import { checkProjectRequest, enterProject, parseSource } from "./project.js";

const TIME = z.iso.datetime({ offset: true });

export function historyHandlers(context: Context) {
  const { db } = context.store;

  /** Makes the file what `version` was. Without a version, or with a delete, the file is deleted. */
  function restore(tx: Transaction, ref: FileRef, version: VersionRow | undefined, sourceEnv: string): void {
    // Its result would otherwise be merged into the restored text. This way it is in the history instead.
    settleOpenJob(context, tx, ref);
    const text = version?.sha256
      ? { sha256: version.sha256, content: readContent(tx, version.sha256) }
      : undefined;
    const seq = tx.record({
      action: "restore",
      subject: {
        ...fileSubject(ref),
        deleted: !text,
        stored_sha256: text?.sha256 ?? EMPTY_SHA256,
        version_id: text && version ? version.id : null,
      },
    });
    if (text) writeFile(tx, ref, "restore", text, { seq, sourceEnv });
    else deleteFile(tx, ref, { seq, sourceEnv });
  }

  return {
    listVersions(request) {
      checkProjectKey(request.projectKey);
      if (request.filePath !== "") checkFilePath(request.filePath);
      const { items, nextPageToken } = newestFirst(
        request,
        (page) => listVersions(db, request, page),
        ({ id }) => id,
      );
      return { versions: items.map(toVersion), nextPageToken };
    },

    getVersion({ projectKey, versionId }) {
      checkProjectKey(projectKey);
      const version = findVersion(db, projectKey, Number(versionId));
      if (!version) throw noSuchVersion();
      return {
        version: toVersion(version),
        content: version.sha256 ? readContent(db, version.sha256) : undefined,
      };
    },

    findBases(request) {
      checkProjectRequest(context, request);
      if (request.files.length > MAX_PAGE_ITEMS)
        throw invalid(`ask about at most ${MAX_PAGE_ITEMS} files at a time`);
      const bases = request.files.map(({ filePath, sha256: hashes }) => {
        checkFilePath(filePath);
        if (hashes.length > MAX_BASE_CANDIDATES)
          throw invalid(`give at most ${MAX_BASE_CANDIDATES} hashes for a file`);
        const ref = { projectKey: request.projectKey, filePath };
        return (
          hashes.map((hash) => parseSha256("sha256", hash)).find((hash) => isVersionOf(db, ref, hash)) ?? ""
        );
      });
      return { bases, ...context.checkpoints.since(request.checkpoint) };
    },

    restoreFile(request, call) {
      checkProjectKey(request.projectKey);
      checkFilePath(request.filePath);
      const sourceEnv = parseSource(call, request.sourceEnv);
      return call.write((tx) => {
        enterProject(tx, call, request);
        if (!findFile(tx, request))
          throw new Refusal("not_found", "the project has never had that note; 'recall log' lists its notes");
        const version = request.versionId
          ? findVersion(tx, request.projectKey, Number(request.versionId))
          : previousVersion(tx, request, findLiveFile(tx, request)?.sha256 ?? "");
        if (version?.filePath !== request.filePath) throw noSuchVersion();
        restore(tx, request, version, sourceEnv);
        const file = findFile(tx, request);
        return {
          file: file && toFile(file, file.deleted ? undefined : readContent(tx, file.sha256)),
          restored: toVersion(version),
        };
      });
    },

    async restoreProject(request, call) {
      checkProjectKey(request.projectKey);
      const sourceEnv = parseSource(call, request.sourceEnv);
      if (!TIME.safeParse(request.at).success)
        throw invalid("at must be a time such as 2027-01-15T08:00:00Z");
      const at = isoTime(Date.parse(request.at));

      const steps = await call.write((tx) => {
        enterProject(tx, call, request);
        const steps = differencesSince(tx, request.projectKey, at);
        if (!request.dryRun) for (const { file, version } of steps) restore(tx, file, version, sourceEnv);
        return steps;
      });
      return {
        restored: steps.filter(({ version }) => version?.sha256).map(({ file }) => file.filePath),
        deleted: steps.filter(({ version }) => !version?.sha256).map(({ file }) => file.filePath),
      };
    },
  } satisfies Partial<Handlers<typeof SyncService>>;
}

/** The files that are not what they were at a time, each with what it was. A forgotten text cannot come back. */
function differencesSince(db: Reader, projectKey: string, at: string) {
  const start = historyStart(db, projectKey);
  if (!start) throw new Refusal("not_found", "this project has no history on the server; check its key");
  if (at < start) throw invalid(`this project's history begins at ${start}; give that time or a later one`);
  return listFiles(db, projectKey)
    .map((file) => ({ file, version: versionAt(db, file, at) }))
    .filter(({ file, version }) => (file.deleted ? "" : file.sha256) !== (version?.sha256 ?? ""))
    .filter(({ version }) => !version || !isForgotten(db, version.sha256));
}

function noSuchVersion(): Refusal {
  return new Refusal("not_found", "there is no such version; 'recall log FILE' lists those that there are");
}
