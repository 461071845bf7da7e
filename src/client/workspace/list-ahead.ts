// One request asks about many folders, so that those with nothing new cost no request of their own.
import { MAX_PAGE_ITEMS } from "../../protocol/limits.js";
import { pinnedTo } from "../../sync/checkpoints.js";
import { positionOf } from "../../sync/exchange.js";
import { pageSizeFor } from "../../sync/fetch.js";
import type { SyncOptions } from "../../sync/run.js";
import { oldKeysOf } from "../home/old-keys.js";
import { readPin, serverUrl } from "../home/settings.js";
import { type Folder, stateFile, statePath } from "../home/state-file.js";
import type { Server } from "../server.js";
import type { OldKeyNews } from "./carry-folder.js";
import { diskOf, type Target } from "./workspace.js";

export interface ListedAhead {
  /** What the folder's sync can start from. Call it as that sync begins. */
  of(folder: Folder): Pick<SyncOptions, "listed" | "findText">;
  /** What has changed under the keys that were carried to the folder's. */
  oldKeysOf(folder: Folder): OldKeyNews[];
}

export async function listAhead({ env, url, client }: Server, folders: Folder[], signal?: AbortSignal) {
  const pin = readPin(env, url);
  let left = folders.flatMap((folder) => {
    try {
      const {
        cursor,
        checkpoint = pin && pinnedTo(pin.verifierKey),
        batchBytes,
      } = stateFile(env, folder).load();
      const old = oldKeysOf(env, folder).map(({ projectKey, cursor }) => ({
        folder: { dir: folder.dir, projectKey },
        batchBytes,
        asked: { cursor, checkpoint: undefined },
      }));
      return [{ folder, batchBytes, asked: { cursor, checkpoint } }, ...old];
    } catch {
      // Its own sync says what is wrong with its state, and the others go on.
      return [];
    }
  });
  const pageSize = pageSizeFor(Math.min(...left.map(({ batchBytes = Infinity }) => batchBytes)));

  const answers = new Map<string, SyncOptions["listed"]>();
  while (left.length > 0) {
    const some = left.slice(0, MAX_PAGE_ITEMS);
    const projects = some.map(({ folder, asked }) => positionOf(folder, asked));
    const answer = await client.sync.listChanges({ projects, pageSize }, { signal });
    const crowdedOut = some.filter(({ folder, asked }, at) => {
      const changes = answer.projects[at];
      answers.set(statePath(env, folder), { ...answer, changes, asked });
      return at > 0 && changes?.hasMore && changes.files.length === 0;
    });
    left = [...crowdedOut, ...left.slice(some.length)];
  }

  /** Every project has its own copy of a shared folder, and only the first needs to fetch a text. */
  const firstCopies = new Map<string, Folder>();
  return {
    of(folder) {
      const first = firstCopies.get(folder.projectKey);
      if (!first) firstCopies.set(folder.projectKey, folder);
      const findText = first && ((path: string) => diskOf(env, first).read(path)?.toString());
      return { listed: answers.get(statePath(env, folder)), findText };
    },
    oldKeysOf: (folder) =>
      oldKeysOf(env, folder).map((old) => ({
        ...old,
        changes: answers.get(statePath(env, { dir: folder.dir, projectKey: old.projectKey }))?.changes,
      })),
  } satisfies ListedAhead;
}

/** Groups things by the server and the credential that they use, which a repository may name. */
export function byServer<Item>(items: Item[], targetOf: (item: Item) => Target): [Item, ...Item[]][] {
  const groups = new Map<string, [Item, ...Item[]]>();
  for (const item of items) {
    const { env } = targetOf(item);
    const key = JSON.stringify([serverUrl(env), env.RECALL_TOKEN, env.RECALL_AUTHKEY, env.RECALL_HOME]);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups.values()];
}
