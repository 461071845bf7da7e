import { undoneIn, type Version } from "./model.js";

/** The versions that one undo is about. */
export interface Scope {
  /** All that they did is taken back. */
  ids: Set<number>;
  /** An earlier undo has taken these back. Only what has come back of them since goes. */
  again: Set<number>;
}

/** Whether the note has been this version. A rename's tombstone is only about its old path. */
export const isState = ({ kind, renamedTo }: Version) => kind !== "sent" && !renamedTo;

/** Sorts the versions that someone wants taken back by what is left to do about them. */
export function scopeOf(versions: Version[], wanted: Set<number>): Scope {
  const [undone, owed] = [undoneIn(versions), owedIn(versions)];
  const scope: Scope = { ids: new Set(), again: new Set() };
  for (const { id, reverts } of versions.filter(({ id }) => wanted.has(id))) {
    if (!undone.has(id) || owed.has(id)) scope.ids.add(id);
    // An undo writes no words that could come back.
    else if (!reverts) scope.again.add(id);
  }
  return scope;
}

/** The versions whose undo found the note deleted. It had no text to change, so it is owed to whichever comes back. */
export function owedIn(versions: Version[]): Set<number> {
  const undone = undoneIn(versions);
  const owed = new Set<number>();
  let isDeleted = false;
  for (const version of versions) {
    for (const id of undone.has(version.id) ? [] : (version.reverts ?? [])) {
      if (isDeleted && !version.sha256) owed.add(id);
      else owed.delete(id);
    }
    if (isState(version)) isDeleted = !version.sha256;
  }
  return owed;
}
