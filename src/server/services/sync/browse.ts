import type { SyncService } from "../../../../gen/recall/v1/sync_service_pb.js";
import { joinProject } from "../../../notes/projects.js";
import { checkFilePath, checkProjectKey } from "../../../protocol/names.js";
import { listFiles } from "../../../store/files.js";
import { projectKeys, projectStats } from "../../../store/projects.js";
import { mayRead } from "../../auth/access.js";
import type { Context } from "../../context.js";
import type { Handlers } from "../../operation.js";
import { cutPage, pageSize } from "../paging.js";
import { checkProjectRequest, readFile, toFile } from "./messages.js";

export function browseHandlers(context: Context) {
  const { db } = context.store;
  return {
    getFile(request) {
      checkProjectKey(request.projectKey);
      checkFilePath(request.filePath);
      return { file: readFile(db, request) };
    },

    listFiles(request) {
      checkProjectKey(request.projectKey);
      const size = pageSize(request.pageSize);
      const rows = listFiles(db, request.projectKey, { after: request.pageToken, limit: size + 1 });
      const { items, nextPageToken } = cutPage(rows, size, ({ filePath }) => filePath);
      return { files: items.map((file) => toFile(file)), nextPageToken };
    },

    listProjects(request, call) {
      const keys = projectKeys(db, request.pageToken).filter((key) => mayRead(call.caller, key));
      const { items, nextPageToken } = cutPage(keys, pageSize(request.pageSize), (key) => key);
      return { projects: items.map((key) => projectStats(db, key)), nextPageToken };
    },

    async linkProject(request, call) {
      checkProjectRequest(context, request);
      return { remotes: await call.write((tx) => joinProject(tx, request.projectKey, request.remote)) };
    },
  } satisfies Partial<Handlers<typeof SyncService>>;
}
