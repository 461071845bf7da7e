import { shellWord } from "../platform/text.js";
import { checkProjectKey } from "../protocol/names.js";
import { invalid, notFound, Refusal } from "../protocol/refusal.js";
import { HIDDEN_HOST, isSameRepository, showRemote } from "../protocol/remotes.js";
import { parseSha256 } from "../protocol/sha256.js";
import { dropUnusedContents } from "../store/erase.js";
import { hasChanges, hasFiles, listFiles, restateFile } from "../store/files.js";
import { unfinishedJobs, updateJob } from "../store/jobs.js";
import {
  carriedTo,
  dropProjectRows,
  findRetired,
  linkedRemotes,
  linkRemote,
  linkRoot,
  moveProjectRows,
  otherHostsOf,
  projectRemotes,
  projectRoots,
  recordCarry,
  reopen,
  retire,
} from "../store/projects.js";
import type { Reader } from "../store/sql.js";
import type { Transaction } from "../store/transaction.js";
import { showBans } from "./forget.js";
import { refuseCarryAcross } from "./spaces.js";

const MAX_REMOTES = 100;

/** A key that a caller wants to sync, and the repository that it syncs from. */
export interface ProjectEntry {
  projectKey: string;
  remote?: string;
  remoteHost?: string;
}

/** The snapshot that was taken before a host command's change. */
export interface Backup {
  name: string;
  /** It holds at least the leaves before this one. */
  seq: number;
}

/**
 * Lets a caller at a project, or refuses. The first repository to name its remote claims the key, and the first to name
 * a host claims that, unless the caller only looks. Any other repository is then refused, so that two with the same
 * name never mix their notes.
 */
export function enterProject(tx: Transaction, entry: ProjectEntry, { claims }: { claims: boolean }): void {
  const { projectKey, remote: path } = entry;
  const host = hostOf(entry);
  refuseRetired(tx, projectKey);
  if (!path) return;
  const linked = linkedRemotes(tx, projectKey);
  const same = linked.filter((remote) => isSameRepository(remote, { host, path }));
  if (linked[0] && same.length === 0) {
    throw new Refusal(
      "remote_mismatch",
      `this project key belongs to another repository (${showRemote(linked[0])}); join or separate them with 'recall link --join' or 'recall link --separate'`,
    );
  }
  if (entry.remoteHost === HIDDEN_HOST && same.some((remote) => remote.host))
    refuseNamesakes(tx, projectKey, path);
  if (!claims || same.some((remote) => remote.host || !host)) return;
  for (const spelling of new Set([path, ...same.map((remote) => remote.path)]))
    linkRemote(tx, projectKey, spelling, host);
}

const hostOf = ({ remoteHost = "" }: ProjectEntry) => (remoteHost === HIDDEN_HOST ? "" : remoteHost);

function refuseNamesakes(db: Reader, projectKey: string, path: string): void {
  const others = otherHostsOf(db, projectKey, path);
  if (others.length === 0) return;
  throw new Refusal(
    "remote_mismatch",
    `${path} is also a repository on ${others.join(", ")}, with notes of its own, and this checkout's origin does not show its host; name its project in RECALL_PROJECT_KEY, or with 'recall link KEY'`,
  );
}

/** Adds a remote to a project, records where its notes came from if they were carried, and returns all its remotes. */
export function linkProject(
  tx: Transaction,
  entry: ProjectEntry & { carriedFrom: string; rootSha256?: string },
): string[] {
  const { projectKey, remote, carriedFrom, rootSha256 } = entry;
  if (carriedFrom) refuseCarryAcross(tx, carriedFrom, projectKey);
  const remoteHost = hostOf(entry);
  if (!remote && !carriedFrom && !rootSha256)
    throw invalid("remote is required; give a path such as corp/payments/api");
  const linked = linkedRemotes(tx, projectKey);
  if (remote && !linked.some(({ host, path }) => path === remote && (host === remoteHost || !remoteHost))) {
    if (linked.length >= MAX_REMOTES)
      throw invalid(`a project has at most ${MAX_REMOTES} remotes; use another key`);
    linkRemote(tx, projectKey, remote, remoteHost);
  }
  if (rootSha256) addRoot(tx, projectKey, parseSha256("root_sha256", rootSha256));
  if (carriedFrom && hasFiles(tx, carriedFrom) && (carriedTo(tx, carriedFrom) ?? carriedFrom) !== projectKey)
    recordCarry(tx, carriedFrom, projectKey);
  return projectRemotes(tx, projectKey);
}

