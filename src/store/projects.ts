import { isSamePlace, placeOf } from "../protocol/reach.js";
import type { Remote } from "../protocol/remotes.js";
import { copyForgets } from "./forgets.js";
import { rosterOf } from "./people.js";
import { unindex } from "./search-index.js";
import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

const NO_FILES = { fileCount: 0, deletedCount: 0, clashCount: 0, lastUpdatedAt: "" };

/** Every project that has a file or a tombstone, in order. */
export function projectKeys(db: Reader, after = ""): string[] {
  // This goes from one key to the next, where DISTINCT would read every file.
  return db.values(
    `WITH RECURSIVE keys (key) AS (
       SELECT min(project_key) FROM files WHERE project_key > ?
       UNION ALL SELECT (SELECT min(project_key) FROM files WHERE project_key > key) FROM keys WHERE key IS NOT NULL)
     SELECT key FROM keys WHERE key IS NOT NULL`,
    after,
  );
}

/** When the newest version in any of these projects was made. */
export function lastWriteIn(db: Reader, keys: string[]): string | undefined {
  return db.value(
    `SELECT created_at FROM versions
     WHERE id = (SELECT max((SELECT max(id) FROM versions WHERE project_key = value)) FROM json_each(?))`,
    keys,
  );
}

export function statsOfProjects(db: Reader, keys: string[]) {
  return keys.map((key) => projectStats(db, key));
}

export const PROJECT_STATS = { module: import.meta.url, run: statsOfProjects };

export function projectStats(db: Reader, projectKey: string) {
  const counts = db.get<typeof NO_FILES>(
    `SELECT sum(NOT deleted) AS file_count, sum(deleted) AS deleted_count, sum(clash) AS clash_count,
       max(updated_at) AS last_updated_at
     FROM files WHERE project_key = ? GROUP BY project_key`,
    projectKey,
  );
  const sources = db.values<string>(
    "SELECT DISTINCT source_env FROM files WHERE project_key = ? AND source_env != '' ORDER BY 1",
    projectKey,
  );
  return {
    projectKey,
    ...(counts ?? NO_FILES),
    sources,
    remotes: projectRemotes(db, projectKey),
    rootSha256: projectRoots(db, projectKey),
  };
}

/** The paths alone. */
export function projectRemotes(db: Reader, projectKey: string): string[] {
  return db.values(
    "SELECT DISTINCT remote FROM project_remotes WHERE project_key = ? ORDER BY 1",
    projectKey,
  );
}

/** A path with a host hides the same path without one, which would let in every host. */
export function linkedRemotes(db: Reader, projectKey: string): Remote[] {
  const all = db.all<Remote>(
    "SELECT remote_host AS host, remote AS path FROM project_remotes WHERE project_key = ? ORDER BY 2, 1",
    projectKey,
  );
  return all.filter(({ host, path }) => host || !all.some((other) => other.host && other.path === path));
}

/** A few of the hosts on which a path belongs to another of the same person's projects, and one not carried away. */
export function otherHostsOf(db: Reader, projectKey: string, path: string): string[] {
  const roster = rosterOf(db);
  // Those who reach one team key need not reach another.
  if (placeOf(roster, projectKey).isTeam) return [];
  const others = db.all<{ projectKey: string; remoteHost: string }>(
    `SELECT project_key, remote_host FROM project_remotes
     WHERE remote = ? AND remote_host != ''
       AND remote_host NOT IN (SELECT remote_host FROM project_remotes WHERE project_key = ? AND remote = ?)
       AND project_key NOT IN (SELECT project_key FROM carried_projects)
     ORDER BY remote_host`,
    ...[path, projectKey, path],
  );
  const own = others.filter((other) => isSamePlace(roster, projectKey, other.projectKey));
  return [...new Set(own.map(({ remoteHost }) => remoteHost))].slice(0, 3);
}

