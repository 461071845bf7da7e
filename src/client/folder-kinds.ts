import { readSettings } from "./home/settings.js";

type Env = NodeJS.ProcessEnv;

/** The kinds of folder whose notes belong to no one project. Each syncs with the key `KIND:NAME`. */
export const SHARED_FOLDERS = {
  global: {
    purpose: "all of the user's projects",
    nameIn: (env: Env) => env.RECALL_GLOBAL_NAME?.trim() || readSettings(env).globalName,
    unnamed:
      "this machine does not know whose notes for all projects to use; run 'recall connect --global NAME'",
  },
  machine: {
    purpose: "this machine",
    nameIn: (env: Env) => env.RECALL_SOURCE_ENV?.trim() || readSettings(env).machineName,
    unnamed: "this machine has no name; run 'recall connect', or set RECALL_SOURCE_ENV",
  },
};
export type SharedName = keyof typeof SHARED_FOLDERS;
export const SHARED_NAMES = Object.keys(SHARED_FOLDERS) as SharedName[];

/** These keys hold the shared folders, so no checkout may have one. */
export function isReservedKey(key: string): boolean {
  return SHARED_NAMES.some((name) => key.trimStart().toLowerCase().startsWith(`${name}:`));
}
