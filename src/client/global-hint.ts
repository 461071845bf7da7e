import { shellWord, someOf } from "../platform/text.js";
import type { RecallClient } from "../sdk/client.js";
import { allItems } from "../sdk/pages.js";
import { SHARED_FOLDERS } from "./folder-kinds.js";

const PREFIX = "global:";

/**
 * What to tell the owner if this machine has no name for the notes of all projects, while the server has some that it
 * may read. The name is never taken unasked, since the notes may be another person's.
 */
export async function missedGlobalNotes(
  env: NodeJS.ProcessEnv,
  { sync }: RecallClient,
  signal?: AbortSignal,
) {
  if (SHARED_FOLDERS.global.nameIn(env)) return undefined;
  const projects = await allItems("projects", (pageToken) => sync.listProjects({ pageToken }, { signal }));
  const keys = projects.flatMap(({ projectKey, fileCount }) =>
    projectKey.startsWith(PREFIX) && fileCount > 0 ? projectKey : [],
  );
  const [first, second] = keys;
  if (!first) return undefined;
  return (
    `the server has notes for all projects under ${someOf(keys)}, and this machine gets none of them; ` +
    `if they are yours, run: recall connect --global ${second ? "NAME" : shellWord(first.slice(PREFIX.length))}`
  );
}
