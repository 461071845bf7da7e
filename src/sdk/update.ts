import type { File } from "../../gen/recall/v1/file_pb.js";
import { SECOND_MS, sleep } from "../platform/clock.js";
import { findFile, type OpenProject } from "./open-project.js";
import { checkText, hasReason, RecallError } from "./recall-error.js";

/** Of the programs that race for a note, one wins every round. So this is far more than a crowd of them needs. */
const MAX_ATTEMPTS = 200;
const MAX_WAIT_MS = SECOND_MS;
/** An edit that has lost this often may be slower than the gaps between appends, and would then never win. */
const LOSSES_BEFORE_OVERTAKING = 3;

export type Edit = (text: string) => string | Promise<string>;

/** What an edit made of a note. */
interface Draft {
  from: File | undefined;
  text: string;
}

/** Compare-and-swap, until it succeeds. A merge would not do: two programs that each add 1 make the very same edit. */
export async function update(project: OpenProject, path: string, edit: Edit, signal?: AbortSignal) {
  const { sync, clock, closed, projectKey, sourceEnv } = project;
  const stopped = AbortSignal.any(signal ? [signal, closed] : [closed]);
  let draft: Draft | undefined;

  for (let losses = 0; losses < MAX_ATTEMPTS; losses++) {
    const started = clock.now();
    const file = await findThroughRenames(project, path, signal);
    const { filePath = path, content = "", sha256: baseSha256 } = file ?? {};

    let text =
      draft && losses >= LOSSES_BEFORE_OVERTAKING ? await overtake(project, draft, file, signal) : undefined;
    if (text === undefined) {
      text = await edit(content);
      checkText("the result of the edit", text);
      draft = { from: file, text };
    }

    try {
      const change = { projectKey, filePath, sourceEnv, content: text, baseSha256, refuseStale: true };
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

/** The note that is at a path, or that was renamed from it. */
async function findThroughRenames(project: OpenProject, path: string, signal?: AbortSignal) {
  const visited = new Set<string>();
  for (let next: string | undefined = path; next !== undefined && !visited.has(next); ) {
    visited.add(next);
    const file: File | undefined = await findFile(project, next, signal);
    if (file && !file.deleted) return file;
    next = file?.renamedTo;
  }
  return undefined;
}

/**
 * The draft with what has been appended since, or undefined if the note has changed in any other way. An append does
 * not depend on what the note holds, so this is what the note would be had the edit come first.
 */
async function overtake(
  { sync, projectKey }: OpenProject,
  { from, text }: Draft,
  now: File | undefined,
  signal?: AbortSignal,
): Promise<string | undefined> {
  if (from?.content === undefined || !now?.content?.startsWith(from.content)) return undefined;
  const { versions } = await sync.listVersions({ projectKey, filePath: now.filePath }, { signal });
  const lastOther = versions.find(({ seq, kind }) => seq <= from.seq || kind !== "append");
  if (lastOther?.seq !== from.seq) return undefined;

  const tail = now.content.slice(from.content.length);
  // The server starts an append on a line of its own, which the draft may need where the note did not, or the reverse.
  const appended = endsLine(from.content) ? tail : tail.replace(/^\r?\n/, "");
  const ending = /\r?\n/.exec(text + tail)?.[0] ?? "\n";
  return text + (tail === "" || endsLine(text) ? "" : ending) + appended;
}

const endsLine = (text: string) => /(^\uFEFF?|[\r\n])$/.test(text);
