// What can keep hooks that are installed from doing their work.
import { recallHome } from "../../client/home/saved-file.js";
import { serverUrl } from "../../client/home/settings.js";
import { listDirectory } from "../../platform/files.js";
import { isCloud, isOn } from "./machine.js";
import type { Project } from "./project.js";

/** With this switch Claude Code takes whatever looks like a secret out of its hooks' environment. */
export function scrubbedCredentials({ env, sessionEnv }: Project): string | undefined {
  if (
    !isOn(sessionEnv.CLAUDE_CODE_SUBPROCESS_ENV_SCRUB) ||
    listDirectory(recallHome(env, "devices")).length > 0
  )
    return undefined;
  return (
    "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB hides RECALL_TOKEN and RECALL_AUTHKEY from hooks; give this machine a key of " +
    "its own before Claude Code starts, with 'recall connect URL', or with 'recall sync' under RECALL_AUTHKEY"
  );
}

export const allowDomain = (url: string) =>
  `set the environment's network access to Custom, and add ${URL.parse(url)?.hostname ?? url} to its allowed domains`;

/** What may lie behind a hook's failure, if the error itself could not know it. */
export function likelyObstacle(project: Project): string | undefined {
  const url = serverUrl(project.env);
  const isFenced = url && isCloud(project.sessionEnv);
  return (
    scrubbedCredentials(project) ??
    (isFenced ? `if the server is out of reach from this cloud session, ${allowDomain(url)}` : undefined)
  );
}

/** Claude Code sets a folder's files aside when it moves them to an account, which looks like any other loss of them. */
export const MAYBE_IN_ACCOUNT =
  "if you moved this folder's memories to your Claude account, Claude reads and saves them there, out of Recall's reach; " +
  "choose local files again in /memory, or stop syncing here with 'recall ignore .'";
