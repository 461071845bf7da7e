/** In place of a hash: there is no such file. */
export const ABSENT = "";

/** How many versions back a file can find its base after the server was restored. Past that, the owner is told. */
const MAX_BASES = 1000;

/** A checkpoint that its key has signed. The root is base64. */
export interface SeenCheckpoint {
  treeSize: number;
  rootHash: string;
  signedNote: string;
  verifierKey: string;
}

/** Evidence that the server's log did not extend the one that this client had seen. */
export interface Fork {
  /** `restored` is the same key with another log; `unproven` is an answer whose signature or proof is wrong. */
  kind: "restored" | "different" | "unproven";
  at: string;
  held: SeenCheckpoint;
  offered: SeenCheckpoint;
  /** The owner has seen it. */
  accepted?: boolean;
}

/** A machine, and when the server accepted its text. Both are empty if the history does not show them. */
export interface Author {
  sourceEnv: string;
  createdAt: string;
}

/** `person` is empty for the owner, and `session` for an edit by hand. */
export interface Writer {
  person: string;
  sourceEnv: string;
  session: string;
}

export interface ServerFile {
  /** Who wrote it last. It is kept only until the disk has caught up. */
  writer?: Writer;
  sha256: string;
  /** A pull from this cursor returns the file. */
  seq: number;
  size?: number;
  clash?: boolean;
  /** Who wrote the two sides of each clash. */
  sides?: Author[][];
  /** For a deleted file: where the note went. */
  renamedTo?: string;
  forgottenAt?: string;
}

/** The ways in which a note can look harmed, and not edited. `damage.ts` has the rules. */
export const DAMAGE = ["emptied", "cutShort", "replaced", "conflicted", "rolledBack", "switched"] as const;
export type Damage = (typeof DAMAGE)[number];

/** The changes that have reached a file from the server since it was last edited here. */
export interface Arrivals {
  count: number;
  /** How many lines they added and removed. */
  lines: number;
  /** One of those lines: `+` or `-`, then a short hash. A save that does not undo this one needs no closer look. */
  sample: string;
}

export interface FileState {
  /** What the disk held each time that it agreed with the server, newest first. */
  bases: string[];
  /** Missing if the server has never had the path. */
  server?: ServerFile;
  /** Saves reading the file while its hint stays the same. */
  cached?: { hint: string; sha256: string };
  /** Its delete waits for the owner. */
  held?: boolean;
  /** This text waits for the owner. */
  damage?: { kind: Damage; sha256: string };
  /** The last sync found it newly emptied, and left it. */
  wasEmpty?: boolean;
  /** This text was screened out or refused, so hooks need not try it again. */
  withheld?: { sha256: string; cause: Cause };
  /** Where the note had been renamed to, when the server went back to an earlier time. */
  movedTo?: string;
  /** A restored server had none of its bases. */
  lostBase?: boolean;
  arrivals?: Arrivals;
  /** Its last save was taken for a stale one. Whatever the owner does with the lines that come back is meant. */
  wasStale?: boolean;
  /** The latest erasing of the note that this disk has caught up with. */
  forgottenAt?: string;
}

/** A write or delete, saved before it is sent so that it can be sent again under the same id. */
export interface Write {
  pushId: string;
  filePath: string;
  /** Missing for a delete. */
  content?: string;
  baseSha256?: string;
  renamedFrom?: string;
  historyOnly?: boolean;
  forgottenAt?: string;
  session?: string;
  /** The text is not the file's, so it does not become the file's base. */
  detached?: boolean;
  /** The replaced file that the text was read from. */
  replacedId?: string;
  /** Why the write has no base, or an older one than the file's, if the owner should hear of that. */
  remark?: Remark;
}

/** A change to the disk, saved before it is made so that a crash cannot leave the base in doubt. */
export interface Incoming {
  path: string;
  sha256: string;
  /** Missing for a removal. */
  stagedId?: string;
  /** Under this id the file that was there is kept. */
  replacedId?: string;
  arrivals?: Arrivals;
}

/** A file that a sync replaced or removed. It is kept under a hidden name while a program may still write to it. */
export interface Replaced {
  id: string;
  path: string;
  /** The last of its texts that the server has. */
  sha256: string;
}

/** Why one note, or one folder of them, cannot sync. */
export type Cause =
  | { kind: "tooLarge" | "overProxyLimit" | "notUtf8" | "nul" | "notPlain" | "vanished" | "twoForms" }
  | { kind: "conflictCopy" | "notMarkdown" | "placeholder" | "busy" | "justEmptied" | "personal" }
  | { kind: "outside" | "windowsName" | "longName" | "damaged" }
  | { kind: "unreadable" | "unwritable"; code: string }
  | { kind: "sameName" | "renamed"; other: string }
  | { kind: "secret"; places: { line: number; rule: string }[] }
  /** It came in words: from the server, or from a saved file. */
  | { kind: "worded"; reason: string };

export interface Skipped {
  path: string;
  cause: Cause;
}

/**
 * `staleSave`: saved from the text before the last change that arrived. `followed`: saved under the name that it had
 * before a rename. `joined`: it and the server's note had no common base, and were merged. `baseLost`: the same,
 * because a restored server had none of the note's bases.
 */
export const REMARKS = ["staleSave", "followed", "joined", "baseLost"] as const;
export type Remark = (typeof REMARKS)[number];

