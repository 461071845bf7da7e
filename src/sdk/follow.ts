import type { File } from "../../gen/recall/v1/file_pb.js";
import { sleep } from "../platform/clock.js";
import { backoffMs } from "./backoff.js";
import { type FollowPosition, parsePosition, toPosition } from "./follow-position.js";
import { refuseUnknownOptions } from "./misspellings.js";
import type { OpenProject } from "./open-project.js";
import { allItems } from "./pages.js";
import { hasReason, isPassing, RecallError } from "./recall-error.js";

/** A note as it is now. One that changed several times while you were away comes once. */
export type NoteChange =
  | { path: string; deleted: false; text: string; clash: boolean; sourceEnv: string; updatedAt: string }
  | { path: string; deleted: true; text?: undefined; renamedTo?: string };

export interface FollowOptions {
  /** Gives only what differs from this position. */
  from?: FollowPosition;
  /** Aborting it ends the loop, without an error. */
  signal?: AbortSignal;
  /** Hears of each failure that will be waited out. If it throws, the loop ends with that error. */
  onRetry?(error: RecallError): void;
}

export interface Follower extends AsyncIterableIterator<NoteChange> {
  /** The position just after the last change given. Its size grows with the number of notes. */
  position(): FollowPosition;
}

export function follow(project: OpenProject, options: FollowOptions = {}): Follower {
  const { sync, clock, closed, projectKey } = project;
  const { from, signal: given, onRetry, ...unknown } = options;
  refuseUnknownOptions(unknown, ["from", "signal", "onRetry"]);
  const progress = parsePosition(projectKey, from);
  const left = new AbortController();
  const signal = AbortSignal.any([left.signal, closed, ...(given ? [given] : [])]);
  let failures = 0;
  let hasConnected = false;

  /** A project that was removed and opened again has no record of its former notes, not even of their deletes. */
  async function hasLostNotes(): Promise<boolean> {
    const files = await allItems("files", (pageToken) =>
      sync.listFiles({ projectKey, pageToken }, { signal }),
    );
    const paths = new Set(files.map(({ filePath }) => filePath));
    return [...progress.hashes.keys()].some((path) => !paths.has(path));
  }

  /** The changes that one stream brings. */
  async function* watch(): AsyncGenerator<NoteChange> {
    if (progress.cursor > 0n && (await hasLostNotes())) progress.cursor = 0n;
    const { cursor, checkpoint, hashes } = progress;
    // From the start, the server lists every note that it has. Those that it leaves out were lost in a restore.
    const unlisted = new Set(cursor === 0n ? hashes.keys() : []);

    for await (const page of sync.watch({ projectKey, cursor, checkpoint }, { signal })) {
      [failures, hasConnected] = [0, true];
      progress.checkpoint = page.checkpoint;
      for (const file of page.files) {
        const { filePath, deleted, sha256 } = file;
        unlisted.delete(filePath);
        if ((hashes.get(filePath) ?? "") === sha256) continue;
        signal.throwIfAborted();
        if (deleted) hashes.delete(filePath);
        else hashes.set(filePath, sha256);
        yield toChange(file);
      }
      // Until the list is whole the cursor stays at the start, so that a break does not end the comparison.
      if (page.hasMore && unlisted.size > 0) continue;
      for (const path of unlisted) {
        signal.throwIfAborted();
        hashes.delete(path);
        yield { path, deleted: true };
      }
      unlisted.clear();
      progress.cursor = page.cursor;
    }
  }

  /** Returns once it is time to watch again, and throws what no retry would mend. */
  async function recover(error: unknown): Promise<void> {
    if (hasReason(error, "log_forked", "foreign_cursor")) {
      // Another server, perhaps an empty one, would have the program drop every note that it holds.
      if (error.checkpoint && error.checkpoint.verifierKey !== progress.checkpoint?.verifierKey) {
        const message =
          "this is not the server that was being followed; check the URL, or follow from no position";
        throw new RecallError("log_forked", message, error);
      }
      [progress.cursor, progress.checkpoint] = [0n, undefined];
      return;
    }
    // What has never answered as Recall does is a wrong address, and no outage.
    const isWrongAddress = !hasConnected && hasReason(error, "bad_response");
    if (!(error instanceof RecallError) || !isPassing(error) || isWrongAddress) throw error;
    onRetry?.(error);
    await sleep(clock, backoffMs(failures++, error), signal);
  }

  async function* watchForever(): AsyncGenerator<NoteChange, undefined> {
    while (!signal.aborted) {
      try {
        yield* watch();
        throw new RecallError("unreachable", "the server ended the stream");
      } catch (error) {
        if (!signal.aborted) await recover(error);
      }
    }
  }

  const changes = watchForever();
  const follower: Follower = {
    [Symbol.asyncIterator]: () => follower,
    next: () => changes.next(),
    return() {
      // A generator would first finish the `next` that is under way, which may wait for good.
      left.abort();
      return changes.return(undefined);
    },
    position: () => toPosition(projectKey, progress),
  };
  return follower;
}

function toChange({
  filePath: path,
  deleted,
  content = "",
  clash,
  sourceEnv,
  updatedAt,
  renamedTo,
}: File): NoteChange {
  return deleted
    ? { path, deleted, ...(renamedTo && { renamedTo }) }
    : { path, deleted, text: content, clash, sourceEnv, updatedAt };
}
