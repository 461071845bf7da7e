// Brings one project's notes to another, on the server. Each note goes as an edit of the newest of its versions that the
// other has had, so nothing that was changed or deleted there comes back, and a second carry brings only what is new.
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { File, Version } from "../../../gen/recall/v1/file_pb.js";
import type { ChangeSchema } from "../../../gen/recall/v1/sync_service_pb.js";
import { MAX_BASE_CANDIDATES } from "../../protocol/limits.js";
import { sha256 } from "../../protocol/sha256.js";
import { allItems } from "../../sdk/pages.js";
import type { Folder } from "../home/state-file.js";
import type { Server } from "../server.js";

/** Few enough that a hook's deadline keeps the batches that came before it. */
const BATCH_NOTES = 100;
/** Keeps a request for bases under what proxies usually allow. */
const MAX_HASHES = 8000;
const MAX_QUESTIONS = 500;
/** The owner erased the note there, or another machine has carried this very version. */
const HARMLESS = ["forgotten", "push_id_reused"];

export interface Carry {
  server: Server;
  from: string;
  to: Pick<Folder, "projectKey" | "remote" | "remoteHost">;
  signal?: AbortSignal;
}

export type Change = MessageInitShape<typeof ChangeSchema>;

/** A note under the old key. */
export interface CarriedNote {
  file: File;
  /** Newest first, under all the names that it has had. */
  versions: Version[];
  /** The newest of them that the new key has had, and the name under which it had that. */
  base?: { filePath: string; sha256: string };
}

/** The old key's notes that have changed since `cursor`, and the cursor that comes after them. */
export async function findChanged(carry: Carry, cursor = 0n) {
  const { server, from: projectKey, signal } = carry;
  const { sync } = server.client;
  const files = new Map<string, File>();
  for (let hasMore = true; hasMore; ) {
    const [page] = (await sync.listChanges({ projects: [{ projectKey, cursor }] }, { signal })).projects;
    if (!page || page.error) throw new Error(page?.error?.message);
    for (const file of page.files) files.set(file.filePath, file);
    ({ cursor, hasMore } = page);
  }
  if (files.size === 0) return { notes: [], cursor };

  const history = await allItems("versions", (pageToken) =>
    sync.listVersions({ projectKey, pageToken }, { signal }),
  );
  const notes = [...files.values()].flatMap((file): CarriedNote[] =>
    file.renamedTo ? [] : [{ file, versions: [] }],
  );
  addVersions(notes, history);
  await addBases(carry, notes);
  return { notes, cursor };
}

/** Goes back through a project's history, in which a path may have been the name of several notes in turn. */
function addVersions(notes: CarriedNote[], history: Version[]): void {
  const at = new Map<string, CarriedNote | undefined>(notes.map((note) => [note.file.filePath, note]));
  for (const version of history) {
    const note = at.get(version.filePath);
    if (!note || version.seq > note.file.seq) {
      if (version.renamedFrom) at.delete(version.renamedFrom);
    } else if (!version.renamedTo) {
      note.versions.push(version);
      if (version.renamedFrom) at.set(version.filePath, undefined).set(version.renamedFrom, note);
    }
  }
}

async function addBases({ server, to, signal }: Carry, notes: CarriedNote[]): Promise<void> {
  const questions = notes.flatMap((note) => {
    // A text that came back keeps its older place, or the edit that led back to it would pass for no edit.
    const hashes = [...new Set(note.versions.flatMap(({ sha256 }) => sha256 || []).reverse())].reverse();
    const names = [...new Set(note.versions.map(({ filePath }) => filePath))];
    return names.flatMap((filePath) =>
      Array.from({ length: Math.ceil(hashes.length / MAX_BASE_CANDIDATES) }, (_, part) => ({
        note,
        filePath,
        sha256: hashes.slice(part * MAX_BASE_CANDIDATES, (part + 1) * MAX_BASE_CANDIDATES),
      })),
    );
  });
  while (questions.length > 0) {
    let hashes = 0;
    const end = questions.findIndex(({ sha256 }, at) => {
      hashes += sha256.length;
      return at === MAX_QUESTIONS || hashes > MAX_HASHES;
    });
    const asked = questions.splice(0, end < 0 ? questions.length : end);
    const files = asked.map(({ filePath, sha256 }) => ({ filePath, sha256 }));
    const { bases } = await server.client.sync.findBases({ projectKey: to.projectKey, files }, { signal });
    for (const [at, { note, filePath }] of asked.entries())
      if (bases[at]) note.base ??= { filePath, sha256: bases[at] };
  }
}

const isRenamed = ({ file, base }: CarriedNote) => base !== undefined && base.filePath !== file.filePath;

/** Whether it was deleted, and then brought back with the text that it had. */
const isRestored = ({ versions }: CarriedNote) => versions[1]?.kind === "delete";

/** Makes the notes' edits, renames and deletes under the new key. */
export async function carryNotes(carry: Carry, notes: CarriedNote[]): Promise<void> {
  const { server, from, signal } = carry;
  // Every machine gives a version the same id, so that it is carried once however often its text recurs.
  const idOf = ({ seq, updatedAt, filePath }: File) => sha256([from, seq, updatedAt, filePath].join("\n"));
  const live = notes.filter(({ file }) => !file.deleted);
  // A name has to be left before another note takes it.
  const waiting = [
    ...live.filter(isRenamed),
    ...live.filter(
      (note) => !isRenamed(note) && (note.base?.sha256 !== note.file.sha256 || isRestored(note)),
    ),
  ];
  while (waiting.length > 0) {
    const filePaths = waiting.slice(0, BATCH_NOTES).map(({ file }) => file.filePath);
    const { files, hasMore } = await server.client.sync.pull({ projectKey: from, filePaths }, { signal });
    const batch = waiting.splice(0, hasMore ? files.length : filePaths.length);
    const changes = batch.flatMap((note): Change[] => {
      const file = files.find(({ filePath }) => filePath === note.file.filePath);
      if (!file || file.deleted) return [];
      const { filePath, content } = file;
      const renamedFrom = isRenamed(note) ? note.base?.filePath : undefined;
      return [{ filePath, content, renamedFrom, baseSha256: note.base?.sha256, pushId: idOf(file) }];
    });
    await pushCarried(carry, changes);
  }

  const deletes = notes.flatMap(({ file, base }) =>
    file.deleted && base
      ? { filePath: base.filePath, deleted: true, baseSha256: base.sha256, pushId: idOf(file) }
      : [],
  );
  while (deletes.length > 0) await pushCarried(carry, deletes.splice(0, BATCH_NOTES));
}

export async function pushCarried({ server, to, signal }: Carry, changes: Change[]): Promise<void> {
  if (changes.length === 0) return;
  const { projectKey, remote, remoteHost } = to;
  // Naming no forget has the server refuse a note that the owner erased there.
  const files = changes.map((change) => ({ ...change, forgottenAt: "" }));
  const batch = { projectKey, remote, remoteHost, sourceEnv: server.sourceEnv, files, omitContent: true };
  const { results } = await server.client.sync.batchPush(batch, { signal });
  const refused = results.find(({ error }) => error && !HARMLESS.includes(error.reason));
  if (refused) throw new Error(`${refused.filePath}: ${refused.error?.message}`);
}
