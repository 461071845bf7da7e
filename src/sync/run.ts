import type { Clock } from "../platform/clock.js";
import type { Disk } from "./disk.js";
import type { Exchange, ExchangeOptions, Listing } from "./exchange.js";
import type { Pace } from "./pace.js";
import type { MissingNotes } from "./plan.js";
import type { Cause, SavedEdits, StateStore, SyncState } from "./state.js";

/** Whose text a note gets if the two sides share no version. Without one, the two are merged. */
export const PREFERENCES = ["server", "local", "newer"] as const;
export type Preference = (typeof PREFERENCES)[number];

/** What a caller may ask of one sync. */
export interface SyncChoices extends Pick<ExchangeOptions, "dryRun" | "signal"> {
  /** Leaves the disk alone, and makes no request if there is nothing to send. */
  sendOnly?: boolean;
  missingNotes?: MissingNotes;
  /** Is credited with the edits that no session has claimed. */
  session?: string;
  /** Is asked what to do with these notes, which differ from the server's and have no base. By default they merge. */
  choose?(paths: string[], projectKey: string): Promise<Preference | undefined>;
  /** With this a dry run works out the texts. It is handed in, so that a hook does not load it. */
  merge?(input: { base?: string; stored: string; incoming: string }): { content: string };
  /** Is told after each batch how many notes have moved, of how many. */
  onProgress?(verb: "Sent" | "Received", done: number, total: number): void;
}

export interface SyncOptions extends SyncChoices, ExchangeOptions {
  disk: Disk;
  edits?: SavedEdits;
  /** Random, for pushes and staged files. */
  newId(): string;
  /** Says why a text must not leave the machine, if it must not. `path` is where the server has the note. */
  screen?(path: string, content: string): Promise<Cause | undefined>;
  /** The caller sees to it that only one sync uses a store at a time. */
  store: StateStore;
  clock: Clock;
  /** Top-level folders, in lowercase, that are not part of the project. */
  skipFolders?: readonly string[];
  /** The files and folders that are all of it, if not every note is. The server's other paths are passed over. */
  only?: readonly string[];
  /** The checkpoint key that this machine knows the server by, and whether the owner chose it over another. */
  pin?: { verifierKey: string; accepted?: boolean };
  /** What the server said of this folder when it was asked about many, and the state that the question came from. */
  listed?: Listing & { asked: Pick<SyncState, "cursor" | "checkpoint"> };
  /** A text that the machine has for this path elsewhere. If it is the wanted one, that need not be fetched. It may throw. */
  findText?(path: string): string | undefined;
}

/** One sync under way. */
export interface Run extends SyncOptions {
  state: SyncState;
  exchange: Exchange;
  pace: Pace;
  save(): Promise<void>;
}
