import { sha256 } from "../../src/sdk/index.js";
import { noteOf } from "../support/notes.js";

/** The admin page's address for a note of the usual project. */
export const noteLink = (filePath, query = "") =>
  `#/notes/acme%2Fapp/${encodeURIComponent(filePath)}${query}`;

/** A note that has held each of some texts. `edit` is a machine's edit of whatever it holds then. */
export async function noteWith(server, filePath, ...texts) {
  const note = noteOf(server.root, filePath);
  async function edit(text, more = {}) {
    const before = await note.read().catch(() => undefined);
    return note.push(text, before === undefined ? undefined : sha256(before), {
      sourceEnv: "laptop",
      ...more,
    });
  }
  for (const text of texts) await edit(text);
  const versions = async () => (await server.root.sync.listVersions(note.ref)).versions;
  return { ...note, edit, versions };
}
