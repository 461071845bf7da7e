// One repository's notes can be under more than one key: after a rename, in a fork, or in an older spelling.
import { isOtherKey, isSameRepository, keyOfRemote, type Remote } from "../../protocol/remotes.js";
import { allItems } from "../../sdk/pages.js";
import { isDenied } from "../../sdk/recall-error.js";
import type { Folder } from "../home/state-file.js";
import type { Server } from "../server.js";
import { INDEX } from "./workspace.js";

/** Few enough that a hook's deadline keeps the pages that came before it. */
const COPY_PAGE_SIZE = 100;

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

/** The projects with notes that belong to one of these repositories, as far as the server can tell. */
export async function projectsOf<Of extends Remote>({ client }: Server, remotes: Of[], signal?: AbortSignal) {
  const listed = await allItems("projects", (pageToken) =>
    client.sync.listProjects({ pageToken }, { signal }),
  );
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

/** Whether the key is free, or is this repository's already. */
export async function isOpenTo(
  { client }: Server,
  { projectKey, remote, remoteHost }: Entry,
): Promise<boolean> {
  const { projects } = await client.sync.listChanges({
    projects: [{ projectKey, remote, remoteHost }],
    pageSize: 1,
  });
  return projects[0]?.error?.reason !== "remote_mismatch";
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
 * Adds one project's notes to another, on the server. Two notes of one name are merged. A text that the second has had
 * before is left out, so repeating this brings back nothing that was changed or deleted there.
 */
export async function copyNotes(
  server: Server,
  from: string,
  to: Entry,
  signal?: AbortSignal,
): Promise<void> {
  const { sync } = server.client;
  const { projectKey, remote, remoteHost } = to;
  for (let page = { cursor: 0n, hasMore: true }; page.hasMore; ) {
    const pulled = await sync.pull(
      { projectKey: from, cursor: page.cursor, pageSize: COPY_PAGE_SIZE },
      { signal },
    );
    const notes = pulled.files.filter(({ deleted }) => !deleted);
    const hashes = notes.map(({ filePath, sha256 }) => ({ filePath, sha256: [sha256] }));
    const { bases } = await sync.findBases({ projectKey, files: hashes }, { signal });
    // Naming no forget has the server refuse a note that the owner erased there.
    const files = notes.flatMap(({ filePath, content }, at) =>
      bases[at] ? [] : { filePath, content, forgottenAt: "" },
    );
    if (files.length > 0) {
      const batch = { projectKey, remote, remoteHost, sourceEnv: server.sourceEnv, files, omitContent: true };
      const { results } = await sync.batchPush(batch, { signal });
      const refusal = results.find(({ error }) => error && error.reason !== "forgotten")?.error;
      if (refusal) throw new Error(refusal.message);
    }
    page = pulled;
  }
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
