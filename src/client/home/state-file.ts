import { rmSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { listDirectory, placeOf } from "../../platform/files.js";
import { sha256 } from "../../protocol/sha256.js";
import {
  type Cause,
  DAMAGE,
  type FileState,
  newState,
  REMARKS,
  type StateStore,
  type SyncState,
} from "../../sync/state.js";
import { FOLDER_NAMES, type FolderKind, type FolderName, kindOfKey } from "../folder-kinds.js";
import { describeCause } from "../problems.js";
import { readSaved, recallHome, writeSaved } from "./saved-file.js";

/** Notes on this disk, and the one project that they sync with. */
export interface Folder extends Pick<FolderKind, "isOutside" | "isAnnounced" | "only"> {
  dir: string;
  projectKey: string;
  /** The repository's full remote path, if the key came from it. */
  remote?: string;
  /** Its host, where that is certain. */
  remoteHost?: string;
  /** Top-level folders, in lowercase, that are not part of the project. */
  skipFolders?: readonly string[];
  /** For any folder but the project's own: its kind, with which the paths of its notes are shown. */
  name?: FolderName;
  /** For the project's own: whether a note of a folder outside its directory could be shown with this path too. */
  isAmbiguous?(filePath: string): boolean;
  /** Why this machine may not send to it, and what to do with an edit. */
  readOnly?: string;
  /** A sync has made sure that no other key has these notes. */
  isChecked?: boolean;
}

/** A note's path as the owner knows it: from the project's directory. `./` tells the project's from an outside folder's. */
export function shownPath(
  { name, isAmbiguous }: Pick<Folder, "name" | "isAmbiguous">,
  filePath: string,
): string {
  if (name) return `${name}/${filePath}`;
  return isAmbiguous?.(filePath) ? `./${filePath}` : filePath;
}

// The file's format. Its names are fixed, whatever the code calls these things.
const [text, maybeText, flag] = [v.string(), v.optional(v.string()), v.optional(v.boolean())];
const whole = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
const CHECKPOINT = v.strictObject({ treeSize: whole, rootHash: text, signedNote: text, verifierKey: text });
const SECRETS = v.array(v.strictObject({ line: whole, rule: text }));
const CAUSE = { reason: text, secrets: v.optional(SECRETS), busy: flag };
const SIDES = v.array(v.array(v.strictObject({ sourceEnv: text, createdAt: text })));
const ARRIVALS = v.optional(v.strictObject({ count: whole, lines: whole, sample: text }));
const WRITER = v.optional(v.strictObject({ person: text, sourceEnv: text, session: text }));
const SERVER_FILE = v.object({
  ...{ sha256: text, seq: whole, size: v.optional(whole), clash: flag, sides: v.optional(SIDES) },
  ...{ renamedTo: maybeText, forgottenAt: maybeText, writer: WRITER },
});
const FILE = v.strictObject({
  bases: v.array(text),
  server: v.optional(SERVER_FILE),
  cached: v.optional(v.strictObject({ hint: text, sha256: text })),
  damage: v.optional(v.strictObject({ kind: v.picklist(DAMAGE), sha256: text })),
  withheld: v.optional(v.strictObject({ sha256: text, ...CAUSE })),
  ...{ held: flag, wasEmpty: flag, lostBase: flag, wasStale: flag },
  arrivals: ARRIVALS,
  movedTo: maybeText,
  forgottenAt: maybeText,
});
const NOTICE = v.variant("kind", [
  v.strictObject({ kind: v.picklist(["declined", ...REMARKS]), path: text }),
  v.strictObject({ kind: v.picklist(["setAside", "movedOut"]), path: text, movedTo: text }),
  v.strictObject({ kind: v.literal("afterUndo"), path: text, session: text }),
  v.strictObject({ kind: v.literal("healed") }),
]);
const KINDS = v.picklist(["restored", "different", "unproven"]);
const FORK = v.strictObject({ kind: KINDS, at: text, held: CHECKPOINT, offered: CHECKPOINT, accepted: flag });
const WRITE = v.strictObject({
  ...{ pushId: text, filePath: text, content: maybeText, baseSha256: maybeText, renamedFrom: maybeText },
  ...{ historyOnly: flag, forgottenAt: maybeText, detached: flag, replacedId: maybeText, session: maybeText },
  remark: v.optional(v.picklist(REMARKS)),
});
const INCOMING = { path: text, sha256: text, stagedId: maybeText, replacedId: maybeText, arrivals: ARRIVALS };
const RECENT = v.array(
  v.strictObject({ number: whole, path: text, from: text, session: maybeText, writer: WRITER }),
);
const SAVED = v.strictObject({
  target: v.strictObject({
    dir: text,
    projectKey: text,
    remote: maybeText,
    remoteHost: maybeText,
    skipFolders: v.optional(v.array(text)),
    folder: v.optional(v.picklist(FOLDER_NAMES)),
    checked: flag,
  }),
  state: v.strictObject({
    forks: v.array(FORK),
    checkpoint: v.optional(CHECKPOINT),
    cursor: whole,
    adrift: v.boolean(),
    lastSyncAt: maybeText,
    authkeyExpiresAt: maybeText,
    carriedTo: maybeText,
    batchBytes: v.optional(whole),
    unwritten: v.array(v.strictObject({ path: text, ...CAUSE })),
    unanswered: v.array(WRITE),
    incoming: v.array(v.strictObject(INCOMING)),
    replaced: v.optional(v.array(v.strictObject({ id: text, path: text, sha256: text }))),
    heldIndexEdits: v.optional(v.array(v.strictObject({ base: text, sent: text }))),
    notices: v.optional(v.array(NOTICE)),
    recent: v.optional(RECENT),
    files: v.record(text, FILE),
  }),
});
type Saved = v.InferOutput<typeof SAVED>;

type FileWith<Withheld> = Omit<FileState, "withheld"> & { withheld?: Withheld };

/** Only a withheld note is saved in another form than the engine's. The others, often thousands, are not copied. */
function mapWithheld<From, To>(files: Record<string, FileWith<From>>, map: (from: From, path: string) => To) {
  const mapped: Record<string, FileWith<To>> = {};
  for (const [path, file] of Object.entries(files))
    mapped[path] = file.withheld ? { ...file, withheld: map(file.withheld, path) } : (file as FileWith<To>);
  return mapped;
}

function toSaved(folder: Folder, { needsBases, outbox, unwritten, files, ...state }: SyncState): Saved {
  const { dir, projectKey, remote, remoteHost, skipFolders, name, isChecked: checked } = folder;
  const worded = (path: string, cause: Cause) => ({
    reason: describeCause(cause, shownPath(folder, path)),
    secrets: cause.kind === "secret" ? cause.places : undefined,
    busy: cause.kind === "busy" || undefined,
  });
  return {
    target: {
      dir,
      projectKey,
      remote,
      remoteHost,
      skipFolders: skipFolders && [...skipFolders],
      folder: name,
      checked,
    },
    state: {
      ...state,
      adrift: needsBases,
      unanswered: outbox,
      unwritten: unwritten.map(({ path, cause }) => ({ path, ...worded(path, cause) })),
      files: mapWithheld(files, ({ sha256, cause }, path) => ({ sha256, ...worded(path, cause) })),
    },
  };
}

function fromSaved({ target, state: { adrift, unanswered, unwritten, files, ...rest } }: Saved) {
  const causeOf = ({ reason, secrets, busy }: Omit<Saved["state"]["unwritten"][number], "path">): Cause =>
    secrets ? { kind: "secret", places: secrets } : busy ? { kind: "busy" } : { kind: "worded", reason };
  const state: SyncState = {
    ...newState(),
    ...rest,
    // A state from 1.0.0 lacks the sizes and erasings of the server's files, so they are all listed once more.
    cursor: rest.replaced ? rest.cursor : 0,
    needsBases: adrift,
    outbox: unanswered,
    unwritten: unwritten.map((entry) => ({ path: entry.path, cause: causeOf(entry) })),
    files: mapWithheld(files, (withheld) => ({ sha256: withheld.sha256, cause: causeOf(withheld) })),
  };
  const { folder: name, checked: isChecked, ...folder } = target;
  const only = kindOfKey(folder.projectKey)?.only;
  return { folder: { ...folder, name, isChecked, only } satisfies Folder, state };
}

export type SavedFolder = { folder: Folder; state: SyncState };

function readStateFile(path: string): SavedFolder | undefined {
  const remedy = "remove it. The next sync loses nothing, but takes whichever key you give it";
  const saved = readSaved(path, SAVED, remedy);
  return saved && fromSaved(saved);
}

/** The same file however the directory is reached, and whether or not it exists just now. */
export function statePath(env: NodeJS.ProcessEnv, { dir, projectKey }: Folder, kind = "state"): string {
  return recallHome(env, kind, `${sha256(`${placeOf(dir)}\0${projectKey}`).slice(0, 32)}.json`);
}

/** The directory of a folder's saved edits. */
export const editsPath = (env: NodeJS.ProcessEnv, folder: Folder) =>
  statePath(env, folder, "edits").replace(/\.json$/, "");

export function stateFile(env: NodeJS.ProcessEnv, folder: Folder): StateStore {
  const path = statePath(env, folder);
  return {
    load: () => readStateFile(path)?.state ?? newState(),
    save: (state) => writeSaved(path, toSaved(folder, state)),
  };
}

/** The folder and its state as its last sync saved them. Undefined until one has reached the server. */
export function savedFolder(env: NodeJS.ProcessEnv, folder: Folder): SavedFolder | undefined {
  const saved = readStateFile(statePath(env, folder));
  return saved && hasSynced(saved) ? saved : undefined;
}

const hasSynced = ({ state }: SavedFolder) =>
  state.lastSyncAt !== undefined || Object.keys(state.files).length > 0;

export function removeState(env: NodeJS.ProcessEnv, folder: Folder): void {
  for (const kind of ["state", "told", "surveyed", "announced", "prompted"])
    rmSync(statePath(env, folder, kind), { force: true });
  rmSync(editsPath(env, folder), { force: true, recursive: true });
}

/** As `statePath` gives it. RECALL_HOME may hold the files of other programs too. */
const STATE_NAME = /^[\da-f]{32}\.json$/;

/** Every folder that has a state. A file that cannot be read throws, unless `onDamaged` takes the error. */
export function savedFolders(env: NodeJS.ProcessEnv, onDamaged?: (error: Error) => void): SavedFolder[] {
  const dir = recallHome(env, "state");
  function read(name: string) {
    try {
      return readStateFile(join(dir, name)) ?? [];
    } catch (error) {
      if (!onDamaged) throw error;
      onDamaged(error as Error);
      return [];
    }
  }
  const all = listDirectory(dir).flatMap((name) => (STATE_NAME.test(name) ? read(name) : []));
  const order = ({ folder }: SavedFolder) => `${folder.projectKey}\0${folder.dir}`;
  return all.sort((a, b) => (order(a) < order(b) ? -1 : 1));
}

/** Those that have reached the server. A damaged state may be the very one that matters, so it is not passed over. */
export const syncedFolders = (env: NodeJS.ProcessEnv) => savedFolders(env).filter(hasSynced);
