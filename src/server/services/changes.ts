import { setImmediate as nextTurn } from "node:timers/promises";
import { type Position, type PullRequest, SyncService } from "../../../gen/recall/v1/sync_service_pb.js";
import type { Effort } from "../../notes/clash-authors.js";
import { enterProject, refuseRetired } from "../../notes/projects.js";
import { MAX_PAGE_BYTES, MAX_PAGE_ITEMS } from "../../protocol/limits.js";
import { checkFilePath } from "../../protocol/names.js";
import { invalid, orRefusal, Refusal } from "../../protocol/refusal.js";
import { readContent } from "../../store/contents.js";
import { findAuthkey } from "../../store/credentials.js";
import {
  changedFiles,
  changedProjects,
  type FileRow,
  findFile,
  hasChanges,
  listFiles,
} from "../../store/files.js";
import { membershipOf } from "../../store/people.js";
import { carriedTo, findRetired, retiredProjects } from "../../store/projects.js";
import type { Reader } from "../../store/sql.js";
import type { Transaction } from "../../store/transaction.js";
import { authorize, mayRead, ruleOf } from "../auth/access.js";
import type { Context } from "../context.js";
import type { Call, Handlers } from "../operation.js";
import type { Topic } from "../wakeups.js";
import { cursorAt, positionOf } from "./cursors.js";
import { toErrorDetail, toFile, toWholeFile } from "./messages.js";
import { PageRoom, pageSize } from "./paging.js";
import { checkProjectRequest, type ProjectRequest, writeInProject } from "./project-request.js";

/** The other half of a `ListChanges` answer is kept for a thousand proofs or refusals. */
const MAX_LISTED_BYTES = MAX_PAGE_BYTES / 2;

