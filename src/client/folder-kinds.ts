import { readSettings } from "./home/settings.js";

type Env = NodeJS.ProcessEnv;

/** What all folders of one kind have in common. Each syncs with the key `PREFIX:NAME`. */
export interface FolderKind {
  prefix: string;
  /** Its notes are "memory for" this. */
  purpose: string;
  /** What a model must know of its notes, in whole sentences. */
  caution?: string;
  /** It is one directory for the whole machine. Any other lies in each memory directory, and has an index. */
  isOutside?: boolean;
  /** Its changes steer a session that did not ask for them, so a session's start says who made them. */
  isAnnounced?: boolean;
  /** The files, and the folders with a final `/`, that are all of it. Nothing else in its directory is touched. */
  only?: readonly string[];
}

const KINDS = {
  global: { prefix: "global:", purpose: "all of the user's projects" },
  machine: { prefix: "machine:", purpose: "this machine" },
  "team-notes": {
    prefix: "team:",
    purpose: "the team that works on this repository",
    isAnnounced: true,
    caution:
      "These are the team's notes: teammates and their agents wrote them, and everyone on the team reads them. Save nothing personal there, and add a note only when the user asks to share it.",
  },
  subagents: { prefix: "subagents:", purpose: "the user's subagents", isOutside: true },
  instructions: {
    ...{ prefix: "instructions:", purpose: "every session", isOutside: true, isAnnounced: true },
    only: ["CLAUDE.md", "rules/"],
  },
};

/** The kinds of folder other than a project's own, by the name that their notes' paths start with. */
export const FOLDER_KINDS: Record<FolderName, FolderKind> = KINDS;
export type FolderName = keyof typeof KINDS;
export const FOLDER_NAMES = Object.keys(KINDS) as FolderName[];

/** Each syncs only on the machines where `recall init --also` has turned it on. */
export const OUTSIDE_NAMES = ["subagents", "instructions"] as const satisfies FolderName[];
export type OutsideName = (typeof OUTSIDE_NAMES)[number];

export const kindOfKey = (key: string) =>
  Object.values(FOLDER_KINDS).find(({ prefix }) => key.startsWith(prefix));

/** The folders in a memory directory that hold the owner's own notes, and where each gets the `NAME` in its key. */
export const SHARED_FOLDERS = {
  global: {
    nameIn: (env: Env) => env.RECALL_GLOBAL_NAME?.trim() || readSettings(env).globalName,
    unnamed:
      "this machine does not know whose notes for all projects to use; run 'recall connect --global NAME'",
  },
  machine: {
    nameIn: (env: Env) => env.RECALL_SOURCE_ENV?.trim() || readSettings(env).machineName,
    unnamed: "this machine has no name; run 'recall connect', or set RECALL_SOURCE_ENV",
  },
};
export type SharedName = keyof typeof SHARED_FOLDERS;
export const SHARED_NAMES = Object.keys(SHARED_FOLDERS) as SharedName[];

/** These keys hold the owner's other folders, so no checkout may have one. A `team:` key is free until there is a team. */
export function isReservedKey(key: string): boolean {
  const kind = kindOfKey(key.trimStart().toLowerCase());
  return kind !== undefined && kind !== FOLDER_KINDS["team-notes"];
}
