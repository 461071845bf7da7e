// `team-notes/` is the team's only where a grant covers the repository. Anywhere else it is a folder like any other,
// unless it has been the team's: those notes must never pass for the project's own.
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readText } from "../../platform/files.js";
import { TEAM_FOLDER } from "../../protocol/people.js";
import { keyOfRemote } from "../../protocol/remotes.js";
import { planSync } from "../../sync/plan.js";
import { scan } from "../../sync/scan.js";
import { forgetLapse, hasLapsed, recordLapse } from "../home/lapses.js";
import { ALONE, isGranted, mayWrite, readMembership } from "../home/membership.js";
import { type Folder, savedFolder, stateFile } from "../home/state-file.js";
import { diskOf, type IdleFolder, namedFolder, scanFolder } from "./folders.js";

type Env = NodeJS.ProcessEnv;

/** Holds the folder's key. Unlike a saved state, it stays with the notes in a copy, and when Recall's home is removed. */
const MARK = ".recall-team";

const READ_ONLY =
  "you may only read the team's notes; move your text out of the folder, and the team's comes back";
const LAPSED =
  `${TEAM_FOLDER}/ was changed while this machine could not write to it, and sends nothing until that is settled; move the ` +
  "changed files out, and 'recall sync' brings back what the server has. Then share what you mean to with: recall promote FILE --to team";

const markIn = (dir: string) => readText(join(dir, MARK))?.trim();

/** The project's team folder, or why it is idle. Undefined if the name is the project's. `closed` keeps it from syncing. */
export function teamFolderOf(env: Env, project: Folder, closed?: string): Folder | IdleFolder | undefined {
  const membership = readMembership(env) ?? ALONE;
  const folder = namedFolder(TEAM_FOLDER, join(project.dir, TEAM_FOLDER), project.projectKey);
  const { dir, projectKey } = folder;
  const idle = (reason: string): IdleFolder => ({ name: TEAM_FOLDER, dir, reason });
  const markedKey = markIn(dir);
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
  const readOnly = membership.readOnly ? READ_ONLY : wasChangedInLapse(env, folder) && LAPSED;
  return { ...folder, ...claim, ...(readOnly && { readOnly }) };
}

/** A folder that nobody touched is not held, so after a restored backup it can send what the server has lost. */
const wasChangedInLapse = (env: Env, folder: Folder) =>
  hasLapsed(env, folder) && changesIn(env, folder) !== "none";

/** Whether it is the team's folder, and has been removed since it last synced. That is no delete of the team's notes. */
export function wasRemoved(env: Env, folder: Folder): boolean {
  if (folder.name !== TEAM_FOLDER || markIn(folder.dir) !== undefined) return false;
  return Object.values(stateFile(env, folder).load().files).some(({ bases }) => bases[0]);
}

/** Call it after a folder has synced, with its lock still held. */
export async function settleIfTeams(env: Env, folder: Folder): Promise<void> {
  const { name, dir, projectKey } = folder;
  if (name !== TEAM_FOLDER) return;
  if (!mayWrite(readMembership(env) ?? ALONE, projectKey)) await recordLapse(env, folder);
  else if (!folder.readOnly || changesIn(env, folder) === "none") forgetLapse(env, folder);

  if (!existsSync(dir) || markIn(dir) === projectKey) return;
  // A sync that only sends has not refilled it, and with the mark the next would take the gaps for deletes.
  if (changesIn(env, folder) !== "missing") writeFileSync(join(dir, MARK), `${projectKey}\n`);
}

function changesIn(env: Env, folder: Folder): "missing" | "edited" | "none" {
  const [disk, state] = [diskOf(env, folder), stateFile(env, folder).load()];
  const { refill, send, damaged, wait } = planSync(state, scan(disk, state, []), disk.rules, "restore");
  if (refill.length > 0) return "missing";
  return send.length + damaged.length + wait.length > 0 ? "edited" : "none";
}
