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
  /** The file lacks an edit that a queued merge will bring back. */
  merging?: boolean;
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
  withheld?: { sha256: string; reason: string };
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

export interface Skipped {
  path: string;
  /** The cause and the remedy. */
  reason: string;
}

/** What one directory remembers of one project. It is always saved whole. */
export interface SyncState {
  /** Oldest first. */
  forks: Fork[];
  checkpoint?: SeenCheckpoint;
  cursor: number;
  /** The bases cannot be trusted until the server has said which it knows: at first, and after a fork. */
  adrift: boolean;
  lastSyncAt?: string;
  authkeyExpiresAt?: string;
  /** What the last sync could not write to the disk. */
  unwritten: Skipped[];
  unanswered: Write[];
  incoming: Incoming[];
  /** By path. Each ends in `.md`, so none is a name that objects inherit. */
  files: Record<string, FileState>;
}

export interface StateStore {
  load(): SyncState;
  /** Atomic and durable. */
  save(state: SyncState): Promise<void>;
}

export function newState(): SyncState {
  return { forks: [], cursor: 0, adrift: true, unwritten: [], unanswered: [], incoming: [], files: {} };
}

export function fileState(state: SyncState, path: string): FileState {
  state.files[path] ??= { bases: [] };
  return state.files[path];
}

export function baseOf(file: FileState | undefined): string {
  return file?.bases[0] ?? ABSENT;
}

/** Records that the disk and the server's history agree on `sha256`. */
export function setBase(file: FileState, sha256: string): void {
  if (baseOf(file) !== sha256) file.bases = [sha256, ...file.bases].slice(0, MAX_BASES);
  file.held = undefined;
  file.withheld = undefined;
}

/** The latest fork, unless the owner has accepted it. */
export function openFork({ forks }: SyncState): Fork | undefined {
  return forks.findLast(({ accepted }) => !accepted);
}

/** The paths that held a clash when the server was last heard. */
export function clashesIn({ files }: SyncState): string[] {
  return Object.keys(files)
    .filter((path) => files[path]?.server?.clash)
    .sort();
}
