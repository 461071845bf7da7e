import type { FileRow } from "../../../store/files.js";
import type { VersionRow } from "../../../store/versions.js";

/** A tombstone's content and hash are withheld, so that no client can revive it by accident. */
export function toFile(
  { filePath, sourceEnv, updatedAt, deleted, clash, ...row }: FileRow,
  content?: string,
) {
  return {
    filePath,
    content: deleted ? undefined : content,
    sourceEnv,
    updatedAt,
    deleted,
    sha256: deleted ? "" : row.sha256,
    clash,
    seq: BigInt(row.seq),
  };
}

export function toVersion(row: VersionRow) {
  return { ...row, id: BigInt(row.id), seq: BigInt(row.seq) };
}