export function linkRemote(tx: Transaction, projectKey: string, path: string, host = ""): void {
  tx.run("INSERT INTO project_remotes VALUES (?, ?, ?)", projectKey, path, host);
  // A key for the host would put this leaf, which nearly every log has, beyond the verifiers of earlier releases.
  const remote = host ? `${host}:${path}` : path;
  tx.record({ action: "project_link", subject: { project_key: projectKey, remote } });
}

export function projectRoots(db: Reader, projectKey: string): string[] {
  return db.values("SELECT sha256 FROM project_roots WHERE project_key = ? ORDER BY 1", projectKey);
}

export function linkRoot(tx: Transaction, projectKey: string, sha256: string): void {
  tx.run("INSERT INTO project_roots VALUES (?, ?)", projectKey, sha256);
  // It has no action of its own for the same reason that a host has no key.
  tx.record({
    action: "project_link",
    subject: { project_key: projectKey, remote: `root commit ${sha256}` },
  });
}

/** The key that a project's notes were carried to, if they were. */
export function carriedTo(db: Reader, projectKey: string): string | undefined {
  return db.values<string>("SELECT carried_to FROM carried_projects WHERE project_key = ?", projectKey)[0];
}

/** A key that notes are carried to is in use, so a carry from it ends. */
export function recordCarry(tx: Transaction, from: string, to: string): void {
  tx.run("INSERT OR REPLACE INTO carried_projects VALUES (?, ?)", from, to);
  tx.run("DELETE FROM carried_projects WHERE project_key = ?", to);
  tx.record({ action: "project_carry", subject: { from, to } });
}

/** Moves a project's rows, history and all, to a key that has no files. */
export function moveProjectRows(tx: Transaction, from: string, to: string): void {
  for (const table of [
    "files",
    "versions",
    "jobs",
    "pushes",
    "project_remotes",
    "project_roots",
    "carried_projects",
  ]) {
    tx.run(`UPDATE OR REPLACE ${table} SET project_key = ? WHERE project_key = ?`, to, from);
  }
  tx.run("UPDATE carried_projects SET carried_to = ? WHERE carried_to = ?", to, from);
  tx.run("DELETE FROM carried_projects WHERE carried_to = project_key");
  copyForgets(tx, from, to);
}

/** Drops a project's files, history and remotes, and says how many of the first two went. */
export function dropProjectRows(tx: Transaction, projectKey: string): { files: number; versions: number } {
  for (const id of tx.values<number>("SELECT id FROM files WHERE project_key = ?", projectKey))
    unindex(tx, id);
  const drop = (table: string) => tx.run(`DELETE FROM ${table} WHERE project_key = ?`, projectKey);
  drop("project_remotes");
  drop("project_roots");
  tx.run("DELETE FROM carried_projects WHERE ? IN (project_key, carried_to)", projectKey);
  return { files: drop("files"), versions: drop("versions") };
}

/** Drops all that is kept of a key, so that it cannot be brought back. */
export function eraseProjectRows(tx: Transaction, projectKey: string): { files: number; versions: number } {
  const dropped = dropProjectRows(tx, projectKey);
  for (const table of ["pushes", "retired_projects"])
    tx.run(`DELETE FROM ${table} WHERE project_key = ?`, projectKey);
  return dropped;
}

export interface RetiredProject {
  projectKey: string;
  /** Missing if the project was removed. */
  renamedTo?: string;
  retiredAt: string;
}

export function retiredProjects(db: Reader): RetiredProject[] {
  return db.all("SELECT * FROM retired_projects ORDER BY project_key");
}

export function findRetired(db: Reader, projectKey: string): RetiredProject | undefined {
  return db.get("SELECT * FROM retired_projects WHERE project_key = ?", projectKey);
}

export function retire(tx: Transaction, projectKey: string, renamedTo?: string): void {
  tx.run("INSERT INTO retired_projects VALUES (?, ?, ?)", projectKey, renamedTo, tx.at);
}

/** Returns whether the key was retired. */
export function reopen(tx: Transaction, projectKey: string): boolean {
  return tx.run("DELETE FROM retired_projects WHERE project_key = ?", projectKey) > 0;
}
