import type { File } from "../../gen/recall/v1/file_pb.js";
import { SECOND_MS, sleep } from "../platform/clock.js";
import { findFile, type OpenProject } from "./open-project.js";
import { checkText, hasReason, RecallError } from "./recall-error.js";

/** Of the programs that race for a note, one wins every round. So this is far more than a crowd of them needs. */
const MAX_ATTEMPTS = 200;
const MAX_WAIT_MS = SECOND_MS;

export type Edit = (text: string) => string | Promise<string>;

/** Compare-and-swap, until it succeeds. A merge would not do: two programs that each add 1 make the very same edit. */
export async function update(project: OpenProject, path: string, edit: Edit, signal?: AbortSignal) {
  const { sync, clock, closed, projectKey, sourceEnv, session } = project;
  const stopped = AbortSignal.any(signal ? [signal, closed] : [closed]);
  let [at, hasSeenNote] = [path, false];

  for (let losses = 0; losses < MAX_ATTEMPTS; losses++) {
    const started = clock.now();
    const file = await findNote(project, at, hasSeenNote, signal);
    const { filePath = at, content = "", sha256: baseSha256 } = file ?? {};
    [at, hasSeenNote] = [filePath, file !== undefined];
    const text = await edit(content);
    checkText("the result of the edit", text);

    try {
      const change = {
        projectKey,
        filePath,
        sourceEnv,
        session,
        content: text,
        baseSha256,
        refuseStale: true,
      };
      if (text !== content) await sync.push(change, { signal });
      return { path: filePath, text };
    } catch (error) {
      if (!hasReason(error, "stale_base")) throw error;
    }
    // Rivals that came back together would collide again. After each loss they spread out over more turns, each as
    // long as this attempt was.
    const spreadMs = Math.min(Math.max(clock.now() - started, 1) * 4 ** losses, MAX_WAIT_MS);
    if (losses > 0) await sleep(clock, Math.random() * spreadMs, stopped);
  }
  throw new RecallError(
    "stale_base",
    `the note changed during each of ${MAX_ATTEMPTS} attempts, so nothing was written; make the edit quicker, or use append`,
  );
}

/** The note that is at a path. One that the caller has seen there is followed if it has been renamed since. */
async function findNote(project: OpenProject, path: string, follows: boolean, signal?: AbortSignal) {
  const visited = new Set<string>();
  for (let next: string | undefined = path; next !== undefined && !visited.has(next); ) {
    visited.add(next);
    const file: File | undefined = await findFile(project, next, signal);
    if (file && !file.deleted) return file;
    next = follows ? file?.renamedTo : undefined;
  }
  return undefined;
}
