import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Change, ChangeResultSchema, SyncService } from "../../../../gen/recall/v1/sync_service_pb.js";
import { MAX_PAGE_ITEMS } from "../../../protocol/limits.js";
import { invalid, Refusal } from "../../../protocol/refusal.js";
import type { Transaction } from "../../../store/transaction.js";
import type { Context } from "../../context.js";
import type { Handlers } from "../../operation.js";
import { applyChange, parseChange } from "./apply-change.js";
import { checkProjectRequest, enterProject, parseSource } from "./project.js";

/** A batch is written in slices this long, so that other requests get their turn between them. */
const SLICE_MS = 20;

type Result = MessageInitShape<typeof ChangeResultSchema>;

export function pushHandlers(context: Context) {
  return {
    async push(request, call) {
      const { projectKey, filePath } = request;
      checkProjectRequest(context, request);
      const push = parseChange(projectKey, parseSource(call, request.sourceEnv), request);
      const answer = await call.write((tx) => {
        enterProject(tx, call, request);
        return applyChange(context, tx, push);
      });
      // A plain route shows no checkpoint, so none is signed for it.
      return {
        projectKey,
        filePath,
        ...answer,
        ...(!call.plain && context.checkpoints.since(request.checkpoint)),
      };
    },

    async batchPush(request, call) {
      const { projectKey, files } = request;
      checkProjectRequest(context, request);
      if (files.length > MAX_PAGE_ITEMS)
        throw invalid(`a batch holds at most ${MAX_PAGE_ITEMS} files; split it`);
      const sourceEnv = parseSource(call, request.sourceEnv);

      function resultOf(tx: Transaction, change: Change): Result {
        try {
          const push = parseChange(projectKey, sourceEnv, change);
          return { filePath: change.filePath, ...tx.attempt(() => applyChange(context, tx, push)) };
        } catch (error) {
          if (!(error instanceof Refusal)) throw error;
          return {
            filePath: change.filePath.toWellFormed(),
            error: { reason: error.reason, message: error.message },
          };
        }
      }

      const results: Result[] = [];
      while (results.length < files.length) {
        await call.write((tx) => {
          enterProject(tx, call, request);
          const deadline = performance.now() + SLICE_MS;
          for (const change of files.slice(results.length)) {
            results.push(resultOf(tx, change));
            if (performance.now() > deadline) break;
          }
        });
      }
      return { results, ...context.checkpoints.since(request.checkpoint) };
    },
  } satisfies Partial<Handlers<typeof SyncService>>;
}
