import type { Change } from "../../gen/recall/v1/sync_service_pb.js";
import { MAX_PUSH_ID_BYTES } from "../protocol/limits.js";
import { checkFilePath, checkNewFilePath, checkText, checkWellFormed } from "../protocol/names.js";
import { invalid } from "../protocol/refusal.js";
import { parseSha256 } from "../protocol/sha256.js";
import { type Content, hashed } from "../store/contents.js";
import type { FileRef, Sender } from "../store/versions.js";

/** What a change may ask for besides a plain edit. The names are the request's fields. */
type Mode = "deleted" | "replace" | "append" | "renamed_from" | "history_only";

/** A change that has been checked. */
export interface Push extends FileRef, Sender {
  /** Missing for a plain edit. */
  mode?: Mode;
  /** Missing for a delete. */
  text?: Content;
  base?: string;
  /** The writer named no base, and may have read the note since it sent this one. */
  isBaseGuessed?: boolean;
  /** Empty unless it is a rename. */
  renamedFrom: string;
  pushId: string;
  refuseStale: boolean;
  /** The note's last forget as the writer knows it, empty for none. Missing if the writer does not say. */
  forgottenAt?: string;
  /** How many leaves the writer has seen, if it says. */
  checkpointSize?: number;
}

export type Write = Push & { text: Content };

export function parseChange(
  { projectKey, checkpoint }: { projectKey: string; checkpoint?: { treeSize: bigint } },
  { sourceEnv, author }: Sender,
  change: Omit<Change, "$typeName">,
): Push {
  const { filePath, content, baseSha256, pushId, refuseStale, renamedFrom } = change;
  checkFilePath(filePath);
  checkText("push_id", pushId, MAX_PUSH_ID_BYTES);
  const base = baseSha256 === undefined ? undefined : parseSha256("base_sha256", baseSha256);
  const mode = parseMode(change);
  const push: Push = {
    projectKey,
    filePath,
    mode,
    base,
    renamedFrom,
    sourceEnv,
    author,
    pushId,
    refuseStale,
    forgottenAt: change.forgottenAt,
    checkpointSize: checkpoint && Number(checkpoint.treeSize),
    text: undefined,
  };
  if (mode === "deleted") return push;

  checkNewFilePath(filePath);
  if (content === undefined)
    throw invalid('content is required unless deleted is true; send "" for an empty file');
  checkWellFormed("content", content);
  push.text = hashed(content);
  return push;
}

function parseMode(change: Omit<Change, "$typeName">): Mode | undefined {
  const { deleted, replace, append, renamedFrom, historyOnly, refuseStale } = change;
  const asked = { deleted, replace, append, renamed_from: renamedFrom, history_only: historyOnly };
  const [mode, other] = (Object.keys(asked) as Mode[]).filter((name) => asked[name]);
  if (other) throw invalid(`${mode} and ${other} cannot go together; send one of them`);

  const hasBase = change.baseSha256 !== undefined;
  if ((replace || append) && (hasBase || refuseStale)) {
    throw invalid(`${mode} acts on whatever the note holds; leave out base_sha256 and refuse_stale`);
  }
  if (historyOnly && refuseStale) throw invalid("history_only changes no note; leave out refuse_stale");
  if (renamedFrom) {
    checkFilePath(renamedFrom, "renamed_from");
    if (renamedFrom === change.filePath) throw invalid("renamed_from is file_path itself; leave it out");
    if (!hasBase) throw invalid("renamed_from needs base_sha256; give the hash of the note at its old path");
  }
  return mode;
}
