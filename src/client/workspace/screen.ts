// What keeps a text on this machine. Every text that a sync would send comes by here first.

import { TEAM_FOLDER } from "../../protocol/people.js";
import { sha256 } from "../../protocol/sha256.js";
import { hasReason } from "../../sdk/recall-error.js";
import { INDEX } from "../../sync/note-names.js";
import type { Cause } from "../../sync/state.js";
import { readAllowed } from "../home/settings.js";
import type { Folder } from "../home/state-file.js";
import type { Server } from "../server.js";
import { isPersonal, personalIn } from "./personal.js";

interface Outgoing {
  server: Server;
  folder: Folder;
  filePath: string;
  content: string;
  signal?: AbortSignal;
  /** The path of a note that the user has just agreed to share. */
  approved?: string;
}

/** The steps before a note is sent. The first that gives a cause holds it back. */
const BEFORE_SENDING = [holdReadOnly, holdPersonal, holdSecrets];

export async function screen(note: Outgoing): Promise<Cause | undefined> {
  for (const step of BEFORE_SENDING) {
    const cause = await step(note);
    if (cause) return cause;
  }
  return undefined;
}

/** Empty if the server has no such note. */
function textOnServer({ server, folder, signal }: Outgoing, filePath: string): Promise<string> {
  return server.client.sync.getFile({ projectKey: folder.projectKey, filePath }, { signal }).then(
    ({ file }) => file?.content?.replace(/\r\n?/g, "\n") ?? "",
    (error) => (hasReason(error, "not_found") ? "" : Promise.reject(error)),
  );
}

async function holdReadOnly({ folder }: Outgoing): Promise<Cause | undefined> {
  return folder.readOnly ? { kind: "worded", reason: folder.readOnly } : undefined;
}

async function holdPersonal(note: Outgoing): Promise<Cause | undefined> {
  const { server, folder, filePath, content, approved } = note;
  if (folder.name !== TEAM_FOLDER || filePath === approved) return undefined;
  if (isPersonal(server.env, folder, content)) return { kind: "personal" };
  const other =
    filePath === INDEX && (await personalIn(server.env, folder, content, () => textOnServer(note, INDEX)));
  const reason = `it names ${other}, which seems to be a note about you that is not shared; take that line out, or share the note`;
  return other ? { kind: "worded", reason } : undefined;
}

async function holdSecrets(note: Outgoing): Promise<Cause | undefined> {
  const { findSecrets } = await import("../secrets.js");
  const found = await findSecrets(note.content);
  if (found.length === 0) return undefined;

  // A line that was allowed on another machine must not hold back this one's edits, least of all in the cloud.
  const known = await textOnServer(note, note.filePath);
  const allowed = readAllowed(note.server.env);
  const secrets = found.filter(
    ({ passage }) => !allowed.includes(sha256(passage)) && !known.includes(passage),
  );
  return secrets.length > 0
    ? { kind: "secret", places: secrets.map(({ line, rule }) => ({ line, rule })) }
    : undefined;
}
