// One repository's notes can be under more than one key: after a rename, in a fork, or in an older spelling.
import { MAX_PAGE_ITEMS } from "../../protocol/limits.js";
import { teamProjectIn } from "../../protocol/people.js";
import { isOtherKey, isSameRepository, keyOfRemote, type Remote } from "../../protocol/remotes.js";
import { allItems } from "../../sdk/pages.js";
import { isDenied } from "../../sdk/recall-error.js";
import type { Folder } from "../home/state-file.js";
import type { Server } from "../server.js";
import { INDEX } from "./workspace.js";

type Entry = Pick<Folder, "projectKey" | "remote" | "remoteHost">;

export interface RelatedProject<Of> {
  projectKey: string;
  fileCount: number;
  /** The remote that it was found for. */
  remote: Of;
  /** Its own remotes that may be that one. With none, only its key fits. */
  paths: string[];
  carriedTo?: string;
}

/** Without the team's keys: they have their repository's remote, and no checkout may take one for its own. */
export async function listProjects({ client }: Server, signal?: AbortSignal) {
  const all = await allItems("projects", (pageToken) => client.sync.listProjects({ pageToken }, { signal }));
  return all.filter(({ projectKey }) => teamProjectIn(projectKey) === undefined);
}

export type Listed = Awaited<ReturnType<typeof listProjects>>;

/** Those that belong to one of these repositories and have notes, as far as the server can tell. */
export async function projectsOf<Of extends Remote>(
  { client }: Server,
  listed: Listed,
  remotes: Of[],
  signal?: AbortSignal,
) {
  const likely = listed.flatMap(({ projectKey, fileCount, remotes: linked }): RelatedProject<Of>[] => {
    const pathsOf = (remote: Remote) => linked.filter((path) => isSameRepository({ host: "", path }, remote));
    const hasKey = (remote: Remote) => projectKey === keyOfRemote(remote) || isOtherKey(projectKey, remote);
    const remote = remotes.find((one) => (linked.length > 0 ? pathsOf(one).length > 0 : hasKey(one)));
    return remote && fileCount > 0 ? [{ projectKey, fileCount, remote, paths: pathsOf(remote) }] : [];
  });
  if (likely.length === 0) return [];

  // The list has no hosts, so each project is asked whether it would let that repository in.
  const projects = likely.map(({ projectKey, remote }) => ({
    projectKey,
    remote: remote.path,
    remoteHost: remote.host,
  }));
  const answers = (await client.sync.listChanges({ projects, pageSize: 1 }, { signal })).projects;
  return likely.flatMap((project, at) =>
    answers[at]?.error ? [] : { ...project, carriedTo: answers[at]?.carriedTo },
  );
}

/** The keys of those that were carried to `key`. */
export async function keysCarriedTo({ client }: Server, listed: Listed, key: string, signal?: AbortSignal) {
  const others = listed.flatMap(({ projectKey }) => (projectKey === key ? [] : { projectKey }));
  const keys: string[] = [];
  while (others.length > 0) {
    const projects = others.splice(0, MAX_PAGE_ITEMS);
    const answers = (await client.sync.listChanges({ projects, pageSize: 1 }, { signal })).projects;
    keys.push(
      ...projects.flatMap(({ projectKey }, at) => (answers[at]?.carriedTo === key ? projectKey : [])),
    );
  }
  return keys;
}

/** Why the server would keep this repository from the key, if it would, and where the key's notes were carried. */
export async function askAbout(
  { client }: Server,
  { projectKey, remote, remoteHost }: Entry,
  signal?: AbortSignal,
) {
  const { projects } = await client.sync.listChanges(
    { projects: [{ projectKey, remote, remoteHost }], pageSize: 1 },
    { signal },
  );
  return { refusal: projects[0]?.error?.reason, carriedTo: projects[0]?.carriedTo };
}

/** Whether the key is free, or is this repository's already. */
export const isOpenTo = async (server: Server, entry: Entry) =>
  (await askAbout(server, entry)).refusal !== "remote_mismatch";

/** Records a repository's root commit with its project, unless the key is another's or the credential only reads. */
export async function recordRoot(server: Server, entry: Entry, rootSha256: string, signal?: AbortSignal) {
  if ((await askAbout(server, entry, signal)).refusal) return;
  await server.client.sync
    .linkProject({ projectKey: entry.projectKey, rootSha256 }, { signal })
    .catch((error) => {
      if (!isDenied(error)) throw error;
    });
}

/** Names the host of a key that was claimed without one. A sync with nothing to send or fetch would not. */
export async function claimHost(
  { client }: Server,
  { projectKey, remote, remoteHost }: Entry,
  signal?: AbortSignal,
) {
  await client.sync.pull({ projectKey, remote, remoteHost, filePaths: [INDEX] }, { signal });
}

/**
 * Has the server tell the machines that still sync `from` where its notes have gone, or, given one key twice, stop
 * telling them. A credential that may not write both has no say in that.
 */
export async function announceCarry({ client }: Server, from: string, to: string, signal?: AbortSignal) {
  await client.sync.linkProject({ projectKey: to, carriedFrom: from }, { signal }).catch((error) => {
    if (!isDenied(error)) throw error;
  });
}
