// After a carry, machines that have not followed go on writing under the old key. A folder remembers the keys that were
// carried to its own, and how far, so that its syncs can pick that up.
import * as v from "valibot";
import { readSaved, writeSaved } from "./saved-file.js";
import { type Folder, statePath } from "./state-file.js";

type Env = NodeJS.ProcessEnv;

export type OldKey = v.InferOutput<typeof OLD_KEY>;
const OLD_KEY = v.strictObject({ projectKey: v.string(), cursor: v.pipe(v.number(), v.safeInteger()) });
const SAVED = v.strictObject({ keys: v.array(OLD_KEY) });

export function oldKeysOf(env: Env, folder: Folder): OldKey[] {
  return folder.name ? [] : (readSaved(statePath(env, folder, "carried"), SAVED, "remove it")?.keys ?? []);
}

/** Without a cursor, the key is dropped. */
export function saveOldKey(env: Env, folder: Folder, projectKey: string, cursor?: bigint): Promise<void> {
  const others = oldKeysOf(env, folder).filter((old) => old.projectKey !== projectKey);
  const keys = cursor === undefined ? others : [...others, { projectKey, cursor: Number(cursor) }];
  return writeSaved(statePath(env, folder, "carried"), { keys });
}
