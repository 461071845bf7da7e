import { systemClock } from "../../platform/clock.js";
import { checkProjectKey } from "../../protocol/names.js";
import { TEAM_FOLDER } from "../../protocol/people.js";
import { hasReason, isDenied } from "../../sdk/recall-error.js";
import { uniqueId } from "../../signing/unique-id.js";
import { ForkError } from "../../sync/checkpoints.js";
import type { Disk } from "../../sync/disk.js";
import { type Changes, SlowLinkError, type SyncReport, syncNotes } from "../../sync/engine.js";
import type { Preview } from "../../sync/preview.js";
import type { SyncChoices as EngineChoices } from "../../sync/run.js";
import { newState, type StateStore, standingOf } from "../../sync/state.js";
import { hasLapsed, recordLapse } from "../home/lapses.js";
import { withLock } from "../home/lock.js";
import { oldKeysOf } from "../home/old-keys.js";
import { readPin, savePin } from "../home/settings.js";
import { type Folder, removeState, shownPath, stateFile, statePath } from "../home/state-file.js";
import { type Problem, ProblemError } from "../problems.js";
import { type Server, type ServerOptions, withServer } from "../server.js";
import { pickUp } from "./carry-folder.js";
import { savedEditsOf, sessionIn } from "./credit.js";
import { type ListedAhead, listAhead } from "./list-ahead.js";
import { checkKey, checkPerson, copiesOfShared } from "./pairing.js";
import { screen } from "./screen.js";
import { type Findings, joinFindings, pendingIn, type Status } from "./status.js";
import { settleIfTeams, wasRemoved } from "./team-folder.js";
import { diskOf, type IdleFolder, refreshFolders, type Target } from "./workspace.js";

export { PREFERENCES, type Preference } from "../../sync/run.js";
export type { Changes, Preview };

export interface SyncChoices extends EngineChoices {
  /** For a caller that has asked about the folders of many directories at once. */
  ahead?: ListedAhead;
  /** The path of a note that the user has just agreed to share. */
  approved?: string;
}

/** What a sync did or, in a dry run, would do, and what it left. */
export interface Report extends Status {
  changes: Changes & Pick<SyncReport, "renamed">;
  previews: Preview[];
}

/** Syncs a directory's folders side by side, each with its own key, state and delete guard. */
export function syncWorkspace(target: Target, choices: SyncChoices = {}, options: ServerOptions = {}) {
  const { signal, dryRun } = choices;
  const work = (server: Server) => syncWith(server, target, choices);
  return withServer(target.env, work, { signal, dryRun, ...options }).catch((error) => {
    // The refusal may be the word that this person has been removed.
    refreshFolders(target);
    throw error;
  });
}

/** The same, for work that has the server in hand. It brings `target.folders` up to date with the grant. */
export async function syncWith(server: Server, target: Target, choices: SyncChoices = {}): Promise<Report> {
  refreshFolders(target);
  const { env, folders } = target;
  const idle: IdleFolder[] = [];
  const asksTogether =
    !choices.sendOnly && (folders.length > 1 || folders.some((folder) => oldKeysOf(env, folder).length > 0));
  const ahead =
    choices.ahead ?? (asksTogether ? await listAhead(server, folders, choices.signal) : undefined);
  const uncarried: Problem[] = [];

  async function sync(folder: Folder): Promise<[Folder, Findings & Partial<SyncReport>]> {
    try {
      const pending = choices.sendOnly && pendingIn(env, folder);
      if (pending && pending.waiting.length === 0) return [folder, pending];
      const copies = folder.name ? [] : await copiesOfShared(server, folder, choices.signal);
      idle.push(...copies);
      const skipFolders = folder.skipFolders?.concat(copies.map(({ name }) => name));
      const news = choices.dryRun ? [] : (ahead?.oldKeysOf(folder) ?? []);
      const { hasCarried, problems } = await pickUp(server, folder, news, choices.signal);
      uncarried.push(...problems);
      const listing = { ahead: hasCarried ? undefined : ahead };
      return [folder, await syncFolder(server, { ...folder, skipFolders }, { ...choices, ...listing })];
    } catch (error) {
      if (!folder.name || !stopsOnly(folder, error)) throw error;
      idle.push({ ...folder, name: folder.name, reason: error.message });
      return [folder, standingOf(newState())];
    }
  }

  // The listing may have told of a wider grant, or a narrower one.
  refreshFolders(target);
  const syncs = target.folders.map(sync);
  // Each must have let go of its lock before the first failure is thrown.
  await Promise.allSettled(syncs);
  const first = await Promise.all(syncs);
  // So may that of a folder which has listed by itself.
  refreshFolders(target);
  const found = await Promise.all(
    target.folders.map((folder) => first.find(([{ name }]) => name === folder.name) ?? sync(folder)),
  );
  const refused = idle.filter(({ name }) => !target.idle.some((other) => other.name === name));
  const paths = (change: keyof Changes) =>
    found.flatMap(([folder, report]) => report[change]?.map((path) => shownPath(folder, path)) ?? []);
  const changes = {
    ...{ sent: paths("sent"), merged: paths("merged"), deleted: paths("deleted") },
    ...{ received: paths("received"), removed: paths("removed"), refilled: paths("refilled") },
    renamed: found.flatMap(([folder, { renamed = [] }]) =>
      renamed.map(({ from, to }) => ({ from: shownPath(folder, from), to: shownPath(folder, to) })),
    ),
  };
  const previews = found.flatMap(([folder, { previews = [] }]) =>
    previews.map((preview) => ({ ...preview, path: shownPath(folder, preview.path) })),
  );
  const status = joinFindings({ ...target, idle: [...target.idle, ...refused] }, found);
  return { changes, previews, ...status, problems: [...status.problems, ...uncarried] };
}

