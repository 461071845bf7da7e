// `team-notes/` is the team's only where a grant covers the repository. Anywhere else it is a folder like any other,
// unless it has been the team's: those notes must never pass for the project's own.
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readText } from "../../platform/files.js";
import { coversProject } from "../../protocol/pattern.js";
import { grantCovers, TEAM_FOLDER, teamProjectIn } from "../../protocol/people.js";
import { keyOfRemote } from "../../protocol/remotes.js";
import { ALONE, type Membership, readMembership } from "../home/membership.js";
import { type Folder, savedFolder } from "../home/state-file.js";
import { type IdleFolder, namedFolder, scanFolder } from "./folders.js";

type Env = NodeJS.ProcessEnv;

/** Holds the folder's key. Unlike a saved state, it stays with the notes in a copy, and when Recall's home is removed. */
const MARK = ".recall-team";

const READ_ONLY =
  "you may only read the team's notes; move your text out of the folder, and the team's comes back";

/** Whether the key is that of a repository's team notes, and this machine may read them. */
export function isGranted(membership: Membership, key: string): boolean {
  const project = teamProjectIn(key);
  if (project === undefined || !grantCovers(membership, project)) return false;
  return [key, project].some((spelling) => coversProject(membership.projects, spelling));
}

/** The project's team folder, or why it is idle. Undefined if the name is the project's. `closed` keeps it from syncing. */
export function teamFolderOf(env: Env, project: Folder, closed?: string): Folder | IdleFolder | undefined {
  const membership = readMembership(env) ?? ALONE;
  const folder = namedFolder(TEAM_FOLDER, join(project.dir, TEAM_FOLDER), project.projectKey);
  const { dir, projectKey } = folder;
  const idle = (reason: string): IdleFolder => ({ name: TEAM_FOLDER, dir, reason });
  const markedKey = readText(join(dir, MARK))?.trim();
  const hasSynced = savedFolder(env, folder) !== undefined;
  const isTeams = hasSynced || markedKey !== undefined;

  // No other machine has a `local:` key, and a team's key has no team of its own.
  if (!isGranted(membership, projectKey) || /^(local|team):/.test(project.projectKey)) {
    const reason = `this machine has no access to the team's notes for ${project.projectKey}; ask the server's owner for it`;
    return isTeams ? { ...idle(reason), isLeft: true } : undefined;
  }
  if (closed) return isTeams ? idle(closed) : undefined;

  if (!hasSynced && markedKey !== projectKey) {
    const files = Object.entries(savedFolder(env, project)?.state.files ?? {});
    if (files.some(([path, { bases }]) => path.startsWith(`${TEAM_FOLDER}/`) && bases[0])) return undefined;
    const { notes } = scanFolder(env, folder);
    if (markedKey && notes.size > 0) return idle(`it holds the notes of ${markedKey}; remove the folder`);
    if ([...notes.values()].some(({ touchedAt }) => touchedAt < membership.heardAt)) {
      return idle(
        "it had notes before this machine heard of the team, and they are not shared unasked; move them out, " +
          "and share those that you mean to with: recall promote FILE --to team",
      );
    }
  }
  // The server then keeps out another repository that has this name. A key that was chosen is shared on purpose.
  const { remote, remoteHost } = project;
  const claim = remote && keyOfRemote({ path: remote }) === project.projectKey ? { remote, remoteHost } : {};
  return { ...folder, ...claim, ...(membership.readOnly && { readOnly: READ_ONLY }) };
}

/** Call it after a folder has synced. */
export function markIfTeams({ name, dir, projectKey }: Folder): void {
  if (name === TEAM_FOLDER && existsSync(dir) && readText(join(dir, MARK))?.trim() !== projectKey)
    writeFileSync(join(dir, MARK), `${projectKey}\n`);
}
