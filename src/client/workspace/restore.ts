import { allItems } from "../../sdk/pages.js";
import { type Server, withServer } from "../server.js";
import { sessionIn } from "./credit.js";
import { withNearName } from "./missing-note.js";
import { pendingIn } from "./status.js";
import { type Report, syncWith } from "./sync.js";
import type { Note, Target } from "./workspace.js";

/** The paths that a restore writes, and those that it deletes. */
export interface Restore {
  restored: string[];
  deleted: string[];
  versionId?: bigint;
}

/** Unsent edits go first, or they would be merged into the restored text and never be a version of their own. */
function restoreBetweenSyncs(target: Target, restore: (server: Server) => Promise<Restore>) {
  return withServer(target.env, async (server): Promise<Restore & { report: Report }> => {
    await syncWith(server, target);
    return { ...(await restore(server)), report: await syncWith(server, target) };
  });
}

/** Brings back a version of a note, or what it was at a time. With neither, it is the version before the current text. */
export function restoreNote(target: Target, note: Note, { version = 0, at = "" } = {}) {
  const { path, projectKey, filePath } = note;
  return restoreBetweenSyncs(target, async (server) => {
    const request = {
      projectKey,
      filePath,
      sourceEnv: server.sourceEnv,
      session: sessionIn(target.env),
      versionId: BigInt(version),
      at,
    };
    const { file, restored } = await withNearName(
      server,
      target,
      note,
      server.client.sync.restoreFile(request),
    );
    // The note may have been renamed since. It is still in the same folder.
    const shown = path.slice(0, -filePath.length) + (file?.filePath ?? filePath);
    const [written, deleted] = restored?.sha256 ? [[shown], []] : [[], [shown]];
    return { restored: written, deleted, versionId: restored?.id };
  });
}

/** What `restoreProject` would do, to the unsent edits on this disk too. It changes nothing. */
export function previewRestore(target: Target, at: string): Promise<Restore> {
  const { env, projectKey, folders } = target;
  return withServer(env, async ({ client: { sync } }) => {
    const { restored, deleted } = await sync.restoreProject({ projectKey, at, dryRun: true });
    const [folder] = folders;
    const listed = new Set([...restored, ...deleted]);
    const unsent = folder ? pendingIn(env, folder).waiting.filter((path) => !listed.has(path)) : [];
    if (unsent.length === 0) return { restored, deleted };

    // The server did not list these, so it has each as it was at that time.
    const files = await allItems("files", (pageToken) => sync.listFiles({ projectKey, pageToken }));
    const existed = new Set(files.filter((file) => !file.deleted).map(({ filePath }) => filePath));
    return {
      restored: [...restored, ...unsent.filter((path) => existed.has(path))],
      deleted: [...deleted, ...unsent.filter((path) => !existed.has(path))],
    };
  });
}

/** Makes the project what it was at a time. With `mayDelete`, it refuses to delete any note that is not listed there. */
export function restoreProject(target: Target, at: string, mayDelete?: string[]) {
  return restoreBetweenSyncs(target, async ({ client: { sync }, sourceEnv }) => {
    const request = { projectKey: target.projectKey, sourceEnv, session: sessionIn(target.env), at };
    const { deleted } = await sync.restoreProject({ ...request, dryRun: true });
    const unlisted = deleted.find((path) => mayDelete?.includes(path) === false);
    if (unlisted)
      throw new Error(`${unlisted} has just been written, so nothing was restored; run this again`);
    const done = await sync.restoreProject(request);
    return { restored: done.restored, deleted: done.deleted };
  });
}
