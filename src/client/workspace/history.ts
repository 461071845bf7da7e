import { MAX_PAGE_ITEMS } from "../../protocol/limits.js";
import { sha256 } from "../../protocol/sha256.js";
import { allItems } from "../../sdk/pages.js";
import { type Server, withServer } from "../server.js";
import { pendingIn } from "./status.js";
import { type Report, syncWith } from "./sync.js";
import { type Note, readText, type Target } from "./workspace.js";

const MAX_SEARCH_PAGE = 100;

/** Reads pages of at most `maxPageSize` until it has `limit` items, or there are no more. */
async function firstItems<Item>(
  limit: number,
  maxPageSize: number,
  read: (page: { pageSize: number; pageToken: string }) => Promise<[Item[], nextPageToken: string]>,
) {
  const items: Item[] = [];
  for (let pageToken = ""; ; ) {
    const [page, next] = await read({ pageSize: Math.min(limit - items.length, maxPageSize), pageToken });
    if (items.push(...page) >= limit || next === "") return { items, hasMore: next !== "" };
    pageToken = next;
  }
}

/** The newest versions of one note, or of all in the project. */
export function listVersions(target: Target, note: Note | undefined, limit: number) {
  const of = { projectKey: (note ?? target).projectKey, filePath: note?.filePath };
  return withServer(target.env, ({ client }) =>
    firstItems(limit, MAX_PAGE_ITEMS, (page) =>
      client.sync.listVersions({ ...of, ...page }).then((found) => [found.versions, found.nextPageToken]),
    ),
  );
}

export interface SearchOptions {
  /** One of the words is enough, in any of its forms. */
  anyWord?: boolean;
  /** The projects to search, in place of the target's. */
  projectKeys?: string[];
}

/** The notes that hold every word, best first. With an empty key, in every project that this machine may read. */
export function searchNotes(target: Target, text: string, limit: number, options: SearchOptions = {}) {
  const query = { text, projectKey: options.projectKeys?.length ? "" : target.projectKey, ...options };
  return withServer(target.env, ({ client }) =>
    firstItems(limit, MAX_SEARCH_PAGE, (page) =>
      client.sync.search({ ...query, ...page }).then((found) => [found.matches, found.nextPageToken]),
    ),
  );
}

export interface Side {
  label: string;
  text: string;
}

/** Two texts to compare: the versions given, or else the server's and the disk's, or else the note's last change. */
export function sidesOf(target: Target, note: Note, from?: number, to?: number): Promise<[Side, Side]> {
  const { projectKey, filePath } = note;
  return withServer(target.env, async ({ client: { sync } }) => {
    const { versions } = await sync.listVersions({ projectKey, filePath });
    const names = [filePath, ...versions.flatMap((version) => [version.filePath, version.renamedFrom])];

    async function read(versionId: bigint | undefined): Promise<Side> {
      if (versionId === undefined) return { label: "nothing", text: "" };
      const { version, content } = await sync.getVersion({ projectKey, versionId });
      const name = `version ${versionId}`;
      if (!version || !names.includes(version.filePath))
        throw new Error(`${name} is not one of ${filePath}; 'recall log FILE' lists those that are`);
      if ((content === undefined ? "" : sha256(content)) !== version.sha256)
        throw new Error(`${name} does not match its hash; run 'recall-server check' on the server`);
      return {
        label: `${name}, ${version.kind} from ${version.sourceEnv || "unknown"}`,
        text: content ?? "",
      };
    }

    const [current, ...earlier] = versions.filter(({ kind }) => kind !== "sent");
    if (from) return [await read(BigInt(from)), await read(to ? BigInt(to) : current?.id)];

    const local = readText(target, note);
    if (!current && local === undefined) throw new Error(`there is no ${filePath}, here or on the server`);
    const server = await read(current?.id);
    if (local !== undefined && local !== server.text) return [server, { label: "this disk", text: local }];
    return [await read(earlier.find(({ sha256 }) => sha256 !== current?.sha256)?.id), server];
  });
}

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

/** Brings back a version of a note. Without one, it is the version before the current text. */
export function restoreNote(target: Target, { path, projectKey, filePath }: Note, version = 0) {
  return restoreBetweenSyncs(target, async ({ client, sourceEnv }) => {
    const versionId = BigInt(version);
    const { file, restored } = await client.sync.restoreFile({ projectKey, filePath, sourceEnv, versionId });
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
    const request = { projectKey: target.projectKey, sourceEnv, at };
    const { deleted } = await sync.restoreProject({ ...request, dryRun: true });
    const unlisted = deleted.find((path) => mayDelete?.includes(path) === false);
    if (unlisted)
      throw new Error(`${unlisted} has just been written, so nothing was restored; run this again`);
    const done = await sync.restoreProject(request);
    return { restored: done.restored, deleted: done.deleted };
  });
}
