// A note can be renamed, and its old name given to a new one, between two syncs. The disk then shows one note changed
// and one new. Sent like that, another machine's edit of the first would be merged into a note on another subject.
import type { Disk } from "./disk.js";
import { canMove, resembles } from "./renames.js";
import type { Scan } from "./scan.js";
import type { Draft } from "./send.js";
import { ABSENT, baseOf, type SyncState } from "./state.js";

/** The renames to new notes that hold exactly what another held, where that one is now nothing like it. */
export function findVacating(disk: Disk, { files }: SyncState, { notes }: Scan): Draft[] {
  const changed = [...notes].filter(([path, { sha256 }]) => canMove(path) && sha256 !== baseOf(files[path]));
  const isNew = (path: string) => baseOf(files[path]) === ABSENT && !files[path]?.server?.sha256;
  const created = new Map(
    changed.filter(([path]) => isNew(path)).map(([path, note]) => [note.sha256, { path, ...note }]),
  );
  return changed.flatMap(([renamedFrom, note]) => {
    const baseSha256 = baseOf(files[renamedFrom]);
    const moved = created.get(baseSha256);
    if (!moved || note.look) return [];
    created.delete(baseSha256);
    const [content, now] = [moved, note].map(({ name }) => disk.read(name)?.toString());
    // A copy that was made before an edit is not a rename.
    return content && now && !resembles(now, content)
      ? { filePath: moved.path, renamedFrom, baseSha256, content }
      : [];
  });
}
