import type { Leaf } from "../audit/leaf.js";
import { type FileRef, homeOf } from "./note-ids.js";
import type { Reader } from "./sql.js";

// A leaf has the names that things had at its time. These lead from there to the rows of today, and back.

/** The ids of the devices, tokens and authkeys that have this name. */
export function credentialsCalled(db: Reader, name: string): string[] {
  return db.values(
    `SELECT id FROM devices WHERE name = ? UNION ALL SELECT id FROM tokens WHERE name = ?
     UNION ALL SELECT id FROM authkeys WHERE tag = ?`,
    ...[name, name, name],
  );
}

interface Made {
  id: number;
  seq: number;
  noteId: number;
}

/** Where the note that a leaf names is today, and the version that the leaf made, if it made one. */
export function noteOfLeaf(
  db: Reader,
  { seq, subject }: Leaf,
): (FileRef & { versionId?: number }) | undefined {
  const { project_key: loggedKey, file_path: filePath } = subject;
  if (typeof loggedKey !== "string" || typeof filePath !== "string") return undefined;

  for (const projectKey of keysSince(db, loggedKey)) {
    const version = lastVersionUpTo(db, { projectKey, filePath }, seq);
    if (!version) continue;
    const home = homeOf(db, projectKey, version.noteId);
    return home && { ...home, versionId: version.seq === seq ? version.id : undefined };
  }
  return undefined;
}

/** A project's key, and those that it has been renamed to. */
function keysSince(db: Reader, projectKey: string): string[] {
  return db.values(
    `WITH RECURSIVE keys (project_key) AS (
       SELECT ? UNION SELECT renamed_to FROM retired_projects JOIN keys USING (project_key) WHERE renamed_to NOT NULL)
     SELECT project_key FROM keys`,
    projectKey,
  );
}

/** No index has `seq`. At one path it rises with the id, so this halves the range of ids. */
function lastVersionUpTo(db: Reader, { projectKey, filePath }: FileRef, seq: number): Made | undefined {
  const between = (low: number, high: number, order: "ASC" | "DESC") =>
    db.get<Made>(
      `SELECT id, seq, note_id FROM versions INDEXED BY versions_by_file
       WHERE project_key = ? AND file_path = ? AND id BETWEEN ? AND ? ORDER BY id ${order}`,
      ...[projectKey, filePath, low, high],
    );

  let low = between(0, Number.MAX_SAFE_INTEGER, "ASC");
  if (!low || low.seq > seq) return undefined;
  let high = between(0, Number.MAX_SAFE_INTEGER, "DESC");
  while (high && high.seq > seq) {
    const middle: Made = between(Math.ceil((low.id + high.id) / 2), high.id, "ASC") ?? high;
    if (middle.seq <= seq) low = middle;
    else high = between(low.id, middle.id - 1, "DESC");
  }
  return high;
}
