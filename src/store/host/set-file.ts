import { EMPTY_SHA256 } from "../../protocol/sha256.js";
import type { Content } from "../contents.js";
import { deleteFile, type FileRef, type FileRow, fileSubject, findFile, writeFile } from "../files.js";
import type { Transaction } from "../transaction.js";
import type { VersionKind } from "../versions.js";

/** Appends the leaf that states a file's row, and returns its seq. Each file needs its own, since cursors count leaves. */
export function recordFile(tx: Transaction, file: FileRef & Pick<FileRow, "deleted" | "sha256">): number {
  return tx.record({
    action: "file_set",
    subject: { ...fileSubject(file), deleted: file.deleted, stored_sha256: file.sha256 },
  });
}

/** Makes `text` the current file, with its leaf. */
export function setFile(
  tx: Transaction,
  ref: FileRef,
  kind: VersionKind,
  text: Content,
  sourceEnv: string,
): void {
  const seq = recordFile(tx, { ...ref, deleted: false, sha256: text.sha256 });
  writeFile(tx, ref, kind, text, { sourceEnv, seq });
}

/** Leaves a tombstone, with its leaf. */
export function setTombstone(tx: Transaction, ref: FileRef, sourceEnv: string): void {
  const seq = recordFile(tx, { ...ref, deleted: true, sha256: findFile(tx, ref)?.sha256 ?? EMPTY_SHA256 });
  deleteFile(tx, ref, { sourceEnv, seq });
}

/** The `source_env` of what a host command changes. */
export const HOST_SOURCE = "host";
