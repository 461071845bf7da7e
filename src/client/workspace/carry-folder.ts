// A carry as one folder lives through it: the move to the new key, and the picking up of what comes later under the old.
import type { ProjectChanges } from "../../../gen/recall/v1/sync_service_pb.js";
import { toServerFile } from "../../sync/fetch.js";
import { baseOf, type FileState, newState, type SyncState } from "../../sync/state.js";
import { type OldKey, saveOldKey } from "../home/old-keys.js";
import { type Folder, savedFolder, stateFile } from "../home/state-file.js";
import type { Problem } from "../problems.js";
import type { Server } from "../server.js";
import { type CarriedNote, type Carry, type Change, carryNotes, findChanged, pushCarried } from "./carry.js";
import { announceCarry } from "./other-projects.js";

/**
 * Carries the notes of `from` to the folder's key. If the directory has synced with `from`, it keeps its bases, so that
 * its unsent edits and deletes go to the new key as what they are. None goes to the old one: it may have been written
 * since origin changed, and so about another repository.
 */
export async function carryTo(server: Server, from: string, to: Folder, signal?: AbortSignal): Promise<void> {
  const { env } = server;
  const carry = { server, from, to, signal };
  const state = savedFolder(env, { dir: to.dir, projectKey: from })?.state;
  const { notes, cursor } = await findChanged(carry);
  const behind = state ? basesBehind(state, notes) : [];

  // A note that is new there starts as this disk knows it, and so what has happened to it since is carried as well.
  const starts = behind.filter(({ note }) => !note.base);
  for (const { note, filePath, version } of starts) {
    await pushVersion(carry, version.id, { filePath });
    note.base = { filePath, sha256: version.sha256 };
  }
  await carryNotes(carry, notes);
  for (const { note, version } of behind.filter(({ note, version }) => note.base?.sha256 !== version.sha256))
    await pushVersion(carry, version.id, {
      filePath: note.base?.filePath,
      baseSha256: note.base?.sha256,
      historyOnly: true,
    });

  await announceCarry(server, from, to.projectKey, signal);
  await saveOldKey(env, to, from, cursor);
  if (state && !state.needsBases && !savedFolder(env, to)?.state.lastSyncAt)
    await stateFile(env, to).save(withBasesOnly(state, notes));
}

async function pushVersion(carry: Carry, versionId: bigint, change: Change) {
  const { server, from: projectKey, signal } = carry;
  const { content } = await server.client.sync.getVersion({ projectKey, versionId }, { signal });
  await pushCarried(carry, [{ ...change, content }]);
}

/** The directory's bases that are not their note's present text and name. An erased text cannot be read. */
function basesBehind({ files }: SyncState, notes: CarriedNote[]) {
  return notes.flatMap((note) => {
    const names = [...new Set(note.versions.map(({ filePath }) => filePath))];
    return names.flatMap((filePath) => {
      const [base, { file }] = [baseOf(files[filePath]), note];
      const version = base ? note.versions.find(({ sha256 }) => sha256 === base) : undefined;
      const isCurrent = filePath === file.filePath && base === file.sha256;
      const isErased = file.forgottenAt !== files[filePath]?.forgottenAt && file.forgottenAt !== undefined;
      return version && !isCurrent && !isErased ? { note, filePath, version } : [];
    });
  });
}

function withBasesOnly({ files, notices, heldIndexEdits }: SyncState, notes: CarriedNote[]): SyncState {
  const kept: Record<string, FileState> = {};
  for (const [path, { bases, held, damage }] of Object.entries(files)) kept[path] = { bases, held, damage };
  // The new key never hears of a note that was erased, and this disk must still drop it.
  for (const { file } of notes) {
    const known = file.deleted && file.forgottenAt ? kept[file.filePath] : undefined;
    if (known) known.server = toServerFile(file);
  }
  return { ...newState(), needsBases: false, files: kept, notices, heldIndexEdits };
}

export interface OldKeyNews extends OldKey {
  changes?: ProjectChanges;
}

/** Carries what is new under the old keys. One that fails is a problem to tell, and stops no sync. */
export async function pickUp(server: Server, to: Folder, news: OldKeyNews[], signal?: AbortSignal) {
  const problems: Problem[] = [];
  let hasCarried = false;
  for (const { projectKey: from, cursor, changes } of news) {
    if (!changes) continue;
    if (changes.error?.reason === "foreign_cursor") await saveOldKey(server.env, to, from, 0n);
    else if (changes.carriedTo !== to.projectKey) await saveOldKey(server.env, to, from);
    else if (changes.files.length > 0) {
      hasCarried = true;
      try {
        const carry = { server, from, to, signal };
        const changed = await findChanged(carry, BigInt(cursor));
        await carryNotes(carry, changed.notes);
        await saveOldKey(server.env, to, from, changed.cursor);
      } catch (error) {
        const reason = `notes that were written under this old key have not been carried here: ${(error as Error).message}`;
        problems.push({ kind: "skipped", path: from, cause: { kind: "worded", reason } });
      }
    }
  }
  return { hasCarried, problems };
}
