import type { SyncService } from "../../../../gen/recall/v1/sync_service_pb.js";
import { MAX_FILE_PAGE_BYTES, MAX_MERGE_WAIT_MS, MAX_PAGE_ITEMS } from "../../../protocol/limits.js";
import { invalid } from "../../../protocol/refusal.js";
import { findAuthkey } from "../../../store/authkeys.js";
import { changedFiles, hasChanges } from "../../../store/files.js";
import { findOpenJob, hasOpenJobs } from "../../../store/jobs.js";
import { findRetired, refuseRetired } from "../../../store/retired-projects.js";
import type { Reader } from "../../../store/sql.js";
import type { Transaction } from "../../../store/transaction.js";
import type { Context } from "../../context.js";
import type { Call, Handlers } from "../../operation.js";
import { pageSize } from "../paging.js";
import { toFile } from "./messages.js";
import { checkProjectRequest, enterProject, type ProjectRequest } from "./project.js";

export function pullHandlers(context: Context) {
  const { store, checkpoints, wakeups } = context;

  function parseCursor(cursor: bigint): number {
    if (cursor > store.tree.size) throw invalid("cursor is beyond this server's log; start again from 0");
    return Number(cursor);
  }

  return {
    async pull(request, call) {
      const { projectKey, mergeWaitMs } = request;
      checkProjectRequest(context, request);
      const cursor = parseCursor(request.cursor);
      const limit = call.plain ? undefined : pageSize(request.pageSize);
      if (mergeWaitMs > MAX_MERGE_WAIT_MS) throw invalid(`merge_wait_ms is at most ${MAX_MERGE_WAIT_MS}`);

      await wakeups.until(
        call,
        `project:${projectKey}`,
        mergeWaitMs,
        () => !hasOpenJobs(store.db, projectKey),
      );
      const page = await call.write((tx) => {
        recordPull(tx, call, request);
        return readPage(tx, projectKey, cursor, limit);
      });

      const { checkpoint, proof } = checkpoints.since(request.checkpoint);
      if (call.plain) {
        page.files.sort((a, b) => Buffer.compare(Buffer.from(a.filePath), Buffer.from(b.filePath)));
        const root = Buffer.from(checkpoint.rootHash).toString("base64");
        call.setHeader("recall-audit-checkpoint", `${checkpoint.treeSize} ${root}`);
      }
      const authkeyId = call.caller.device?.authkeyId;
      const authkeyExpiresAt = authkeyId && findAuthkey(store.db, authkeyId)?.expiresAt;
      return { projectKey, ...page, checkpoint, proof, authkeyExpiresAt };
    },

    async *watch(request, call) {
      const { projectKey } = request;
      checkProjectRequest(context, request);
      let cursor = parseCursor(request.cursor);
      let held: ProjectRequest["checkpoint"] = request.checkpoint;
      await call.write((tx) => recordPull(tx, call, request));

      yield* wakeups.follow(
        call,
        `project:${projectKey}`,
        () => hasChanges(store.db, projectKey, cursor) || findRetired(store.db, projectKey) !== undefined,
        () => {
          refuseRetired(store.db, projectKey);
          const page = readPage(store.db, projectKey, cursor, MAX_PAGE_ITEMS);
          // The page may hold another process's change, which the checkpoint must cover.
          if (page.cursor > store.tree.size) store.refresh();
          const witnessed = checkpoints.since(held);
          cursor = Number(page.cursor);
          held = witnessed.checkpoint;
          return { ...page, ...witnessed };
        },
      );
    },
  } satisfies Partial<Handlers<typeof SyncService>>;
}

function recordPull(tx: Transaction, call: Call, request: ProjectRequest): void {
  enterProject(tx, call, request);
  tx.record({ action: "pull", subject: { project_key: request.projectKey } });
}

/** Without a `limit`, everything is one page. */
function readPage(db: Reader, projectKey: string, cursor: number, limit: number | undefined) {
  const files: (ReturnType<typeof toFile> & { merging: boolean })[] = [];
  const page = { files, cursor: BigInt(cursor), hasMore: false };
  const hasJobs = hasOpenJobs(db, projectKey);
  let bytes = 0;
  for (const row of changedFiles(db, projectKey, cursor)) {
    bytes += Buffer.byteLength(row.content ?? "") + Buffer.byteLength(row.filePath);
    page.hasMore = limit !== undefined && page.files.length >= (bytes > MAX_FILE_PAGE_BYTES ? 1 : limit);
    if (page.hasMore) break;
    page.files.push({ ...toFile(row, row.content), merging: hasJobs && findOpenJob(db, row) !== undefined });
    page.cursor = BigInt(row.seq + 1);
  }
  return page;
}
