import { setImmediate as nextTurn } from "node:timers/promises";
import type { Change, SyncService } from "../../../gen/recall/v1/sync_service_pb.js";
import { applyChange, basedOnLastSent } from "../../notes/changes.js";
import { clashAuthors } from "../../notes/clash-authors.js";
import { isUndone } from "../../notes/late-edits.js";
import { type Push, parseChange } from "../../notes/push.js";
import { spaceOf } from "../../notes/spaces.js";
import type { ChangeOutcome } from "../../notes/write.js";
import { MAX_PAGE_BYTES, MAX_PAGE_ITEMS } from "../../protocol/limits.js";
import { invalid, orRefusal, Refusal } from "../../protocol/refusal.js";
import { hasContent, readContent } from "../../store/contents.js";
import type { PushAnswer } from "../../store/files.js";
import { isErasedFrom } from "../../store/forgets.js";
import { Uncomputed } from "../../store/routine.js";
import type { Reader } from "../../store/sql.js";
import type { Transaction } from "../../store/transaction.js";
import type { Context } from "../context.js";
import type { Handlers } from "../operation.js";
import { toErrorDetail } from "./messages.js";
import { encodedBytes, PageRoom } from "./paging.js";
import {
  checkProjectRequest,
  parseAuthor,
  parseSender,
  parseSource,
  writeInProject,
} from "./project-request.js";

/** A batch is written in slices this long, so that other requests get their turn between them. */
const SLICE_MS = 20;

const NO_CHECKPOINT = { checkpoint: undefined, proof: [] };

/** What became of one change of a batch. */
type Outcome = (ChangeOutcome & { push: Push }) | Refusal;

/** Sending changes. */
export function syncHandlers(context: Context) {
  const { config, store, checkpoints, merges } = context;
  const policy = { merges: config.mergeEnabled, hasWorker: merges.hasWorker };

  /** Anyone may read the counts, so they leave out what happens in a member's space. */
  function count(projectKey: string, merge: ChangeOutcome["merge"]): void {
    if (merge && !spaceOf(store.db, projectKey)) merges.succeeded(merge);
  }

  return {
    async push(request, call) {
      const { projectKey, filePath } = request;
      checkProjectRequest(context, request);
      const push = parseChange(request, parseSender(call, request), request);
      // A token's name does not do: several programs may share the token, and would remove each other's lines.
      const keepsNoBases = call.plain && (call.caller.device !== undefined || request.sourceEnv !== "");
      const { answer, merge } = await writeInProject(call, request, (tx) =>
        applyChange(tx, keepsNoBases ? basedOnLastSent(tx, push) : push, policy),
      );
      count(projectKey, merge);
      // The note may be large. Committing it and reading it back would together keep other requests waiting too long.
      if (isNews(push, answer)) await nextTurn();
      // A plain route shows no checkpoint, so none is signed for it.
      const { checkpoint, proof } = call.plain ? NO_CHECKPOINT : checkpoints.since(request.checkpoint);
      const content = isNews(push, answer)
        ? contentOf(store.db, projectKey, { filePath, sha256: answer.sha256 })
        : undefined;
      const clashes =
        answer.clash && !call.plain ? clashAuthors(store.db, { ...push, ...answer }) : undefined;
      return { projectKey, filePath, checkpoint, proof, content, clashes, ...answer };
    },

    async batchPush(request, call) {
      const { projectKey, files } = request;
      checkProjectRequest(context, request);
      if (files.length > MAX_PAGE_ITEMS)
        throw invalid(`a batch holds at most ${MAX_PAGE_ITEMS} files; split it`);
      const sourceEnv = parseSource(call, request.sourceEnv);

      function apply(tx: Transaction, change: Change): Outcome {
        const push = parseChange(request, { sourceEnv, author: parseAuthor(call, change.session) }, change);
        const { answer, merge } = applyChange(tx, push, policy);
        return { push, answer, merge };
      }

      const outcomes: Outcome[] = [];
      while (outcomes.length < files.length) {
        const rest = files.slice(outcomes.length);
        const slice = await writeInProject(call, request, (tx) => applySlice(tx, rest, apply));
        for (const outcome of slice) {
          outcomes.push(outcome);
          if (!(outcome instanceof Refusal)) count(projectKey, outcome.merge);
        }
      }

      const person = call.caller.person ?? "";
      const sessions = new Set(files.map(({ session }) => session).filter(Boolean));
      const undone = [...sessions].filter((session) => isUndone(store.db, { session, person }));

      const results = [];
      for (const [index, outcome] of outcomes.entries()) {
        const filePath = files[index]?.filePath.toWellFormed();
        if (outcome instanceof Refusal) {
          results.push({ filePath, error: toErrorDetail(outcome) });
          continue;
        }
        const { push, answer } = outcome;
        // Reading a history takes a while, so other requests get a turn before each.
        if (answer.clash) await nextTurn();
        const clashes = answer.clash ? clashAuthors(store.db, { ...push, ...answer }) : undefined;
        const sessionUndone = undone.includes(push.author?.session ?? "");
        results.push({ filePath, contentOmitted: isNews(push, answer), clashes, sessionUndone, ...answer });
      }
      if (!request.omitContent) addContents(store.db, projectKey, results);
      return { results, ...checkpoints.since(request.checkpoint) };
    },
  } satisfies Partial<Handlers<typeof SyncService>>;
}

