import { join } from "node:path";
import { shellWord } from "../../platform/text.js";
import { TEAM_FOLDER, teamKey } from "../../protocol/people.js";
import { sha256 } from "../../protocol/sha256.js";
import { INDEX, isNotePath } from "../../sync/note-names.js";
import { SHARED_NAMES } from "../folder-kinds.js";
import { ALONE, isGranted, readMembership } from "../home/membership.js";
import { shownPath } from "../home/state-file.js";
import { describeCause } from "../problems.js";
import { withServer } from "../server.js";
import { authorsOf } from "./authors.js";
import { creditTo, saveByAuthor, sessionIn } from "./credit.js";
import { indexLineFor, ownIndexLine, withIndexLine, withoutMovedNote } from "./index-lines.js";
import { type SyncChoices, syncFolder, syncWith } from "./sync.js";
import {
  diskOf,
  findNote,
  type LocalNote,
  readText,
  refreshFolders,
  requireText,
  type Workspace,
  writeText,
} from "./workspace.js";

/** Where a note can be moved to, with the folder that each word means. */
export const DESTINATIONS = { global: "global", machine: "machine", team: TEAM_FOLDER, project: "" } as const;
export type Destination = keyof typeof DESTINATIONS;

export interface Move {
  from: LocalNote;
  to: LocalNote;
  /** The text that is about to be moved. */
  text: string;
}

function findMove(workspace: Workspace, file: string, destination: Destination) {
  const [from, name] = [findNote(workspace, file), DESTINATIONS[destination]];
  if (from.folder.isOutside)
    throw new Error(`${from.path} is no part of a project's memory, and stays where it is`);
  if (from.filePath === INDEX) throw new Error(`${INDEX} is the index; promote the notes that it lists`);
  if (!isNotePath(from.filePath)) throw new Error(`${from.path} is not a note; give a .md file`);
  const to = findNote(workspace, join(workspace.dir, name, from.filePath));
  if ((to.folder.name ?? "") !== name) throw new Error(whyMissing(workspace, destination, to));
  if (to.folder === from.folder)
    throw new Error(`${from.path} is in ${name ? `${name}/` : "the project"} already`);
  if ((from.folder.readOnly || to.folder.readOnly) && readMembership(workspace.env)?.readOnly)
    throw new Error(
      "you may only read the team's notes; ask the server's owner for more, or have a teammate move it",
    );
  const held = from.folder.readOnly ?? to.folder.readOnly;
  if (held) throw new Error(held);
  return { from, to };
}

function whyMissing(
  { env, projectKey, folders }: Workspace,
  destination: Destination,
  to: LocalNote,
): string {
  if (destination === "project") return `${to.path} is a path of ${to.folder.name}/; rename the note first`;
  const hasShared = SHARED_NAMES.every((name) => folders[0].skipFolders?.includes(name));
  if (!hasShared) return "this directory has no shared folders; add --shared to use them";
  const membership = readMembership(env) ?? ALONE;
  if (isGranted(membership, teamKey(projectKey)))
    return `${projectKey} can have no team notes here: it needs an origin, no ${TEAM_FOLDER}/ of its own, and a memory directory outside the checkout`;
  const remedy = membership.person
    ? "ask the server's owner to add it to your grant"
    : `run: recall invite NAME --team ${shellWord(projectKey)}`;
  return `this machine has no access to team notes for ${projectKey}; ${remedy}`;
}

/**
 * Moves a note and its index line to another folder, unless `approve` throws. The old note is deleted only once the
 * server has the new one, and running this again after a failure does no harm.
 */
export function promoteNote(
  workspace: Workspace,
  file: string,
  destination: Destination,
  approve: (move: Move) => Promise<void>,
) {
  const { env } = workspace;
  const indexOf = (note: LocalNote) => ({ ...note, filePath: INDEX, path: shownPath(note.folder, INDEX) });
  const indexBeside = (note: LocalNote) => readText(workspace, indexOf(note)) ?? "";
  async function editIndex(beside: LocalNote, change: (index: string) => string): Promise<void> {
    const index = indexBeside(beside);
    if (change(index) !== index) await writeText(indexOf(beside), change(index));
  }

  return withServer(env, async (server) => {
    // The grant may be newer than this machine's last sync.
    await server.client.people.getMembership({});
    refreshFolders(workspace);
    // A folder that is held after a lapse may need no more than a sync.
    for (const folder of workspace.folders) if (folder.readOnly) await syncFolder(server, folder);
    refreshFolders(workspace);
    const { from, to } = findMove(workspace, file, destination);

    /** Syncs the note's folder, and says why the note was skipped, if it was. */
    async function sync({ folder, filePath, path }: LocalNote, choices?: SyncChoices) {
      const { skipped } = await syncFolder(server, folder, choices);
      const cause = skipped.find((entry) => entry.path === filePath)?.cause;
      return cause && describeCause(cause, path);
    }

    const held = await sync(from);
    if (held) throw new Error(`${from.path} was not promoted: ${held}`);
    await sync(to);
    const text = requireText(workspace, from);
    if ((readText(workspace, to) ?? text) !== text)
      throw new Error(`${to.path} exists, with another text; rename one of the two, or join them by hand`);
    await approve({ from, to, text });

    // The lines stay their sessions', or a promotion would put them out of an undo's reach.
    const line =
      ownIndexLine(indexBeside(from), from.filePath) ?? indexLineFor(from.filePath, descriptionOf(text));
    const lines = linesOf(text).map((text, at) => ({ path: from.path, line: at + 1, text }));
    const listing = { path: indexOf(from).path, line: 1, text: line };
    const authors = await authorsOf(workspace, [...lines, listing]);
    const sessionOf = (written: typeof listing) => authors.get(written)?.session || undefined;
    await saveByAuthor(
      env,
      to,
      lines.map((written) => ({ ...written, session: sessionOf(written) })),
    );

    await writeText(to, text);
    const refused = await sync(to, { sendOnly: true, approved: to.filePath });
    if (refused) {
      diskOf(env, to.folder).remove(to.filePath);
      throw new Error(`the note was not promoted, and stays where it was: ${refused}`);
    }
    const list = () => editIndex(to, (index) => withIndexLine(index, to.filePath, line));
    const lister = sessionOf(listing);
    await (lister ? creditTo(lister, env, [indexOf(to)], list) : list());
    await sync(to);

    // On the server and with a base, so that the delete loses to any edit, and no guard takes it for an accident.
    const { projectKey, filePath } = from;
    const removal = {
      projectKey,
      filePath,
      sourceEnv: server.sourceEnv,
      // An undo of the session that made the copy must bring the note back.
      session: sessionIn(env),
      deleted: true,
      baseSha256: sha256(text),
    };
    if ((await server.client.sync.push(removal)).declined) {
      throw new Error(
        `${to.path} was made, but another machine has just edited ${from.path}; sync, compare the two and delete one`,
      );
    }
    await editIndex(from, (index) => withoutMovedNote(index, filePath));
    return { from, to, report: await syncWith(server, workspace) };
  });
}

const linesOf = (text: string) => text.split(/(?<=\n)/);

const descriptionOf = (note: string) => /^description: *["']?(.+?)["']?\r?$/m.exec(note)?.[1] ?? "";
