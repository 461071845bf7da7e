import type { File, Version } from "../../gen/recall/v1/file_pb.js";
import type { PushResponse } from "../../gen/recall/v1/sync_service_pb.js";
import { MAX_APPENDED_BYTES } from "../protocol/limits.js";
import { api, SOURCE_ENV } from "./api.js";
import type { Draft } from "./drafts.js";
import { mayHaveBeenDone } from "./errors.js";
import { size } from "./format.js";
import type { NoteRef } from "./route.js";

/** A note that is being edited. */
export interface Edit {
  /** As the text area holds it, which is with line feeds. */
  text: string;
  /** What the note held when the edit began, to tell whether anything has been typed. */
  original: string;
  hasCrlf: boolean;
  /** The hash of the text that `text` was made from: the note as it was opened, or what was last saved. */
  baseSha256: string;
  forgottenAt: string;
  /** A save that the server may or may not have. */
  unanswered?: Save;
}

interface Save {
  pushId: string;
  text: string;
}

/** What a save did, besides storing the text. */
export interface Saved {
  renamedTo?: string;
  revived: boolean;
  /** How it met an edit that was made meanwhile. With merging turned off, it replaces that edit. */
  met?: "merged" | "clashed" | "replaced";
}

/** Enough to reach past the versions that others add while an answer is lost. */
const RECENT_VERSIONS = 200;

export function startEdit(file: File, text = file.content ?? ""): Edit {
  const withLineFeeds = (text: string) => text.replaceAll("\r\n", "\n");
  return {
    text: withLineFeeds(text),
    original: withLineFeeds(file.content ?? ""),
    hasCrlf: text.includes("\r\n") && !/(?<!\r)\n/.test(text),
    baseSha256: file.sha256,
    forgottenAt: file.forgottenAt ?? "",
  };
}

/**
 * Saves a draft, and returns what each save did. An earlier save without an answer is repeated first, which stores it
 * exactly once, and the new text is sent as an edit of it. Sent from the old base, the two would be merged as rivals.
 */
export async function saveEdit(
  note: NoteRef,
  edit: Edit,
  draft: Draft<Edit>,
  pushId: string,
): Promise<Saved[]> {
  const { text, unanswered } = edit;
  const saves = unanswered?.text === text ? [] : [{ pushId, text }];
  if (unanswered) saves.unshift(unanswered);

  // The reader may type on, or cancel, while a save is on its way.
  const update = (changes: Partial<Edit>) => {
    const now = draft.get();
    if (now) draft.set({ ...now, ...changes });
  };
  const outcomes: Saved[] = [];
  let { baseSha256 } = edit;
  for (const save of saves) {
    const content = edit.hasCrlf ? save.text.replaceAll("\n", "\r\n") : save.text;
    checkSize(content);
    update({ unanswered: save });
    const request = { ...note, content, baseSha256, pushId: save.pushId, forgottenAt: edit.forgottenAt };
    const answer = await api.sync.push({ ...request, sourceEnv: SOURCE_ENV }).catch((error) => {
      // That a repeat is refused says nothing of the first try.
      if (save !== unanswered && !mayHaveBeenDone(error)) update({ unanswered: undefined });
      throw error;
    });
    const { sentSha256, ...saved } = await readOutcome(answer, baseSha256);
    baseSha256 = sentSha256;
    update({ baseSha256, original: save.text, unanswered: undefined });
    outcomes.push(saved);
  }
  return outcomes;
}

/** The server hangs up on a body that is too large, which a browser cannot tell from a lost answer. */
function checkSize(content: string): void {
  if (new Blob([JSON.stringify(content)]).size > MAX_APPENDED_BYTES)
    throw new Error(`The note is too long: the page can save up to ${size(MAX_APPENDED_BYTES)}.`);
}

/** The answer tells neither what the note was before nor, after a merge, the hash of what was sent. The history does. */
async function readOutcome(
  answer: PushResponse,
  baseSha256: string,
): Promise<Saved & { sentSha256: string }> {
  const { projectKey, renamedTo, merged, updatedAt } = answer;
  const filePath = renamedTo ?? answer.filePath;
  const { versions } = await api.sync.listVersions({ projectKey, filePath, pageSize: RECENT_VERSIONS });
  const isOwn = (version: Version) =>
    version.sourceEnv === SOURCE_ENV && (renamedTo || version.createdAt === updatedAt);
  const seq = versions.find(isOwn)?.seq ?? 0n;
  // A merge has two versions, of which the earlier is what was sent.
  const sent = versions.findLast((version) => version.seq === seq);
  const before = versions.find((version) => version.seq < seq && version.kind !== "sent");
  const revived = before?.sha256 === "";
  const sentSha256 = sent?.sha256 ?? (merged ? baseSha256 : answer.sha256);

  const isBeforeUnseen = before && !revived && ![baseSha256, sentSha256].includes(before.sha256);
  const wasMerged = renamedTo ? sent?.kind === "sent" : merged;
  const hasClash = renamedTo ? (await api.sync.getFile({ projectKey, filePath })).file?.clash : answer.clash;
  const met = wasMerged ? (hasClash ? "clashed" : "merged") : isBeforeUnseen ? "replaced" : undefined;
  return { renamedTo, revived, met, sentSha256 };
}