/** Applies as many of the changes as one slice has time for, and at least one. */
function applySlice(
  tx: Transaction,
  changes: Change[],
  apply: (tx: Transaction, change: Change) => Outcome,
): Outcome[] {
  // A savepoint for each change costs more than the change. So a slice first runs under a single one, and runs again
  // with one each only if a change in it is undone.
  try {
    return tx.attempt(() => Array.from(forOneSlice(changes), (change) => apply(tx, change)));
  } catch (error) {
    if (!(error instanceof Refusal || error instanceof Uncomputed)) throw error;
  }
  const outcomes = [];
  try {
    for (const change of forOneSlice(changes))
      outcomes.push(orRefusal(() => tx.attempt(() => apply(tx, change))));
  } catch (error) {
    // A large merge starts the next slice, since its thread sees the changes before it only once they are committed.
    if (!(error instanceof Uncomputed && outcomes.length > 0)) throw error;
  }
  return outcomes;
}

function* forOneSlice(changes: Change[]): Generator<Change> {
  const deadline = performance.now() + SLICE_MS;
  for (const change of changes) {
    yield change;
    if (performance.now() > deadline) return;
  }
}

/** Whether the sender needs the note's text before it can use the answer's hash as a base. */
function isNews({ mode, text }: Push, { deleted, merged, sha256 }: PushAnswer): boolean {
  return !deleted && (merged || mode === "append" || sha256 !== text?.sha256);
}

/** It is read by its hash, so a repeat gets the first answer's text, unless that has been forgotten since. */
function contentOf(
  db: Reader,
  projectKey: string,
  result: { filePath?: string; sha256?: string },
): string | undefined {
  const { filePath = "", sha256 = "" } = result;
  const isGone = !hasContent(db, sha256) || isErasedFrom(db, { projectKey, filePath }, sha256);
  return isGone ? undefined : readContent(db, sha256);
}

/** Gives the results that lack it their content, in order, for as long as the answer has room. */
function addContents(
  db: Reader,
  projectKey: string,
  results: { filePath?: string; sha256?: string; contentOmitted?: boolean }[],
): void {
  const lacking = results.filter(({ contentOmitted }) => contentOmitted);
  if (lacking.length === 0) return;
  const room = new PageRoom(MAX_PAGE_ITEMS, MAX_PAGE_BYTES - encodedBytes(results));
  for (const [index, content] of room
    .fill(lacking, (result) => contentOf(db, projectKey, result))
    .items.entries()) {
    Object.assign(lacking[index] ?? {}, { content, contentOmitted: content === undefined });
  }
}
