import type { Fork, Skipped } from "./state.js";

/** What a sync did or, in a dry run, would do. Lists hold paths. */
export interface SyncReport {
  sent: string[];
  /** Of those sent, the ones that met another machine's edit. */
  merged: string[];
  /** Deleted on the server. */
  deleted: string[];
  /** Deleted here, but edited elsewhere, and so kept. */
  declined: string[];
  received: string[];
  /** Removed from the disk. */
  removed: string[];
  /** Missing from the disk, and brought back instead of deleted. */
  refilled: string[];
  /** Deletes that wait for the owner. */
  held: string[];
  /** Waiting for a worker's merge. */
  merging: string[];
  /** All the notes that hold a clash, new or not. */
  clashes: string[];
  skipped: Skipped[];
  /** Erased on the server by its owner, and moved out of the directory. */
  setAside: { path: string; movedTo: string }[];
  /** A restored backup that the owner has not yet accepted. */
  fork?: Fork;
  /** This very sync found the fork. */
  healed: boolean;
  authkeyExpiresAt?: string;
}

export function newReport(): SyncReport {
  return {
    ...{ sent: [], merged: [], deleted: [], declined: [], received: [], removed: [], refilled: [] },
    ...{ held: [], merging: [], clashes: [], skipped: [], setAside: [], healed: false },
  };
}

/** Whether something was left unsynced, or went wrong, that only a person can settle. */
export function needsPerson(report: SyncReport): boolean {
  return report.healed || report.held.length + report.skipped.length + report.setAside.length > 0;
}
