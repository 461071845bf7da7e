import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Change, ChangeResultSchema, SyncService } from "../../../gen/recall/v1/sync_service_pb.js";
import { applyChange, type ChangeOutcome, parseChange } from "../../notes/changes.js";
import { MAX_PAGE_ITEMS } from "../../protocol/limits.js";
import { invalid, orRefusal, Refusal } from "../../protocol/refusal.js";
import type { Transaction } from "../../store/transaction.js";
import type { Context } from "../context.js";
import type { Handlers } from "../operation.js";
import { checkProjectRequest, parseSource, toErrorDetail, writeInProject } from "./project-request.js";

/** A batch is written in slices this long, so that other requests get their turn between them. */
const SLICE_MS = 20;

const NO_CHECKPOINT = { checkpoint: undefined, proof: [] };

/** What became of one change of a batch. */
interface Outcome extends Pick<ChangeOutcome, "merge"> {
  result: MessageInitShape<typeof ChangeResultSchema>;
}

/** Sending changes. */
export function syncHandlers(context: Context) {
  const { config, checkpoints, merges } = context;
  const policy = { merges: config.mergeEnabled, hasWorker: merges.hasWorker };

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
            return sliceOf(rest, (change) => outcomeOf(change, () => tx.attempt(() => apply(tx, change))));
          }
        });
        for (const { result, merge } of outcomes) {
          results.push(result);
          if (merge) merges.succeeded(merge);
        }
      }
      return { results, ...checkpoints.since(request.checkpoint) };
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

function outcomeOf({ filePath }: Change, apply: () => Outcome): Outcome {
  const outcome = orRefusal(apply);
  if (!(outcome instanceof Refusal)) return outcome;
  return { result: { filePath: filePath.toWellFormed(), error: toErrorDetail(outcome) } };
}
