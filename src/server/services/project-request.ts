import { enterProject, type ProjectEntry, refuseRetired } from "../../notes/projects.js";
import { MAX_NAME_BYTES, MAX_SOURCE_ENV_BYTES } from "../../protocol/limits.js";
import { checkProjectKey, checkText } from "../../protocol/names.js";
import { notFound, type Refusal } from "../../protocol/refusal.js";
import { readContent } from "../../store/contents.js";
import { type FileRow, findFile } from "../../store/files.js";
import { renamedTo } from "../../store/note-ids.js";
import type { Reader } from "../../store/sql.js";
import type { Transaction } from "../../store/transaction.js";
import { type FileRef, lastVersionAt, type VersionRow } from "../../store/versions.js";
import { sourceOf } from "../auth/access.js";
import type { SignedCheckpoint } from "../checkpoints.js";
import type { Context } from "../context.js";
import type { Call } from "../operation.js";

/** What the requests that sync a project have in common. */
export interface ProjectRequest extends ProjectEntry {
  checkpoint?: SignedCheckpoint;
  dryRun?: boolean;
}

/** Refuses a bad name, a retired key, or a checkpoint that this server's log does not extend. */
export function checkProjectRequest({ checkpoints, store }: Context, request: ProjectRequest): void {
  checkProjectKey(request.projectKey);
  checkText("remote", request.remote ?? "", MAX_NAME_BYTES);
  checkpoints.requireExtends(request.checkpoint);
  refuseRetired(store.db, request.projectKey);
}

export function parseSource(call: Call, claimed: string): string {
  const source = sourceOf(call.caller, claimed);
  checkText("source_env", source, MAX_SOURCE_ENV_BYTES);
  return source;
}

/** Runs a write in the request's project, which it may claim for the request's remote. */
export function writeInProject<T>(
  call: Call,
  request: ProjectRequest,
  run: (tx: Transaction) => T,
): Promise<T> {
  return call.write((tx) => {
    enterProject(tx, request, { claims: !request.dryRun && !call.caller.limits?.readOnly });
    return run(tx);
  });
}

/** A file without its content. A tombstone's hash is withheld too, so that no client can revive it by accident. */
export function toFile(db: Reader, row: FileRow) {
  const { filePath, sourceEnv, updatedAt, deleted, clash } = row;
  return {
    filePath,
    sourceEnv,
    updatedAt,
    deleted,
    sha256: deleted ? "" : row.sha256,
    clash,
    seq: BigInt(row.seq),
    sizeBytes: lastVersionAt(db, row)?.sizeBytes,
    renamedTo: deleted ? renamedTo(db, row) : undefined,
  };
}

export function toWholeFile(db: Reader, row: FileRow) {
  return Object.assign(toFile(db, row), { content: row.deleted ? undefined : readContent(db, row.sha256) });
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

export function toVersion({ noteId, projectKey, ...row }: VersionRow) {
  return { ...row, id: BigInt(row.id), seq: BigInt(row.seq) };
}