/** Whether the error keeps this machine out of one shared folder, which is no reason for the rest to stop. */
export function stopsOnly({ name }: Folder, error: unknown): error is Error {
  return (
    name !== undefined &&
    (isDenied(error) ||
      hasReason(error, "remote_mismatch") ||
      (error instanceof ProblemError && !["fork", "slow"].includes(error.problem.kind)))
  );
}

/** The engine's only caller. It waits until no other Recall process is syncing the folder. */
export async function syncFolder(server: Server, folder: Folder, choices: SyncChoices = {}) {
  const { env, url, client, sourceEnv } = server;
  checkProjectKey(folder.projectKey);
  await checkPerson(server, folder, choices.dryRun);
  const superseded = await checkKey(server, folder, choices.signal);
  if (!choices.dryRun) for (const other of superseded) removeState(env, other);

  async function sync(signal?: AbortSignal, requireLock = () => {}): Promise<SyncReport> {
    const [store, pin] = [stateFile(env, { ...folder, isChecked: true }), readPin(env, url)];
    const edits = choices.dryRun ? undefined : savedEditsOf(env, folder);
    // What was queued during a lapse must not go, even if its file has been put right since.
    const dropsQueued = folder.readOnly || (folder.name === TEAM_FOLDER && hasLapsed(env, folder));
    if (dropsQueued) edits?.clear();
    // Where nothing may be sent, removing a file is how an edit that is held gets taken back.
    const isRefilled = folder.readOnly || (choices.missingNotes !== "delete" && wasRemoved(env, folder));
    const report = await syncNotes({
      ...folder,
      ...choices,
      ...choices.ahead?.of(folder),
      ...(isRefilled && { missingNotes: "restore" }),
      ...{ signal, pin, sourceEnv, client: client.sync, clock: systemClock, newId: uniqueId },
      session: choices.session ?? sessionIn(env),
      edits: folder.readOnly ? undefined : edits,
      store: checkingFirst(dropsQueued ? withNothingQueued(store) : store, ["save"], requireLock),
      disk: checkingFirst<Disk>(
        diskOf(env, folder),
        ["commit", "remove", "setAside", "discard"],
        requireLock,
      ),
      screen: (filePath, content) =>
        screen({ server, folder, filePath, content, signal, approved: choices.approved }),
    }).catch(async (error) => {
      // A sync that only sends is not told the grant.
      if (folder.name === TEAM_FOLDER && isDenied(error) && !choices.dryRun) await recordLapse(env, folder);
      throw asProblem(error);
    });
    if (!choices.dryRun) await settleIfTeams(env, folder);
    const verifierKey = !pin && !choices.dryRun && store.load().checkpoint?.verifierKey;
    if (verifierKey) await savePin(env, url, { verifierKey });
    return report;
  }

  // A dry run writes nothing, not even a lock.
  return choices.dryRun ? sync(choices.signal) : withLock(statePath(env, folder), choices.signal, sync);
}

/** Writes that are queued have passed the screen already. Their texts are on the disk, where they meet it again. */
function withNothingQueued(store: StateStore): StateStore {
  return { ...store, load: () => ({ ...store.load(), outbox: [], heldIndexEdits: [] }) };
}

/** The same object, except that each of those methods first calls `check`. */
function checkingFirst<Part extends object>(part: Part, methods: (keyof Part)[], check: () => void): Part {
  const checked = methods.map((name) => [
    name,
    (...args: unknown[]) => {
      check();
      return (part[name] as (...args: unknown[]) => unknown)(...args);
    },
  ]);
  return { ...part, ...Object.fromEntries(checked) };
}

/** Gives the engine's own errors the words of a problem. Any other is returned as it is. */
export function asProblem(error: unknown): unknown {
  if (error instanceof SlowLinkError) return new ProblemError({ kind: "slow", isCutOff: true });
  return error instanceof ForkError
    ? new ProblemError({ kind: "fork", fork: error.fork, isNew: true })
    : error;
}
