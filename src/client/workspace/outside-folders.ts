import { lstatSync } from "node:fs";
import { type OutsideName, SHARED_FOLDERS } from "../folder-kinds.js";
import { readMembership } from "../home/membership.js";
import type { Folder } from "../home/state-file.js";
import { type IdleFolder, namedFolder } from "./folders.js";

type Env = NodeJS.ProcessEnv;

const CONFINED =
  "instructions steer every session, so a credential that is confined to projects cannot change them; " +
  "make the edit on another machine, and remove the file here to take the server's text";

/** A folder of the agent's own, which syncs under the owner's global name. */
export function outsideFolder(env: Env, ownEnv: Env, name: OutsideName, dir: string): Folder | IdleFolder {
  const owner = SHARED_FOLDERS.global.nameIn(ownEnv);
  const folder = namedFolder(name, dir, owner ?? "");
  if (!owner) return { ...folder, reason: SHARED_FOLDERS.global.unnamed };
  // With `only`, the directory is the agent's own, wherever a link puts that. Any other could lead to its secrets.
  if (!folder.only && lstatSync(dir, { throwIfNoEntry: false })?.isSymbolicLink())
    return {
      ...folder,
      reason: `${dir} is a symbolic link, which is not followed; put the folder itself there`,
    };
  const isConfined = name === "instructions" && readMembership(env)?.projects.length;
  return isConfined ? { ...folder, readOnly: CONFINED } : folder;
}
