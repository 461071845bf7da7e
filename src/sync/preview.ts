import { fetchAll } from "./fetch.js";
import type { Run, SyncChoices } from "./run.js";
import type { Scan } from "./scan.js";
import type { Write } from "./state.js";

/** One note in a dry run: its text on this disk and on the server, and the one that both would have. */
export interface Preview {
  path: string;
  local?: string;
  server?: string;
  result?: string;
}

/** Works out what the outbox and the `incoming` paths would make of each note, as the server would. */
export async function preview(
  run: Run,
  scan: Scan,
  incoming: string[],
  merge: NonNullable<SyncChoices["merge"]>,
) {
  const { state, disk, exchange } = run;
  const touched = state.outbox.flatMap(({ filePath, renamedFrom }) => [filePath, renamedFrom ?? filePath]);
  const paths = [...new Set([...touched, ...incoming])].sort();
  const isLive = (path: string) => Boolean(state.files[path]?.server?.sha256);
  const theirs = await fetchAll(exchange, run.pace, state, paths.filter(isLive));
  const results = new Map(paths.map((path) => [path, theirs.get(path)?.text]));

  async function resultOf(write: Write, path: string): Promise<string | undefined> {
    const { content, baseSha256, historyOnly } = write;
    const stored = results.get(path);
    const isCurrent = baseSha256 !== undefined && baseSha256 === state.files[path]?.server?.sha256;
    if (historyOnly) return stored;
    if (isCurrent || stored === undefined) return content;
    if (content === undefined) return stored;
    const base = baseSha256 && (await exchange.textOf(path, baseSha256));
    return merge({ base, stored, incoming: content }).content;
  }

  for (const write of state.outbox) {
    const from = write.renamedFrom ?? write.filePath;
    // An edit of a note that another machine has renamed follows it.
    const movedTo = write.baseSha256 && write.content !== undefined && state.files[from]?.server?.renamedTo;
    const result = await resultOf(write, movedTo || from);
    results.set(from, undefined).set(movedTo || write.filePath, result);
  }
  return paths.map((path): Preview => {
    const name = scan.notes.get(path)?.name;
    const local = name && disk.read(name)?.toString();
    return { path, local, server: theirs.get(path)?.text, result: results.get(path) };
  });
}