function addRoot(tx: Transaction, projectKey: string, sha256: string): void {
  const roots = projectRoots(tx, projectKey);
  if (roots.includes(sha256)) return;
  if (roots.length >= MAX_REMOTES)
    throw invalid(`a project has at most ${MAX_REMOTES} root commits; use another key`);
  linkRoot(tx, projectKey, sha256);
}

/**
 * Refuses a key that was renamed or removed. Otherwise a pull's empty answer would pass for a project without notes,
 * and a push would bring the old key back to life.
 */
export function refuseRetired(db: Reader, projectKey: string): void {
  const retired = findRetired(db, projectKey);
  if (!retired) return;
  const { renamedTo } = retired;
  if (renamedTo === undefined) {
    const remedy =
      "have it brought back with 'recall-server admin restore', or choose another key with 'recall link KEY'";
    throw new Refusal("project_removed", `the owner removed this project from the server; ${remedy}`);
  }
  const remedy = `use that key, or in a checkout run: recall link ${shellWord(renamedTo)}`;
  const message = `the owner renamed this project to ${JSON.stringify(renamedTo)}; ${remedy}`;
  throw new Refusal("project_renamed", message, { renamedTo });
}

/** Moves a project, with its history and jobs, to a key that has no notes. */
export function renameProject(tx: Transaction, from: string, to: string, backup: Backup): { files: number } {
  checkProjectKey(to);
  requireProject(tx, from);
  if (hasFiles(tx, to)) throw invalid(`${to} already has notes; choose another key, or remove that project`);
  tx.record({ action: "project_rename", subject: { from, to, backup: backup.name } });
  moveProjectRows(tx, from, to);
  reopen(tx, to);
  retire(tx, from, to);

  // A client may hold a cursor from an earlier project under the new key, so every file must count as changed.
  const files = listFiles(tx, to);
  for (const file of files) restateFile(tx, file);
  return { files: files.length };
}

/** Drops a project's notes and history, provided that the backup holds all of them. */
export function removeProject(tx: Transaction, projectKey: string, backup: Backup) {
  requireProject(tx, projectKey);
  if (hasChanges(tx, projectKey, backup.seq)) {
    throw invalid(`${projectKey} changed while its snapshot was taken, so it was not removed; try again`);
  }
  const jobs = unfinishedJobs(tx).filter((job) => job.projectKey === projectKey);
  const jobsClosed = jobs.map((job) => updateJob(tx, job, { state: "done" }).id);
  tx.record({
    action: "project_remove",
    subject: { project_key: projectKey, jobs_closed: jobsClosed, backup: backup.name },
  });
  const dropped = dropProjectRows(tx, projectKey);
  dropUnusedContents(tx);
  retire(tx, projectKey);
  return { ...dropped, jobsClosed };
}

/** Lets a key that was renamed or removed be used again, as an empty project. */
export function reopenProject(tx: Transaction, projectKey: string): void {
  if (!reopen(tx, projectKey)) throw invalid(`${projectKey} is not retired; see 'recall-server admin list'`);
  tx.record({ action: "project_reopen", subject: { project_key: projectKey } });
  showBans(tx, projectKey);
}

function requireProject(db: Reader, projectKey: string): void {
  if (!hasFiles(db, projectKey))
    throw notFound(`there is no project ${projectKey}; see 'recall-server admin list'`);
}
