// Which notes have changed on this disk since a session last heard. It makes no request and loads no SDK.
import { baseOf, type RecentChange, type Writer } from "../../sync/state.js";
import { type Folder, stateFile } from "../home/state-file.js";

type Env = NodeJS.ProcessEnv;

/** A folder's changes that a session has not heard of. */
export interface News {
  folder: Folder;
  /** The number of the folder's last change. Whoever is told this news has heard up to there. */
  upTo: number;
  /** Oldest first, each with the start of the hash that the session may still take it to have. */
  notes: { path: string; from: string; isGone: boolean; lastWriter?: Writer }[];
  /** So much has changed that the earliest changes are no longer known. */
  hasMore: boolean;
}

const lastOf = (recent: RecentChange[]) => recent.at(-1)?.number ?? 0;

export const lastChangeIn = (env: Env, folder: Folder) => lastOf(stateFile(env, folder).load().recent);

/** What changed after the change `heard`, but for the session's own edits. */
export function newsIn(env: Env, folder: Folder, heard: number, session: string): News {
  const { recent, files } = stateFile(env, folder).load();
  const upTo = lastOf(recent);
  // A state that was removed counts from 1 again.
  const since = heard > upTo ? 0 : heard;
  const notes = new Map<string, News["notes"][number]>();
  for (const { number, path, from, writer, session: madeBy } of recent) {
    if (number <= since || madeBy === session) continue;
    const lastWriter = madeBy ? { person: "", sourceEnv: "", session: madeBy } : writer;
    notes.set(path, { path, from: notes.get(path)?.from ?? from, isGone: !baseOf(files[path]), lastWriter });
  }
  // A note that came and went is nothing to a session that never saw it.
  const changed = [...notes.values()].filter(({ from, isGone }) => from || !isGone);
  return { folder, upTo, notes: changed, hasMore: since + 1 < (recent[0]?.number ?? 0) };
}
