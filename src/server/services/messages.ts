import { clashAuthors, type Effort } from "../../notes/clash-authors.js";
import { notFound, type Refusal } from "../../protocol/refusal.js";
import { readContent } from "../../store/contents.js";
import { type FileRow, findFile } from "../../store/files.js";
import { findBan } from "../../store/forgets.js";
import { renamedTo } from "../../store/note-ids.js";
import type { Reader } from "../../store/sql.js";
import { type FileRef, lastVersionAt, type VersionRow } from "../../store/versions.js";

// Rows and refusals, as the API shows them.

/** A file without its content. A tombstone's hash is withheld too, so that no client can revive it by accident. */
export function toFile(db: Reader, row: FileRow, effort?: Effort) {
  const { filePath, sourceEnv, updatedAt, deleted, clash } = row;
  const version = lastVersionAt(db, row);
  return {
    filePath,
    sourceEnv,
    updatedAt,
    deleted,
    sha256: deleted ? "" : row.sha256,
    clash,
    seq: BigInt(row.seq),
    sizeBytes: version?.sizeBytes,
    session: version?.session,
    person: version?.person,
    clashes: clash ? clashAuthors(db, row, effort) : undefined,
    renamedTo: deleted ? renamedTo(db, row) : undefined,
    forgottenAt: findBan(db, row)?.forgottenAt,
  };
}

export function toWholeFile(db: Reader, row: FileRow, effort?: Effort) {
  return Object.assign(toFile(db, row, effort), {
    content: row.deleted ? undefined : readContent(db, row.sha256),
  });
}

/** A file with its content. */
export function readFile(db: Reader, ref: FileRef) {
  const file = findFile(db, ref);
  if (!file) throw notFound("this project has no such file; check project_key and file_path");
  return toWholeFile(db, file);
}

/** For one part of a call that was refused by itself. */
export function toErrorDetail({ reason, message, details: { cause, ...details } }: Refusal) {
  return { reason, message, ...details };
}

export function toVersion(row: VersionRow) {
  const { filePath, kind, sha256, sizeBytes, sourceEnv, createdAt, renamedFrom, renamedTo, baseId } = row;
  return {
    id: BigInt(row.id),
    filePath,
    kind,
    sha256,
    sizeBytes,
    sourceEnv,
    createdAt,
    seq: BigInt(row.seq),
    renamedFrom,
    renamedTo,
    session: row.session,
    baseVersionId: baseId === undefined ? undefined : BigInt(baseId),
    person: row.person,
  };
}
