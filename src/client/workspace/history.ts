import type { Version } from "../../../gen/recall/v1/file_pb.js";
import { MAX_PAGE_ITEMS } from "../../protocol/limits.js";
import { sha256 } from "../../protocol/sha256.js";
import { allItems } from "../../sdk/pages.js";
import { hasReason } from "../../sdk/recall-error.js";
import { isNotePath } from "../../sync/note-names.js";
import { isBlocked } from "../../sync/scan.js";
import { shownPath } from "../home/state-file.js";
import { type Server, withServer } from "../server.js";
import { missingNote } from "./missing-note.js";
import { type Note, readText, scanFolder, type Target } from "./workspace.js";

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

/** The newest versions of one note, or of all in the project, from the time `since` on. */
export function listVersions(target: Target, note: Note | undefined, limit: number, since = "") {
  const of = { projectKey: (note ?? target).projectKey, filePath: note?.filePath, since };
  return withServer(target.env, ({ client }) =>
    firstItems(limit, MAX_PAGE_ITEMS, (page) =>
      client.sync.listVersions({ ...of, ...page }).then((found) => [found.versions, found.nextPageToken]),
    ),
  );
}

/** Throws, suggesting a near name, unless the server has or had the note. */
export function requireHistory(target: Target, note: Note): Promise<void> {
  return withServer(target.env, async (server) => void (await versionsOf(server, target, note)));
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

const NOTHING: Side = { label: "nothing", text: "" };

/** A note's newest versions, of which there is at least one. */
async function versionsOf(server: Server, target: Target, note: Note): Promise<Version[]> {
  const { versions } = await server.client.sync.listVersions({
    projectKey: note.projectKey,
    filePath: note.filePath,
  });
  if (versions.length === 0) throw await missingNote(server, target, note);
  return versions;
}

export class OtherNotesVersion extends Error {}

/** With `of`, it must be one of that note, whose newest versions those are. */
async function readVersion(
  { client }: Server,
  projectKey: string,
  versionId: bigint,
  of?: [Note, Version[]],
) {
  const { version, content } = await client.sync.getVersion({ projectKey, versionId });
  const name = `version ${versionId}`;
  const isOfNote = ({ filePath, renamedFrom }: Version) =>
    [filePath, renamedFrom].includes(version?.filePath);
  if (!version || (of && version.filePath !== of[0].filePath && !of[1].some(isOfNote)))
    throw new OtherNotesVersion(
      `${name} is not one of ${of?.[0].filePath}; 'recall log FILE' lists those that are`,
    );
  if ((content === undefined ? "" : sha256(content)) !== version.sha256)
    throw new Error(`${name} does not match its hash; run 'recall-server check' on the server`);
  return {
    version,
    label: `${name}, ${version.kind} from ${version.sourceEnv || "unknown"}`,
    text: content ?? "",
  };
}

/** Those that were the note's text at some time. */
const inEffect = (versions: Version[]) => versions.filter(({ kind }) => kind !== "sent");

/** A version of a note with its text, or else the server's current one. A delete is refused, since it has no text. */
export function readNoteVersion(target: Target, note: Note, versionId?: number) {
  return withServer(target.env, async (server) => {
    const versions = await versionsOf(server, target, note);
    const id = versionId ? BigInt(versionId) : (inEffect(versions)[0]?.id ?? 0n);
    const { version, text } = await readVersion(server, note.projectKey, id, [note, versions]);
    if (version.sha256) return { version, text };
    if (version.renamedTo)
      throw new Error(`${note.path} was renamed to ${version.renamedTo}; give that name`);
    const last = inEffect(versions).find((earlier) => earlier.id < id && earlier.sha256);
    throw new Error(
      `${note.path} was deleted in version ${id}${last ? `; give version ${last.id} for its last text` : ""}`,
    );
  });
}

/** Two texts to compare: the versions given, or else the server's and the disk's, or else the note's last change. */
export function sidesOf(target: Target, note: Note, from?: number, to?: number): Promise<[Side, Side]> {
  return withServer(target.env, async (server) => {
    const local = from ? undefined : readText(target, note);
    const versions = await versionsOf(server, target, note).catch((error) =>
      local !== undefined && hasReason(error, "not_found") ? [] : Promise.reject(error),
    );
    const read = async (id: bigint | undefined) =>
      id === undefined ? NOTHING : readVersion(server, note.projectKey, id, [note, versions]);

    const [current, ...earlier] = inEffect(versions);
    if (from) return [await read(BigInt(from)), await read(to ? BigInt(to) : current?.id)];
    const stored = await read(current?.id);
    if (local !== undefined && local !== stored.text) return [stored, { label: "this disk", text: local }];
    return [await read(earlier.find(({ sha256 }) => sha256 !== current?.sha256)?.id), stored];
  });
}

export interface Comparison {
  path: string;
  sides: [Side, Side];
}

/** What the writer of a version changed: from the version that it started from, which may not be the one before it. */
export function changeMadeIn(target: Target, note: Note | undefined, versionId: number): Promise<Comparison> {
  const { projectKey } = note ?? target;
  return withServer(target.env, async (server) => {
    const after = await readVersion(
      server,
      projectKey,
      BigInt(versionId),
      note && [note, await versionsOf(server, target, note)],
    );
    const { baseVersionId, filePath } = after.version;
    const before = baseVersionId ? await readVersion(server, projectKey, baseVersionId) : NOTHING;
    return { path: filePath, sides: [before, after] };
  });
}

/** The first `limit` notes, of all folders, that are not on this disk as they are on the server. */
export function differencesFromServer(target: Target, limit: number) {
  return withServer(target.env, async ({ client: { sync } }) => {
    const comparisons: Comparison[] = [];
    for (const folder of target.folders) {
      const { projectKey } = folder;
      const scan = scanFolder(target.env, folder);
      const files = await allItems("files", (pageToken) => sync.listFiles({ projectKey, pageToken }));
      const live = new Map(files.filter(({ deleted }) => !deleted).map((file) => [file.filePath, file]));
      for (const filePath of [...new Set([...live.keys(), ...scan.notes.keys()])].sort()) {
        const [stored, local] = [live.get(filePath), scan.notes.get(filePath)];
        if (stored?.sha256 === local?.sha256 || isBlocked(scan, filePath) || !isNotePath(filePath)) continue;
        if (comparisons.length === limit) return { comparisons, hasMore: true };
        const path = shownPath(folder, filePath);
        const file = stored && (await sync.getFile({ projectKey, filePath })).file;
        const text = local && readText(target, { path, projectKey, filePath: local.name, folder });
        const before = file
          ? { label: `the server, from ${file.sourceEnv || "unknown"}`, text: file.content ?? "" }
          : NOTHING;
        comparisons.push({
          path,
          sides: [before, { label: local ? "this disk" : "not on this disk", text: text ?? "" }],
        });
      }
    }
    return { comparisons, hasMore: false };
  });
}
