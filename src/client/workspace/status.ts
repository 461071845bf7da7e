import * as v from "valibot";
import { sha256 } from "../../protocol/sha256.js";
import { findPending, type Pending } from "../../sync/pending.js";
import { type Cause, DAMAGE, type Notice, REMARKS, type Standing } from "../../sync/state.js";
import { withLock } from "../home/lock.js";
import { readSaved, writeSaved } from "../home/saved-file.js";
import { type Folder, shownPath, stateFile, statePath } from "../home/state-file.js";
import { authkeyProblems, explain, ofKind, type Problem, pathsOf } from "../problems.js";
import { diskOf, holdsNotes, type IdleFolder, type Target, type Workspace } from "./workspace.js";

export interface Status {
  problems: Problem[];
  lastSyncAt?: string;
  authkeyExpiresAt?: string;
}

/** What a look at a folder, or a sync of it, has found. */
export type Findings = Standing & Partial<Pending> & { refilled?: string[]; isSlow?: boolean };

export function pendingIn(env: NodeJS.ProcessEnv, folder: Folder): Pending {
  return findPending(diskOf(env, folder), stateFile(env, folder).load(), folder.skipFolders);
}

/** What is waiting, held or clashing. Quick: it takes no lock, makes no request and changes nothing. */
export function statusOf(workspace: Target): Status {
  const { env, folders } = workspace;
  const found = folders.map((folder): [Folder, Findings] => [folder, pendingIn(env, folder)]);
  return joinFindings(workspace, found);
}

const LISTED = ["waiting", "missing", "refilled", "held"] as const;

/** Makes one status of the folders' findings, with each path as the owner knows it. */
export function joinFindings({ env, idle }: Target, all: [Folder, Findings][]): Status {
  const first = <Field extends keyof Findings>(field: Field) =>
    all.find(([, found]) => found[field])?.[1][field];
  const shown = <Item extends object>(itemsOf: (found: Findings) => Item[] | undefined) =>
    all.flatMap(([folder, found]) => itemsOf(found)?.map((item) => withShownPath(folder, item)) ?? []);
  const notices = shown(({ notices }) => notices);
  const damaged = shown(({ damaged }) => damaged);
  const pathsWith = (kind: string, items: (Notice | (typeof damaged)[number])[]) =>
    items.flatMap((item) => (item.kind === kind && "path" in item ? item.path : []));
  const lists = [
    ...REMARKS.map((kind) => ({ kind, paths: [...new Set(pathsWith(kind, notices))] })),
    ...LISTED.map((kind) => ({
      kind,
      paths: all.flatMap(([folder, found]) => found[kind]?.map((path) => shownPath(folder, path)) ?? []),
    })),
    ...DAMAGE.map((damage) => ({ kind: "damaged" as const, damage, paths: pathsWith(damage, damaged) })),
  ];
  const [fork, authkeyExpiresAt, carriedTo] = [first("fork"), first("authkeyExpiresAt"), first("carriedTo")];
  const isNew = notices.some(({ kind }) => kind === "healed");
  return {
    lastSyncAt: first("lastSyncAt"),
    authkeyExpiresAt,
    problems: [
      ...(fork ? [{ kind: "fork", fork, isNew } as const] : []),
      ...(carriedTo ? [{ kind: "carried", projectKey: carriedTo } as const] : []),
      ...notices.filter((notice) => notice.kind === "declined" || "movedTo" in notice || "session" in notice),
      ...lists.filter(({ paths }) => paths.length > 0),
      ...shown(({ skipped }) => skipped).map((entry) => ({ kind: kindOf(entry.cause), ...entry })),
      // A folder that cannot sync is no loss unless it holds notes, or sessions count on what it would get.
      ...idle
        .filter((folder) => folder.isAnnounced || holdsNotes(env, folder))
        .map((folder) => idleProblem(env, folder)),
      ...shown(({ clashes }) => clashes).map((clash) => ({ kind: "clash", ...clash }) as const),
      ...(first("isSlow") ? [{ kind: "slow", isCutOff: false } as const] : []),
      ...authkeyProblems(authkeyExpiresAt),
    ],
  };
}

function withShownPath<Item extends object>(folder: Folder, item: Item): Item {
  return "path" in item ? { ...item, path: shownPath(folder, `${item.path}`) } : item;
}

function kindOf({ kind }: Cause) {
  if (kind === "busy" || kind === "justEmptied") return "postponed" as const;
  return kind === "notMarkdown" ? ("passedOver" as const) : ("skipped" as const);
}

function idleProblem(env: NodeJS.ProcessEnv, { name, reason, formerly, isLeft }: IdleFolder): Problem {
  if (isLeft) return { kind: "left", path: `${name}/` };
  if (!formerly) return { kind: "skipped", path: `${name}/`, cause: { kind: "worded", reason } };
  return { kind: "unshared", path: `${name}/`, hasEdits: pendingIn(env, formerly).waiting.length > 0 };
}

const TOLD = v.strictObject({ sha256: v.array(v.string()) });

/** Without this file a problem is only told once more, so a damaged one is passed over, and replaced. */
function readTold(env: NodeJS.ProcessEnv, project: Folder): string[] {
  try {
    return readSaved(statePath(env, project, "told"), TOLD, "remove it")?.sha256 ?? [];
  } catch {
    return [];
  }
}

const digest = (problem: Problem) => sha256(explain(problem));

/** Those of the problems that were not among the last that somebody was told. */
export function untold({ env, folders }: Workspace, problems: Problem[]): Problem[] {
  const told = new Set(readTold(env, folders[0]));
  return problems.filter((problem) => !told.has(digest(problem)));
}

/**
 * Records that somebody has been told these problems, which are all that there are now. Until then they stay saved,
 * however often a hook in the background has met them.
 */
export async function markTold(target: Target, problems: Problem[], maxWaitMs?: number) {
  const { env, folders } = target;
  await clearNotices(target, problems, maxWaitMs);
  // If the same thing happens again it is news again, so only what still stands is remembered.
  const standing = problems.filter((problem) => !isEvent(problem)).map(digest);
  const [project] = folders;
  if (project && standing.join() !== readTold(env, project).join())
    await writeSaved(statePath(env, project, "told"), { sha256: standing });
}

const isEvent = ({ kind }: Problem) =>
  ["declined", "setAside", "movedOut", "afterUndo", ...REMARKS].includes(kind);

/** Drops the saved notices of those problems that are told only once. */
export async function clearNotices({ env, folders }: Target, problems: Problem[], maxWaitMs?: number) {
  const isHealed = ofKind(problems, "fork").some(({ isNew }) => isNew);
  const isTold = (notice: Notice) =>
    notice.kind === "healed" ? isHealed : pathsOf(problems, notice.kind).includes(notice.path);
  for (const folder of problems.some(isEvent) || isHealed ? folders : []) {
    const signal = maxWaitMs ? AbortSignal.timeout(maxWaitMs) : undefined;
    await withLock(statePath(env, folder), signal, async () => {
      const store = stateFile(env, folder);
      const state = store.load();
      const notices = state.notices.filter((notice) => !isTold(withShownPath(folder, notice)));
      if (notices.length < state.notices.length) await store.save({ ...state, notices });
    });
  }
}
