import { isWritablePath } from "../../protocol/names.js";
import { sha256 } from "../../protocol/sha256.js";
import { RecallError } from "../../sdk/recall-error.js";
import { type Server, withServer } from "../server.js";
import { missingNote } from "./missing-note.js";
import { syncWith } from "./sync.js";
import { diskOf, findNote, type Note, type Target } from "./workspace.js";

/**
 * Deletes a note on the server, and then on this disk if the target has a directory. `setAside` is where the file
 * went if it held a text that could not be sent, and so is not in the history.
 */
export function removeNote(target: Target, argument: string) {
  return withServer(target.env, async (server) => {
    // Unsent edits go first, so that the history has them.
    await syncWith(server, target);
    const note = (await findAsSpelled(server, target, argument)) ?? findNote(target, argument);
    const { path, projectKey, filePath, folder } = note;
    const file = await fileOf(server, note);
    if (file?.renamedTo) throw new Error(`${path} was renamed to ${file.renamedTo}; give that name`);
    if (!file) throw await missingNote(server, target, note);
    if (file.deleted)
      throw new Error(`${projectKey} has no note ${filePath} on the server: it is deleted already`);

    // With a base, so that the delete loses to an edit that is made meanwhile.
    const removal = {
      projectKey,
      filePath,
      sourceEnv: server.sourceEnv,
      deleted: true,
      baseSha256: file.sha256,
    };
    if ((await server.client.sync.push(removal)).declined)
      throw new Error(`${path} has just been changed elsewhere, so it was kept; read it, and run this again`);

    // A sync removes a file that it knows. One that differs would be taken for an edit, and bring the note back.
    const disk = folder && diskOf(target.env, folder);
    const bytes = disk?.read(filePath);
    const setAside = bytes && sha256(bytes) !== file.sha256 ? disk?.setAside(filePath) : undefined;
    return { note, setAside, report: await syncWith(server, target) };
  });
}

/** The server may have `a//b.md` beside `a/b.md`. As a path on this disk, the first would be read as the second. */
async function findAsSpelled(
  server: Server,
  { projectKey }: Target,
  path: string,
): Promise<Note | undefined> {
  if (isWritablePath(path) && path === path.normalize("NFC")) return undefined;
  const note = { path, projectKey, filePath: path };
  return (await fileOf(server, note)) && note;
}

async function fileOf({ client }: Server, { projectKey, filePath }: Note) {
  try {
    return (await client.sync.getFile({ projectKey, filePath })).file;
  } catch (error) {
    // An absolute path is no name on the server, but may lead to a note.
    if (error instanceof RecallError && ["not_found", "invalid_argument"].includes(error.reason))
      return undefined;
    throw error;
  }
}
