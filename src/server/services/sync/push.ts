import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Change, ChangeResultSchema, SyncService } from "../../../../gen/recall/v1/sync_service_pb.js";
import { MAX_PAGE_ITEMS } from "../../../protocol/limits.js";
import { invalid, Refusal } from "../../../protocol/refusal.js";
import type { Transaction } from "../../../store/transaction.js";
import type { Context } from "../../context.js";
import type { Handlers } from "../../operation.js";
import { applyChange, parseChange } from "./apply-change.js";
import { checkProjectRequest, checkProjectWrite, enterProject, parseSource } from "./project.js";

/** A batch is written in slices this long, so that other requests get their turn between them. */
const SLICE_MS = 20;

const NO_CHECKPOINT = { checkpoint: undefined, proof: [] };

type Result = MessageInitShape<typeof ChangeResultSchema>;

export function pushHandlers(context: Context) {
  return {
    async push(request, call) {
      const { projectKey, filePath } = request;
      checkProjectWrite(context, request);
      const push = parseChange(projectKey, parseSource(call, request.sourceEnv), request);
      const answer = await call.write((tx) => {
        enterProject(tx, call, request);
        return applyChange(context, tx, push);
      });
      // A plain route shows no checkpoint, so none is signed for it.
      const { checkpoint, proof } = call.plain
        ? NO_CHECKPOINT
        : context.checkpoints.since(request.checkpoint);
      return { projectKey, filePath, checkpoint, proof, ...answer };
    },

    async batchPush(request, call) {
      const { projectKey, files } = request;
      checkProjectRequest(context, request);
      if (files.length > MAX_PAGE_ITEMS)
        throw invalid(`a batch holds at most ${MAX_PAGE_ITEMS} files; split it`);
      const sourceEnv = parseSource(call, request.sourceEnv);

      const results: Result[] = [];
      const apply = (tx: Transaction, change: Change): Result => ({
        filePath: change.filePath,
        ...applyChange(context, tx, parseChange(projectKey, sourceEnv, change)),
      });

      while (results.length < files.length) {
        const rest = files.slice(results.length);
        const done = await call.write((tx) => {
          enterProject(tx, call, request);
          try {
            // A savepoint for each change costs more than the change, so the first try hopes for no refusal.
            return tx.attempt(() => sliceOf(rest, (change) => apply(tx, change)));
          } catch (error) {
            if (!(error instanceof Refusal)) throw error;
            return sliceOf(rest, (change) => orRefusal(change, () => tx.attempt(() => apply(tx, change))));
          }
        });
        results.push(...done);
      }
      return { results, ...context.checkpoints.since(request.checkpoint) };
    },
  } satisfies Partial<Handlers<typeof SyncService>>;
}

/** Applies as many of the changes as one slice has time for, and at least one. */
function sliceOf(changes: Change[], apply: (change: Change) => Result): Result[] {
  const deadline = performance.now() + SLICE_MS;
  const results = [];
  for (const change of changes) {
    results.push(apply(change));
    if (performance.now() > deadline) break;
  }
  return results;
}

function orRefusal({ filePath }: Change, apply: () => Result): Result {
  try {
    return apply();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { filePath: filePath.toWellFormed(), error: { reason: error.reason, message: error.message } };
  }
}