/** Fetching what has changed. */
export function changeHandlers(context: Context) {
  const { store, checkpoints, wakeups } = context;
  const { db } = store;

  /** Checks a request for changes, and returns the position that it reads from. */
  function startOf(request: ProjectRequest & { cursor: bigint }): number {
    checkProjectRequest(context, request);
    return positionOf(store, request.cursor);
  }

  function authkeyExpiryOf({ caller }: Call): string | undefined {
    const authkeyId = caller.device?.authkeyId;
    return authkeyId && findAuthkey(db, authkeyId)?.expiresAt;
  }

  /** Team notes may have been carried to a key that is beyond this member's grant. */
  function knownCarry({ caller }: Call, projectKey: string): string | undefined {
    const to = carriedTo(db, projectKey);
    return to && mayRead({ ...caller, limits: undefined }, to) ? to : undefined;
  }

  async function pullChanged(request: PullRequest, call: Call, start: number, room: PageRoom) {
    const { files, hasMore, next } = await writeInProject(call, request, (tx) => {
      recordPull(tx, request.projectKey);
      return readChanges(tx, request.projectKey, start, room, toWholeFile);
    });
    return { files, hasMore, cursor: cursorAt(store, next) };
  }

  function pullNamed(request: PullRequest, call: Call, room: PageRoom) {
    const { projectKey, filePaths, cursor } = request;
    if (filePaths.length > MAX_PAGE_ITEMS) throw invalid(`name at most ${MAX_PAGE_ITEMS} files at a time`);
    for (const filePath of filePaths) checkFilePath(filePath);
    return writeInProject(call, request, (tx) => {
      recordPull(tx, projectKey);
      const rows = filePaths.flatMap((filePath) => findFile(tx, { projectKey, filePath }) ?? []);
      const { items, hasMore } = room.fill(rows, (row, effort) => toWholeFile(tx, row, effort));
      return { files: items, hasMore, cursor };
    });
  }

  /** Every file, by path. A text is read by its hash only when it is asked for, so one is in memory at a time. */
  async function pullWhole(request: PullRequest, call: Call) {
    const rows = await writeInProject(call, request, (tx) => {
      recordPull(tx, request.projectKey);
      return listFiles(tx, request.projectKey);
    });
    const files = rows.map(({ filePath, sourceEnv, updatedAt, deleted, sha256 }) => ({
      filePath,
      sourceEnv,
      updatedAt,
      deleted,
      get content() {
        return deleted ? undefined : readContent(db, sha256);
      },
    }));
    return { files };
  }

  return {
    async pull(request, call) {
      const { projectKey } = request;
      const start = startOf(request);
      const room = new PageRoom(pageSize(request.pageSize));
      const page = await (call.plain
        ? pullWhole(request, call)
        : request.filePaths.length > 0
          ? pullNamed(request, call, room)
          : pullChanged(request, call, start, room));

      const { checkpoint, proof } = checkpoints.since(request.checkpoint);
      if (call.plain) {
        const root = Buffer.from(checkpoint.rootHash).toString("base64");
        call.setHeader("recall-audit-checkpoint", `${checkpoint.treeSize} ${root}`);
      }
      return { projectKey, ...page, checkpoint, proof, authkeyExpiresAt: authkeyExpiryOf(call) };
    },

    async *watch(request, call) {
      const { projectKey } = request;
      let position = startOf(request);
      let held: ProjectRequest["checkpoint"] = request.checkpoint;
      await writeInProject(call, request, (tx) => recordPull(tx, projectKey));

      yield* wakeups.follow(
        call,
        `project:${projectKey}`,
        () => hasChanges(db, projectKey, position) || findRetired(db, projectKey) !== undefined,
        () => {
          refuseRetired(db, projectKey);
          const room = new PageRoom(MAX_PAGE_ITEMS);
          const { files, hasMore, next } = readChanges(db, projectKey, position, room, toWholeFile);
          // The page may hold another process's change, which the checkpoint must cover.
          if (next > store.tree.size) store.refresh();
          const { checkpoint, proof } = checkpoints.since(held);
          position = next;
          held = checkpoint;
          return { files, hasMore, cursor: cursorAt(store, next), checkpoint, proof };
        },
      );
    },

    async listChanges(request, call) {
      checkCount(request.projects);
      const room = new PageRoom(pageSize(request.pageSize), MAX_LISTED_BYTES);

      function list(tx: Transaction, position: Position) {
        authorize(call.caller, ruleOf(SyncService.method.listChanges), position);
        const start = startOf(position);
        enterProject(tx, position, { claims: false });
        return { position, ...readChanges(tx, position.projectKey, start, room, toFile) };
      }

      // It changes nothing, but a transaction shows every project at one moment, and commits a device's nonce too.
      const pages = await call.write((tx) => request.projects.map((each) => orRefusal(() => list(tx, each))));
      // A thousand proofs take as long again as the lists did.
      await nextTurn();
      const projects = pages.map((page, index) => {
        if (page instanceof Refusal)
          return { error: toErrorDetail(page), cursor: request.projects[index]?.cursor };
        const { position, files, hasMore, next } = page;
        const { proof } = checkpoints.since(position.checkpoint);
        return {
          files,
          hasMore,
          cursor: cursorAt(store, next),
          proof,
          carriedTo: knownCarry(call, position.projectKey),
        };
      });
      const membership = membershipOf(db, call.caller);
      return {
        projects,
        checkpoint: checkpoints.latest(),
        authkeyExpiresAt: authkeyExpiryOf(call),
        membership,
      };
    },

    watchProjects({ projects }, call) {
      checkCount(projects);
      /** For each key, the position from which a change is news. */
      const positions = new Map<string, number>();
      /** Keys whose position `ListChanges` will refuse. Naming one sends the caller there to learn why. */
      const refused = new Set<string>();
      for (const { projectKey, cursor, checkpoint } of projects) {
        const start = orRefusal(() => {
          checkpoints.requireExtends(checkpoint);
          return positionOf(store, cursor);
        });
        if (start instanceof Refusal) refused.add(projectKey);
        const position = start instanceof Refusal ? 0 : start;
        positions.set(projectKey, Math.min(position, positions.get(projectKey) ?? position));
      }
      let knownRetired = new Set<string>();

      function news() {
        const isTold = (key: string) => positions.has(key) && mayRead(call.caller, key);
        const changed = changedProjects(db, positions).filter(({ projectKey }) => isTold(projectKey));
        const retired = retiredProjects(db).map(({ projectKey }) => projectKey);
        const others = [...refused, ...retired.filter((key) => !knownRetired.has(key))].filter(isTold);
        return {
          changed,
          retired,
          keys: new Set([...changed.map(({ projectKey }) => projectKey), ...others]),
        };
      }

      return wakeups.follow(
        call,
        [...positions.keys()].map((key): Topic => `project:${key}`),
        () => news().keys.size > 0,
        () => {
          const { changed, retired, keys } = news();
          for (const { projectKey, seq } of changed) positions.set(projectKey, seq + 1);
          knownRetired = new Set(retired);
          refused.clear();
          return { projectKeys: [...keys] };
        },
      );
    },
  } satisfies Partial<Handlers<typeof SyncService>>;
}

function checkCount(positions: Position[]): void {
  if (positions.length > MAX_PAGE_ITEMS) throw invalid(`name at most ${MAX_PAGE_ITEMS} projects at a time`);
}

function recordPull(tx: Transaction, projectKey: string): void {
  tx.record({ action: "pull", subject: { project_key: projectKey } });
}

/** As many of the files that changed from `start` on as there is room for, and the position after them. */
function readChanges<File extends { seq: bigint }>(
  db: Reader,
  projectKey: string,
  start: number,
  room: PageRoom,
  show: (db: Reader, row: FileRow, effort: Effort) => File,
) {
  const { items: files, hasMore } = room.fill(changedFiles(db, projectKey, start), (row, effort) =>
    show(db, row, effort),
  );
  const last = files.at(-1);
  return { files, hasMore, next: last ? Number(last.seq) + 1 : start };
}
