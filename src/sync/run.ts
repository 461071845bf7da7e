import type { Checkpoint } from "../../gen/recall/v1/checkpoint_pb.js";
import type { Clock } from "../platform/clock.js";
import type { RecallClient } from "../sdk/client.js";
import type { Disk } from "./disk.js";
import type { MissingNotes } from "./plan.js";
import type { SyncReport } from "./report.js";
import type { StateStore, SyncState } from "./state.js";
import { asForkError, toRequest, witness } from "./witness.js";

/** What a caller may ask of one sync. */
export interface SyncChoices {
  /** Leaves the disk alone, and makes no request if there is nothing to send. */
  sendOnly?: boolean;
  /** Reads the server, and changes neither it, the disk nor the state. */
  dryRun?: boolean;
  missingNotes?: MissingNotes;
  /** Nobody will read the report, so a note that is held back stays waiting, for the next sync to report. */
  unattended?: boolean;
  /** How long to wait for a worker to merge what was just sent. */
  mergeWaitMs?: number;
  /** Ends the calls under way. What was not done is done by the next sync. */
  signal?: AbortSignal;
  /** Is told how many notes have been sent and received so far. */
  onProgress?(report: SyncReport): void;
}

export interface SyncOptions extends SyncChoices {
  client: Pick<RecallClient["sync"], "batchPush" | "pull" | "findBases">;
  projectKey: string;
  remote?: string;
  sourceEnv: string;
  disk: Disk;
  /** The caller sees to it that only one sync uses a store at a time. */
  store: StateStore;
  clock: Clock;
  /** Random, for pushes and staged files. */
  newId(): string;
  /** Top-level folders, in lowercase, that are not part of the project. */
  skipFolders?: readonly string[];
  /** Says why a note must not leave the machine, if it must not. */
  screen?(path: string, content: string): Promise<string | undefined>;
  /** The checkpoint key that this machine knows the server by, and whether the owner chose it over another. */
  pin?: { verifierKey: string; accepted?: boolean };
}

/** One sync under way. */
export interface Run extends SyncOptions {
  skipFolders: readonly string[];
  state: SyncState;
  report: SyncReport;
  /** The texts that were pulled, by hash. */
  pulled: Map<string, string>;
  save(): Promise<void>;
}

/** Makes a call that names the held checkpoint, and returns its answer only once that has proved the new one. */
export async function witnessed<Answer extends { checkpoint?: Checkpoint; proof: Uint8Array[] }>(
  { state, projectKey, signal }: Run,
  call: (
    request: { projectKey: string; checkpoint: ReturnType<typeof toRequest> },
    options: { signal?: AbortSignal },
  ) => Promise<Answer>,
): Promise<Answer> {
  try {
    const answer = await call({ projectKey, checkpoint: toRequest(state.checkpoint) }, { signal });
    state.checkpoint = witness(state.checkpoint, answer);
    return answer;
  } catch (error) {
    throw asForkError(error, state.checkpoint);
  }
}
