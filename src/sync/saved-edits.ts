// A session belongs to an edit, and not to the sync that carries it. So each text that a session leaves on the disk is
// saved under its name, and a note's saved texts go to the server in order, ahead of what the disk holds by then.
import { sha256 } from "../protocol/sha256.js";
import { lookOf } from "./looks.js";
import type { Draft } from "./send.js";
import { ABSENT, baseOf, type SavedEdit, type SavedEdits, type SyncState } from "./state.js";

export const hashOf = ({ content }: { content?: string }) =>
  content === undefined ? ABSENT : sha256(content);

/** The saved edits that lead on from their notes' bases. The others have been sent, overtaken or taken back. */
export function unsentEdits(edits: SavedEdit[], { files }: SyncState): SavedEdit[] {
  const unsent = new Map<string, SavedEdit[]>();
  for (const edit of edits) {
    const base = baseOf(files[edit.path]);
    if (hashOf(edit) === base) unsent.delete(edit.path);
    else if (edit.before === base) unsent.set(edit.path, [edit]);
    else unsent.get(edit.path)?.push(edit);
  }
  const kept = new Set([...unsent.values()].flat());
  return edits.filter((edit) => kept.has(edit));
}

/**
 * What to save for a note's new text, given the edits that are unsent. Nothing, if it is no change. A write that awaits
 * its answer is saved before it, since that text may be the note's base by the time that this one goes.
 */
export function editsToSave(edit: Omit<SavedEdit, "id" | "before">, unsent: SavedEdit[], state: SyncState) {
  const { path } = edit;
  const last = unsent.findLast((other) => other.path === path);
  const queued = state.outbox.findLast(({ filePath, detached }) => filePath === path && !detached);
  const texts = last || !queued ? [edit] : [{ path, content: queued.content, session: queued.session }, edit];
  let before = last ? hashOf(last) : baseOf(state.files[path]);
  return texts.flatMap((text) => {
    const saved = { ...text, before };
    before = hashOf(text);
    return saved.before === before ? [] : [saved];
  });
}

/** Discards the edits that are no longer wanted, and returns the others. */
export async function tidyEdits({
  edits,
  state,
}: {
  edits?: SavedEdits;
  state: SyncState;
}): Promise<SavedEdit[]> {
  const all = (await edits?.list()) ?? [];
  const unsent = unsentEdits(all, state);
  edits?.discard(all.filter((edit) => !unsent.includes(edit)));
  return unsent;
}

/** A write of the disk's text, and the earlier texts that go first. Each is based on the last that was accepted. */
export interface Chain {
  earlier: SavedEdit[];
  draft: Draft;
}

/** Parts a draft into one write for each turn that a session took. `session` is credited with what nobody claimed. */
export function chainFor(draft: Draft, unsent: SavedEdit[], state: SyncState, session?: string): Chain {
  const { filePath, renamedFrom = filePath } = draft;
  if (draft.detached) return { earlier: [], draft };
  const edits = unsent.filter(({ path }) => path === filePath || path === renamedFrom);
  const hash = hashOf(draft);
  const end = edits.findLastIndex((edit) => edit.path === filePath && hashOf(edit) === hash);
  // Edits that were saved since the scan start from the draft's text, and go with the next sync.
  const newer = edits.findIndex(({ path, before }) => path === filePath && before === hash);
  const turns = [
    ...edits
      .slice(0, end >= 0 ? end : newer >= 0 && hash !== ABSENT ? newer : undefined)
      .filter(({ content }) => content !== undefined && !lookOf(content)),
    { session: edits[end]?.session },
  ].map((turn) => ({ ...turn, session: turn.session ?? session }));
  const earlier = turns.filter(
    (turn, at): turn is SavedEdit & typeof turn => "id" in turn && turn.session !== turns[at + 1]?.session,
  );

  // A write that gives up its base, or goes by an older one, must not remove what a saved text lacks.
  const isPlain = (draft.baseSha256 ?? ABSENT) === baseOf(state.files[renamedFrom]) && !draft.historyOnly;
  if (!isPlain && earlier.length > 0) return { earlier: [], draft };
  return { earlier, draft: { ...draft, session: turns.at(-1)?.session } };
}