/** Something that happened once, and that no later look at the disk or the server would show. */
export type Notice =
  /** Deleted here, but edited elsewhere, and so kept. */
  | { kind: "declined"; path: string }
  | { kind: Remark; path: string }
  /** Changed by a session that had been undone by the time that the change was sent. */
  | { kind: "afterUndo"; path: string; session: string }
  /** Moved out of the directory: `setAside` as the owner erased it on the server, `movedOut` to make way for its text. */
  | { kind: "setAside" | "movedOut"; path: string; movedTo: string }
  /** The server was found to have been restored from a backup. */
  | { kind: "healed" };

/** A change to a note on the disk that a running session may not know of. */
export interface RecentChange {
  /** Counts the folder's changes, from 1. */
  number: number;
  path: string;
  /** The start of the hash that it had before. */
  from: string;
  /** The session on this machine that made it. Missing if it arrived from the server. */
  session?: string;
  /** For one that arrived: who had written the note last. */
  writer?: Writer;
}

/** What one folder remembers of one project. It is always saved whole. */
export interface SyncState {
  /** Oldest first. */
  forks: Fork[];
  checkpoint?: SeenCheckpoint;
  cursor: number;
  /** The bases cannot be trusted until the server has said which it knows: at first, and after a fork. */
  needsBases: boolean;
  lastSyncAt?: string;
  authkeyExpiresAt?: string;
  /** The project that another machine has carried these notes to. */
  carriedTo?: string;
  /** Set while the link is too slow for a batch of the usual size. */
  batchBytes?: number;
  /** What the last sync could not write to the disk. */
  unwritten: Skipped[];
  /** Writes that the server has yet to answer, in order. */
  outbox: Write[];
  incoming: Incoming[];
  replaced: Replaced[];
  /** Edits of the index that went without their removals, since deletes were held. Oldest first. */
  heldIndexEdits: { base: string; sent: string }[];
  /** Kept until somebody has been told, since a hook in the background can tell nobody. */
  notices: Notice[];
  /** The latest, oldest first. */
  recent: RecentChange[];
  /** By path. Each has an extension, so none is a name that objects inherit. */
  files: Record<string, FileState>;
}

export interface StateStore {
  load(): SyncState;
  /** Atomic and durable. */
  save(state: SyncState): Promise<void>;
}

/** A text that a note had on this disk, kept until it has been sent. `saved-edits.ts` says why. */
export interface SavedEdit {
  id: string;
  path: string;
  /** The hash of the note's previous saved text, or else of its base. */
  before: string;
  /** Missing for a delete. */
  content?: string;
  /** Missing for an edit that nobody claimed, which is saved so that the next session is not credited with it. */
  session?: string;
}

/** Hooks add to these while a sync runs. To lose one costs the credit for it, and no line that the disk still has. */
export interface SavedEdits {
  /** Oldest first. They include every claimed edit that was on the disk before the call. */
  list(): Promise<SavedEdit[]>;
  discard(edits: SavedEdit[]): void;
  /** Discards all, or all of one note's. */
  clear(path?: string): void;
}

export function newState(): SyncState {
  return {
    forks: [],
    cursor: 0,
    needsBases: true,
    unwritten: [],
    outbox: [],
    incoming: [],
    replaced: [],
    heldIndexEdits: [],
    notices: [],
    recent: [],
    files: {},
  };
}

export function fileState(state: SyncState, path: string): FileState {
  state.files[path] ??= { bases: [] };
  return state.files[path];
}

export function baseOf(file: FileState | undefined): string {
  return file?.bases[0] ?? ABSENT;
}

/** Records, for each path, that the disk and the server's history agree on that hash. */
export function setBases(state: SyncState, agreed: { path: string; sha256: string }[]): void {
  for (const { path, sha256 } of agreed) {
    const file = fileState(state, path);
    if (baseOf(file) !== sha256) file.bases = [sha256, ...file.bases].slice(0, MAX_BASES);
    file.held = file.damage = file.withheld = undefined;
    if (file.server?.sha256 === sha256) file.server.writer = undefined;
  }
}

/** Drops all that rested on the old log. The bases stay, for `findBases` to choose from. */
export function startOver(state: SyncState, checkpoint: SeenCheckpoint): void {
  // A write that was under way is still on the disk, and will go again from a base that the server knows.
  Object.assign(state, { checkpoint, cursor: 0, needsBases: true, outbox: [] });
  for (const file of Object.values(state.files)) {
    file.movedTo ??= file.server?.renamedTo;
    file.server = file.arrivals = undefined;
  }
}

/** The latest fork, unless the owner has accepted it. */
export function openFork({ forks }: SyncState): Fork | undefined {
  return forks.findLast(({ accepted }) => !accepted);
}

/** What the state alone says of a folder. */
export interface Standing
  extends Pick<SyncState, "notices" | "lastSyncAt" | "authkeyExpiresAt" | "carriedTo"> {
  /** The notes that held a clash when the server was last heard. */
  clashes: { path: string; sides: Author[][] }[];
  fork?: Fork;
}

export function standingOf(state: SyncState): Standing {
  const { files, notices, lastSyncAt, authkeyExpiresAt, carriedTo } = state;
  const paths = Object.keys(files).filter((path) => files[path]?.server?.clash);
  const clashes = paths.sort().map((path) => ({ path, sides: files[path]?.server?.sides ?? [] }));
  return { clashes, fork: openFork(state), notices, lastSyncAt, authkeyExpiresAt, carriedTo };
}
