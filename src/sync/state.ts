/** In place of a hash: there is no such file. */
export const ABSENT = "";

/** How many versions back a file can find its base after the server was restored. */
const MAX_BASES = 16;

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

export interface ServerFile {
  sha256: string;
  /** A pull from this cursor returns the file. */
  seq: number;
  clash?: boolean;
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
  /** This text was screened out or refused, so hooks need not try it again. */
  withheld?: { sha256: string; cause: Cause };
}

/** A write or delete, saved before it is sent so that it can be sent again under the same id. */
export interface Write {
  pushId: string;
  filePath: string;
  /** Missing for a delete. */
  content?: string;
  baseSha256?: string;
}

/** A change to the disk, saved before it is made so that a crash cannot leave the base in doubt. */
export interface Incoming {
  path: string;
  sha256: string;
  /** Missing for a removal. */
  stagedId?: string;
}

/** Why one note, or one folder of them, cannot sync. */
export type Cause =
  | { kind: "tooLarge" | "notUtf8" | "notPlain" | "vanished" | "twoForms" }
  | { kind: "outside" | "windowsName" | "damaged" }
  | { kind: "unreadable" | "unwritable"; code: string }
  | { kind: "sameName"; other: string }
  | { kind: "secret"; places: { line: number; rule: string }[] }
  /** It came in words: from the server, or from a saved file. */
  | { kind: "worded"; reason: string };

export interface Skipped {
  path: string;
  cause: Cause;
}

/** Something that happened once, and that no later look at the disk or the server would show. */
export type Notice =
  /** Deleted here, but edited elsewhere, and so kept. */
  | { kind: "declined"; path: string }
  /** Erased on the server by its owner, and moved out of the directory. */
  | { kind: "setAside"; path: string; movedTo: string }
  /** The server was found to have been restored from a backup. */
  | { kind: "healed" };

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
  /** What the last sync could not write to the disk. */
  unwritten: Skipped[];
  /** Writes that the server has yet to answer, in order. */
  outbox: Write[];
  incoming: Incoming[];
  /** Kept until somebody has been told, since a hook in the background can tell nobody. */
  notices: Notice[];
  /** By path. Each ends in `.md`, so none is a name that objects inherit. */
  files: Record<string, FileState>;
}

export interface StateStore {
  load(): SyncState;
  /** Atomic and durable. */
  save(state: SyncState): Promise<void>;
}

export function newState(): SyncState {
  return {
    forks: [],
    cursor: 0,
    needsBases: true,
    unwritten: [],
    outbox: [],
    incoming: [],
    notices: [],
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
    file.held = undefined;
    file.withheld = undefined;
  }
}

/** Drops all that rested on the old log. The bases stay, for `findBases` to choose from. */
export function startOver(state: SyncState, checkpoint: SeenCheckpoint): void {
  // A write that was under way is still on the disk, and will go again from a base that the server knows.
  Object.assign(state, { checkpoint, cursor: 0, needsBases: true, outbox: [] });
  for (const file of Object.values(state.files)) file.server = undefined;
}

/** The latest fork, unless the owner has accepted it. */
export function openFork({ forks }: SyncState): Fork | undefined {
  return forks.findLast(({ accepted }) => !accepted);
}

/** What the state alone says of a folder. */
export interface Standing extends Pick<SyncState, "notices" | "lastSyncAt" | "authkeyExpiresAt"> {
  /** The paths that held a clash when the server was last heard. */
  clashes: string[];
  fork?: Fork;
}

export function standingOf(state: SyncState): Standing {
  const { files, notices, lastSyncAt, authkeyExpiresAt } = state;
  const clashes = Object.keys(files).filter((path) => files[path]?.server?.clash);
  return { clashes: clashes.sort(), fork: openFork(state), notices, lastSyncAt, authkeyExpiresAt };
}
