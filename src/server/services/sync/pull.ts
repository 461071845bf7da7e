import type { SyncService } from "../../../../gen/recall/v1/sync_service_pb.js";
import { refuseRetired } from "../../../notes/projects.js";
import { MAX_FILE_PAGE_BYTES, MAX_PAGE_ITEMS } from "../../../protocol/limits.js";
import { invalid } from "../../../protocol/refusal.js";
import { findAuthkey } from "../../../store/credentials.js";
import { changedFiles, hasChanges } from "../../../store/files.js";
import { findRetired } from "../../../store/projects.js";
import type { Reader } from "../../../store/sql.js";
import type { Transaction } from "../../../store/transaction.js";
import type { Context } from "../../context.js";
import type { Handlers } from "../../operation.js";
import { pageSize } from "../paging.js";
import { checkProjectRequest, type ProjectRequest, toFile, writeInProject } from "./messages.js";

export function pullHandlers(context: Context) {
  const { store, checkpoints, wakeups } = context;

  function parseCursor(cursor: bigint): number {
    if (cursor > store.tree.size) throw invalid("cursor is beyond this server's log; start again from 0");
    return Number(cursor);
  }

  return {
    async pull(request, call) {
      const { projectKey } = request;
      checkProjectRequest(context, request);
      const cursor = parseCursor(request.cursor);
      const limit = call.plain ? undefined : pageSize(request.pageSize);
      const page = await writeInProject(call, request, (tx) => {
        recordPull(tx, projectKey);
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
      await writeInProject(call, request, (tx) => recordPull(tx, projectKey));

      yield* wakeups.follow(
        call,
        `project:${projectKey}`,
        () => hasChanges(store.db, projectKey, cursor) || findRetired(store.db, projectKey) !== undefined,
        () => {
          refuseRetired(store.db, projectKey);
          const page = readPage(store.db, projectKey, cursor, MAX_PAGE_ITEMS);
          // The page may hold another process's change, which the checkpoint must cover.
          if (page.cursor > store.tree.size) store.refresh();
          const { checkpoint, proof } = checkpoints.since(held);
          cursor = Number(page.cursor);
          held = checkpoint;
          return { ...page, checkpoint, proof };
        },
      );
    },
  } satisfies Partial<Handlers<typeof SyncService>>;
}

function recordPull(tx: Transaction, projectKey: string): void {
  tx.record({ action: "pull", subject: { project_key: projectKey } });
}

/** Without a `limit`, everything is one page. */
function readPage(db: Reader, projectKey: string, cursor: number, limit: number | undefined) {
  const files: ReturnType<typeof toFile>[] = [];
  const page = { files, cursor: BigInt(cursor), hasMore: false };
  let bytes = 0;
  for (const row of changedFiles(db, projectKey, cursor)) {
    bytes += Buffer.byteLength(row.content ?? "") + Buffer.byteLength(row.filePath);
    page.hasMore = limit !== undefined && page.files.length >= (bytes > MAX_FILE_PAGE_BYTES ? 1 : limit);
    if (page.hasMore) break;
    page.files.push(toFile(row, row.content));
    page.cursor = BigInt(row.seq + 1);
  }
  return page;
}
