import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

export interface ProjectStats {
  projectKey: string;
  fileCount: number;
  deletedCount: number;
  clashCount: number;
  sources: string[];
  lastUpdatedAt: string;
  remotes: string[];
}

/** Every project that has a file or a tombstone, in order. */
export function projectKeys(db: Reader, after = ""): string[] {
  return db
    .all<{ key: string }>(
      "SELECT DISTINCT project_key AS key FROM files WHERE project_key > ? ORDER BY 1",
      after,
    )
    .map(({ key }) => key);
}

export function projectStats(db: Reader, projectKey: string): ProjectStats {
  const counts = db.get<Pick<ProjectStats, "fileCount" | "deletedCount" | "clashCount" | "lastUpdatedAt">>(
    `SELECT sum(NOT deleted) AS file_count, sum(deleted) AS deleted_count, sum(clash) AS clash_count,
       max(updated_at) AS last_updated_at
     FROM files WHERE project_key = ? GROUP BY project_key`,
    projectKey,
  );
  const sources = db.all<{ name: string }>(
    "SELECT DISTINCT source_env AS name FROM files WHERE project_key = ? AND source_env != '' ORDER BY 1",
    projectKey,
  );
  return {
    projectKey,
    ...(counts ?? { fileCount: 0, deletedCount: 0, clashCount: 0, lastUpdatedAt: "" }),
    sources: sources.map(({ name }) => name),
    remotes: projectRemotes(db, projectKey),
  };
}

export function projectRemotes(db: Reader, projectKey: string): string[] {
  return db
    .all<{ remote: string }>(
      "SELECT remote FROM project_remotes WHERE project_key = ? ORDER BY 1",
      projectKey,
    )
    .map(({ remote }) => remote);
}

export function linkRemote(tx: Transaction, projectKey: string, remote: string): void {
  tx.run("INSERT INTO project_remotes (project_key, remote) VALUES (?, ?)", projectKey, remote);
  tx.record({ action: "project_link", subject: { project_key: projectKey, remote } });
}
