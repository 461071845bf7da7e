import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Change, ChangeResultSchema, SyncService } from "../../../gen/recall/v1/sync_service_pb.js";
import { applyChange, type ChangeOutcome, parseChange } from "../../notes/changes.js";
import { refuseRetired } from "../../notes/projects.js";
import { MAX_FILE_PAGE_BYTES, MAX_PAGE_ITEMS } from "../../protocol/limits.js";
import { invalid, Refusal } from "../../protocol/refusal.js";
import { findAuthkey } from "../../store/credentials.js";
import { changedFiles, hasChanges } from "../../store/files.js";
import { findRetired } from "../../store/projects.js";
import type { Reader } from "../../store/sql.js";
import type { Transaction } from "../../store/transaction.js";
import type { Context } from "../context.js";
import type { Handlers } from "../operation.js";
import { pageSize } from "./paging.js";
import {
  checkProjectRequest,
  type ProjectRequest,
  parseSource,
  toFile,
  writeInProject,
} from "./project-request.js";

/** A batch is written in slices this long, so that other requests get their turn between them. */
const SLICE_MS = 20;

const NO_CHECKPOINT = { checkpoint: undefined, proof: [] };

/** What became of one change of a batch. */
interface Outcome extends Pick<ChangeOutcome, "merge"> {
  result: MessageInitShape<typeof ChangeResultSchema>;
}

/** Sending changes and fetching them. */
export function syncHandlers(context: Context) {
  const { config, store, checkpoints, wakeups, merges } = context;
  const policy = { merges: config.mergeEnabled, hasWorker: merges.hasWorker };

  function parseCursor(cursor: bigint): number {
    if (cursor > store.tree.size) throw invalid("cursor is beyond this server's log; start again from 0");
    return Number(cursor);
  }

  return {
    async push(request, call) {
      const { projectKey, filePath } = request;
      checkProjectRequest(context, request);
      const push = parseChange(projectKey, parseSource(call, request.sourceEnv), request);
      const { answer, merge } = await writeInProject(call, request, (tx) => applyChange(tx, push, policy));
      if (merge) merges.succeeded(merge);
      // A plain route shows no checkpoint, so none is signed for it.
      const { checkpoint, proof } = call.plain ? NO_CHECKPOINT : checkpoints.since(request.checkpoint);
      return { projectKey, filePath, checkpoint, proof, ...answer };
    },

    async batchPush(request, call) {
      const { projectKey, files } = request;
      checkProjectRequest(context, request);
      if (files.length > MAX_PAGE_ITEMS)
        throw invalid(`a batch holds at most ${MAX_PAGE_ITEMS} files; split it`);
      const sourceEnv = parseSource(call, request.sourceEnv);

      function apply(tx: Transaction, change: Change): Outcome {
        const { answer, merge } = applyChange(tx, parseChange(projectKey, sourceEnv, change), policy);
        return { result: { filePath: change.filePath, ...answer }, merge };
      }

      const results: Outcome["result"][] = [];
      while (results.length < files.length) {
        const rest = files.slice(results.length);
        const outcomes = await writeInProject(call, request, (tx) => {
          try {
            // A savepoint for each change costs more than the change. So a slice first runs under a single one, and
            // runs again with one each only if a change in it is refused.
            return tx.attempt(() => sliceOf(rest, (change) => apply(tx, change)));
          } catch (error) {
            if (!(error instanceof Refusal)) throw error;
            return sliceOf(rest, (change) => orRefusal(change, () => tx.attempt(() => apply(tx, change))));
          }
        });
        for (const { result, merge } of outcomes) {
          results.push(result);
          if (merge) merges.succeeded(merge);
        }
      }
      return { results, ...checkpoints.since(request.checkpoint) };
    },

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

/** Applies as many of the changes as one slice has time for, and at least one. */
function sliceOf(changes: Change[], apply: (change: Change) => Outcome): Outcome[] {
  const deadline = performance.now() + SLICE_MS;
  const outcomes = [];
  for (const change of changes) {
    outcomes.push(apply(change));
    if (performance.now() > deadline) break;
  }
  return outcomes;
}

function orRefusal({ filePath }: Change, apply: () => Outcome): Outcome {
  try {
    return apply();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const { reason, message } = error;
    return { result: { filePath: filePath.toWellFormed(), error: { reason, message } } };
  }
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
