import type { Target } from "../client/state-file.js";
import { type Project, remoteToCheck } from "./project.js";

/** Claude Code may keep a team's notes and its own logs here, and neither is the owner's memory. */
const SKIP_FOLDERS = ["team", "logs"];

/** The project's own notes. */
export function projectTarget(project: Project): Target {
  return {
    dir: project.dir,
    projectKey: project.key,
    remote: remoteToCheck(project),
    skipFolders: SKIP_FOLDERS,
  };
}

/** Everything that a session in this project syncs, the most urgent first. */
export function targetsOf(project: Project): Target[] {
  return [projectTarget(project)];
}
