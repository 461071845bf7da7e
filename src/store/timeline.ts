import { type FileRef, noteIdAt } from "./note-ids.js";
import type { Reader } from "./sql.js";
import type { VersionRow } from "./versions.js";

/** One state of a note. */
export interface Moment extends Pick<VersionRow, "kind" | "sha256" | "sourceEnv" | "createdAt"> {
  /** For a push that was merged on arrival: what was sent. */
  sentSha256?: string;
}

/** What a note has been, under all its names and newest first, as far as its last `limit` versions show. */
export function timelineOf(db: Reader, ref: FileRef, limit: number): { moments: Moment[]; isWhole: boolean } {
  const moments: (Moment & { seq: number })[] = [];
  const versions = db.all<Moment & { seq: number }>(
    `SELECT kind, sha256, source_env, created_at, seq FROM versions
     WHERE note_id = ? AND renamed_to IS NULL ORDER BY id DESC LIMIT ?`,
    ...[noteIdAt(db, ref), limit],
  );
  for (const version of versions) {
    const later = moments.at(-1);
    if (version.kind !== "sent") moments.push(version);
    else if (later?.seq === version.seq) later.sentSha256 = version.sha256;
  }
  return { moments, isWhole: versions.length < limit };
}
