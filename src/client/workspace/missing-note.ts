import { allItems } from "../../sdk/pages.js";
import { hasReason, RecallError } from "../../sdk/recall-error.js";
import { shownPath } from "../home/state-file.js";
import { didYouMean } from "../near-name.js";
import type { Server } from "../server.js";
import { type Note, scanFolder, type Target } from "./workspace.js";

/** The error for a note that the server has never had. It suggests the nearest name there or on this disk. */
export async function missingNote({ client }: Server, target: Target, note: Note): Promise<RecallError> {
  const onDisk = target.folders.flatMap((folder) =>
    [...scanFolder(target.env, folder).notes.keys()].map((path) => shownPath(folder, path)),
  );
  const { projectKey } = note;
  if (onDisk.includes(note.path))
    return new RecallError("not_found", `${note.path} has not reached the server yet; run 'recall sync'`);
  // Deleted notes count too: theirs are the names that people no longer have in front of them.
  const files = await allItems("files", (pageToken) => client.sync.listFiles({ projectKey, pageToken }));
  const onServer = files.map(({ filePath }) => shownPath(note.folder ?? {}, filePath));
  const remedy = didYouMean(note.path, [...onDisk, ...onServer]) || "; 'recall ls' lists its notes";
  return new RecallError("not_found", `${projectKey} has no note ${note.filePath} on the server${remedy}`);
}

/** The answer to a call about a note. If that fails because there is no such note, the error is `missingNote`'s. */
export async function withNearName<T>(server: Server, target: Target, note: Note, call: Promise<T>) {
  try {
    return await call;
  } catch (error) {
    if (!hasReason(error, "not_found")) throw error;
    const { projectKey, filePath } = note;
    const { versions } = await server.client.sync.listVersions({ projectKey, filePath, pageSize: 1 });
    throw versions.length > 0 ? error : await missingNote(server, target, note);
  }
}
