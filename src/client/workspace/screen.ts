// What keeps a text on this machine. Every text that a sync would send comes by here first.

import { linkTarget } from "../../merge/index-line.js";
import { isAboutUser } from "../../merge/summary.js";
import { TEAM_FOLDER } from "../../protocol/people.js";
import { sha256 } from "../../protocol/sha256.js";
import { hasReason } from "../../sdk/recall-error.js";
import { INDEX, isListedBy } from "../../sync/note-names.js";
import type { Cause } from "../../sync/state.js";
import { readAllowed } from "../home/settings.js";
import type { Folder } from "../home/state-file.js";
import type { Server } from "../server.js";
import { diskOf, scanFolder } from "./folders.js";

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
const BEFORE_SENDING = [holdReadOnly, holdPersonal, holdPersonalListing, holdSecrets];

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

/** An agent may save what it knows of its user in any folder. One that the team has already was shared on purpose. */
async function holdPersonal(note: Outgoing): Promise<Cause | undefined> {
  const { folder, filePath, content, approved } = note;
  if (folder.name !== TEAM_FOLDER || filePath === approved || !isAboutUser(content)) return undefined;
  if (isAboutUser(await textOnServer(note, filePath))) return undefined;
  const reason =
    "its type is user, and the whole team reads this folder; move it out, and if you mean to share it run: " +
    "recall promote FILE --to team. If it is about no person, change its type";
  return { kind: "worded", reason };
}

/** A note's index line gives away what it says. */
async function holdPersonalListing(note: Outgoing): Promise<Cause | undefined> {
  const { server, folder, filePath, content } = note;
  if (folder.name !== TEAM_FOLDER || filePath !== INDEX) return undefined;
  const [disk, { notes }] = [diskOf(server.env, folder), scanFolder(server.env, folder)];
  // A text that a session saved earlier may list a note that has been moved out since.
  const isEarlier = disk.read(INDEX)?.toString() !== content;
  const doubtful = targetsIn(content).flatMap((target) => {
    const [path, local] = [...notes].find(([path]) => isListedBy(target, path)) ?? [];
    const isDoubtful = local ? isAboutUser(disk.read(local.name)?.toString() ?? "") : isEarlier;
    return isDoubtful ? { target, path } : [];
  });
  const known = doubtful.length > 0 ? targetsIn(await textOnServer(note, INDEX)) : [];
  for (const { target, path } of doubtful) {
    if (known.includes(target) || (path && isAboutUser(await textOnServer(note, path)))) continue;
    const reason = `it lists ${path ?? target}, which is held because its type is user; take that line out, or change the note's type`;
    return { kind: "worded", reason };
  }
  return undefined;
}

const targetsIn = (index: string) => index.split(/[\r\n]+/).flatMap((line) => linkTarget(line) ?? []);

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
