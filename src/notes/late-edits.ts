import { TooLong, undoneIn, type Version } from "../history/model.js";
import { undo } from "../history/undo.js";
import { type Content, hashed } from "../store/contents.js";
import { historyFrom, versionsOf } from "../store/history.js";
import { firstVersionsOf, type SessionRef, undosOf } from "../store/sessions.js";
import type { Reader } from "../store/sql.js";
import type { Transaction } from "../store/transaction.js";
import { currentId, idOfText } from "../store/versions.js";

// In a merge an edit beats a delete, so an edit that has not seen an undo would bring back what that took out. The note
// must end as it would have, had the edit come first.

interface LateEdit {
  noteId: number;
  /** The hash of the text that it was made from. */
  base: string;
  incoming: Content;
  /** What the note would become, were there no undo. */
  merged: Content;
}

/** The text that the note gets in place of `merged`, if the undos that the edit has missed change that. */
export function afterMissedUndos(tx: Transaction, edit: LateEdit): Content | undefined {
  const undos = undosOf(tx, edit.noteId);
  const baseId = undos.length > 0 ? idOfText(tx, edit.noteId, edit.base) : undefined;
  if (!baseId) return undefined;
  const undone = undoneIn(undos);
  const missed = undos.flatMap(({ id, reverts = [] }) => (id > baseId && !undone.has(id) ? reverts : []));
  if (missed.length === 0) return undefined;
  try {
    const versions = versionsOf(tx, edit.noteId);
    const input = { ...edit, versions, missed, baseId, heldId: currentId(tx, edit.noteId) };
    return tx.compute({ module: import.meta.url, run: undoMissed }, input, Number.POSITIVE_INFINITY);
  } catch (error) {
    // An undo of such a note says that it is too long.
    if (error instanceof TooLong) return undefined;
    throw error;
  }
}

/** An undo takes back all that a session has written within its reach, so the first few versions tell, and quickly. */
const TELLING_VERSIONS = 20;

/** Whether an edit of this session comes too late for an undo of it, which its sender must then be told. */
export function isUndone(db: Reader, who: SessionRef): boolean {
  const versions = firstVersionsOf(db, who, TELLING_VERSIONS);
  const firstInEachNote = new Map(versions.toReversed().map(({ id, noteId }) => [noteId, id]));
  return [...firstInEachNote].some(([noteId, id]) => undoneIn(undosOf(db, noteId, id)).has(id));
}

type Input = LateEdit & { versions: Version[]; missed: number[]; baseId: number; heldId?: number };

export function undoMissed(db: Reader, input: Input): Content | undefined {
  const { versions, missed, baseId, heldId, incoming, merged } = input;
  const { id, seq, filePath } = versions.at(-1) as Version;
  const held = versions.find(({ id }) => id === heldId);
  const coming: Omit<Version, "id" | "filePath">[] = [
    { seq: seq + 1, kind: "sent", sha256: incoming.sha256, baseId, authorId: 0 },
    { seq: seq + 1, kind: "merge", sha256: merged.sha256, baseId: heldId, authorId: 0 },
  ];
  // What the note holds is not this edit's doing, even if it is a line that someone has restored.
  if (held) coming.unshift({ seq: -1, kind: "sent", sha256: held.sha256, baseId: heldId, reverts: missed });

  const stored = historyFrom(db, versions);
  const history = {
    versions: [...versions, ...coming.map((version, at) => ({ ...version, filePath, id: id + 1 + at }))],
    read: (hash: string) =>
      [incoming, merged].find(({ sha256 }) => sha256 === hash)?.content ?? stored.read(hash),
  };
  try {
    const { content = "" } = undo(history, new Set(missed));
    return content === merged.content ? undefined : hashed(content);
  } catch (error) {
    if (error instanceof TooLong) return undefined;
    throw error;
  }
}
