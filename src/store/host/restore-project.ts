import { isForgotten, putContent, readContent } from "../contents.js";
import { type FileRow, findFile, listFiles } from "../files.js";
import { linkRemote, projectRemotes } from "../projects.js";
import { reopen } from "../retired-projects.js";
import type { Reader } from "../sql.js";
import type { Transaction } from "../transaction.js";
import type { VersionRow } from "../versions.js";
import { HOST_SOURCE, setFile, setTombstone } from "./set-file.js";

/** Paths, by what became of them. */
export interface RestoredProject {
  added: string[];
  overwritten: string[];
  /** Their text in the snapshot has been forgotten since. */
  skipped: string[];
}

/**
 * Makes each note of a snapshot's project the current one again, as a new version. It deletes nothing: a note that
 * the snapshot lacks stays as it is.
 */
export function restoreProject(
  tx: Transaction,
  snapshot: Reader,
  projectKey: string,
  names: { source: string; backup: string },
): RestoredProject {
  const restored: RestoredProject = { added: [], overwritten: [], skipped: [] };
  const seq = tx.record({ action: "project_restore", subject: { project_key: projectKey, ...names } });
  reopen(tx, projectKey);
  if (projectRemotes(tx, projectKey).length === 0) {
    for (const remote of projectRemotes(snapshot, projectKey)) linkRemote(tx, projectKey, remote);
  }

  for (const file of listFiles(snapshot, projectKey)) {
    const current = findFile(tx, file);
    if (!current) copyHistory(tx, snapshot, file, seq);
    const isLive = current !== undefined && !current.deleted;
    if (file.deleted || isForgotten(tx, file.sha256)) {
      if (!current) setTombstone(tx, file, HOST_SOURCE);
      if (!file.deleted) restored.skipped.push(file.filePath);
    } else if (!isLive || current.sha256 !== file.sha256) {
      const text = { sha256: file.sha256, content: readContent(snapshot, file.sha256) };
      setFile(tx, file, "restore", text, HOST_SOURCE);
      restored[isLive ? "overwritten" : "added"].push(file.filePath);
    }
  }
  return restored;
}

/** The history comes too, because clients' bases are in it. */
function copyHistory(
  tx: Transaction,
  snapshot: Reader,
  { projectKey, filePath }: FileRow,
  restoreSeq: number,
): void {
  for (const version of snapshot.each<VersionRow & { content?: string; leafHash: Buffer }>(
    `SELECT versions.*, content, leaf_hash FROM versions JOIN audit_log USING (seq) LEFT JOIN contents USING (sha256)
     WHERE project_key = ? AND file_path = ? ORDER BY id`,
    projectKey,
    filePath,
  )) {
    const { sha256, content } = version;
    if (sha256 !== "" && !isForgotten(tx, sha256)) {
      if (content === undefined) continue;
      putContent(tx, { sha256, content });
    }
    // A database that a restore set aside has leaves that this log lacks. Here, their versions never were the file.
    const isLogged = tx.value(
      "SELECT 1 FROM audit_log WHERE seq = ? AND leaf_hash = ?",
      version.seq,
      version.leafHash,
    );
    if (!isLogged && version.kind === "delete") continue;
    tx.run(
      `INSERT INTO versions (project_key, file_path, kind, sha256, size_bytes, source_env, created_at, seq)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
      ...[
        projectKey,
        filePath,
        isLogged ? version.kind : "sent",
        sha256,
        version.sizeBytes,
        version.sourceEnv,
      ],
      ...[version.createdAt, isLogged ? version.seq : restoreSeq],
    );
  }
}
