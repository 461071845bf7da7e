// A delete loses to an edit that it has not seen, but the removal of the note's index line meets no such edit, and goes
// through. Without its line no session would know of the note, so the line is sent again.
import { posix } from "node:path";
import { linkTarget } from "../merge/index-line.js";
import { INDEX, isListedBy } from "./note-names.js";
import { addToOutbox, sendOutbox } from "./outgoing.js";
import type { Run } from "./run.js";
import type { Scan } from "./scan.js";
import { type Draft, type Outcome, screenWrites } from "./send.js";
import { ABSENT, baseOf, type SyncState } from "./state.js";

/** How many of the index's texts, and of the note's versions, are searched. Each text of the index costs two requests. */
const MAX_EARLIER = 20;

/** Call it before the notes are back on the disk. Until then, a sync that is cut off leaves this work to the next. */
export async function relistSurvivors(run: Run, scan: Scan): Promise<Outcome[]> {
  const byIndex = new Map<string, string[]>();
  for (const path of survivorsIn(run.state)) {
    const index = indexAbove(run.state, path);
    if (index && index !== path) byIndex.set(index, [...(byIndex.get(index) ?? []), path]);
  }
  const drafts: Draft[] = [];
  for (const [index, paths] of byIndex) drafts.push(...(await draftIndex(run, index, paths)));
  await addToOutbox(run, (await screenWrites(run, drafts)).writes);
  // A machine that may not write leaves the line to one that may.
  return (await sendOutbox(run, scan)).filter(({ kind }) => kind === "answered");
}

/** The notes that went from this disk, and that the server has. An agent may remove the line after the note is back. */
function survivorsIn({ files, notices }: SyncState): string[] {
  const declined = new Set(notices.flatMap((notice) => (notice.kind === "declined" ? notice.path : [])));
  return Object.entries(files).flatMap(([path, file]) => {
    const isGone = baseOf(file) === ABSENT && file.bases.length > 1;
    return file.server?.sha256 && (isGone || declined.has(path)) ? path : [];
  });
}

/** The nearest one: each subagent has an index in its own folder. */
function indexAbove(state: SyncState, path: string): string | undefined {
  const folder = posix.dirname(path);
  const index = posix.join(folder, INDEX);
  if (state.files[index]?.server?.sha256) return index;
  return folder === posix.dirname(folder) ? undefined : indexAbove(state, folder);
}

const linesOf = (index = "") => index.replace(/^\uFEFF/, "").split(/\r?\n/);

async function draftIndex(run: Run, index: string, paths: string[]): Promise<Draft[]> {
  const { server, bases = [] } = run.state.files[index] ?? {};
  const current = server && (await run.exchange.textOf(index, server.sha256));
  if (current === undefined) return [];
  const lines = linesOf(current);
  const folder = index.slice(0, -INDEX.length);
  const lists = (path: string) => (line: string) => isListedBy(linkTarget(line), path.slice(folder.length));

  let unlisted: string[] = [];
  for (const path of paths.filter((path) => !lines.some(lists(path))))
    if (!(await isMadeAnew(run, path))) unlisted.push(path);
  for (const hash of bases.slice(0, MAX_EARLIER)) {
    if (unlisted.length === 0 || hash === ABSENT) break;
    const earlier = linesOf(await run.exchange.textOf(index, hash));
    for (const [at, line] of earlier.entries()) {
      if (!unlisted.some((path) => lists(path)(line))) continue;
      const above = earlier.slice(0, at).findLast((other) => other.trim() && lines.includes(other));
      lines.splice(above === undefined ? 0 : lines.indexOf(above) + 1, 0, line);
    }
    unlisted = unlisted.filter((path) => !lines.some(lists(path)));
  }
  if (lines.length === linesOf(current).length) return [];
  const content =
    (current.startsWith("\uFEFF") ? "\uFEFF" : "") + lines.join(/\r?\n/.exec(current)?.[0] ?? "\n");
  return [{ filePath: index, content, baseSha256: server?.sha256, detached: true }];
}

/** Whether, since this disk last had the note, it was deleted and another was given its name. The old line would mislead. */
async function isMadeAnew({ client, projectKey, signal, state }: Run, filePath: string): Promise<boolean> {
  const held = state.files[filePath]?.bases.find((hash) => hash !== ABSENT);
  const { versions } = await client.listVersions({ projectKey, filePath, pageSize: MAX_EARLIER }, { signal });
  const at = versions.findIndex(({ sha256 }) => sha256 === ABSENT || sha256 === held);
  return at > 0 && versions[at]?.sha256 === ABSENT && !versions[at - 1]?.baseVersionId;
}
