// Edits that a program makes through Recall. An agent with file tools makes its own, and its hooks only report them.
import { isDeepStrictEqual } from "node:util";
import { sha256 } from "../../protocol/sha256.js";
import { INDEX, isNotePath, Spellings, unfitName } from "../../sync/note-names.js";
import { withLock } from "../home/lock.js";
import { readAllowed } from "../home/settings.js";
import { shownPath, statePath } from "../home/state-file.js";
import { describePlaces } from "../problems.js";
import { creditTo } from "./credit.js";
import { pendingIn } from "./status.js";
import { diskOf, type LocalNote, readText, scanFolder, type Workspace, writeText } from "./workspace.js";

export { isListedBy } from "../../sync/note-names.js";

/** A note and its folder's index. A text is undefined where there is no file. */
export interface Texts {
  note: string | undefined;
  index: string | undefined;
}

/** A new note will reach every kind of disk, whichever this one is. */
const STRICTEST = { ignoresCase: true, windowsNames: true };

/** The file that holds a note. The disk may spell its name in another Unicode form. */
function onDisk({ env }: Workspace, note: LocalNote): LocalNote {
  return { ...note, filePath: scanFolder(env, note.folder).notes.get(note.filePath)?.name ?? note.filePath };
}

/** The note's text, unless there is no such file. It follows no symbolic link. */
export const textOf = (workspace: Workspace, note: LocalNote) => readText(workspace, onDisk(workspace, note));

/** Throws unless a file at that path is one that its folder syncs. */
export function checkSyncs({ path, filePath, folder }: LocalNote): void {
  if (!isNotePath(filePath))
    throw new Error(`${path} is not a note: no part of its path may start with a dot`);
  const skipped = folder.skipFolders?.find((name) => filePath.toLowerCase().startsWith(`${name}/`));
  if (skipped)
    throw new Error(`${filePath.slice(0, skipped.length)}/ is not a folder of notes; choose another path`);
}

/**
 * Changes a note and its index on this disk, as the session's work, and returns what both held before. No sync and no
 * other edit comes between the reading and the writing. If `change` throws, or adds a secret, nothing is written.
 * `setAside` is where a deleted text went, if the server never had it.
 */
export function editNote(
  workspace: Workspace,
  session: string,
  note: LocalNote,
  change: (before: Texts) => Texts,
) {
  const { env } = workspace;
  const { folder } = note;
  if (folder.readOnly) throw new Error(folder.readOnly);
  if (unfitName(note.filePath, diskOf(env, folder).rules)?.kind === "longName")
    throw new Error("that name is too long for this disk; choose a shorter one");
  const index = { ...note, filePath: INDEX, path: shownPath(folder, INDEX) };

  return withLock(statePath(env, folder), undefined, async (_signal, requireLock) => {
    const file = onDisk(workspace, note);
    const read = (): Texts => ({ note: readText(workspace, file), index: readText(workspace, index) });
    const before = read();
    const after = change(before);
    if (before.note === undefined) checkNewName(workspace, note);
    await refuseSecrets(env, before.note ?? "", after.note ?? "");
    const isUnsent = after.note === undefined && pendingIn(env, folder).waiting.includes(note.filePath);

    const setAside = await creditTo(session, env, [note, index], async () => {
      requireLock();
      // An editor, or an agent's own file tools, take no lock.
      if (!isDeepStrictEqual(read(), before))
        throw new Error(
          `nothing was changed: another program has just written ${note.path} or its index; try again`,
        );
      if (after.note !== undefined && after.note !== before.note) await writeText(file, after.note);
      if (after.index !== undefined && after.index !== before.index) await writeText(index, after.index);
      if (after.note !== undefined) return undefined;
      const disk = diskOf(env, folder);
      return isUnsent ? disk.setAside(file.filePath) : void disk.remove(file.filePath);
    });
    return { before, after, setAside };
  });
}

function checkNewName({ env }: Workspace, { path, filePath, folder }: LocalNote): void {
  const spellings = new Spellings(STRICTEST);
  for (const other of [INDEX, ...scanFolder(env, folder).notes.keys()]) spellings.add(other);
  const other = spellings.otherSpellingOf(filePath);
  if (other)
    throw new Error(
      `some disks cannot tell ${path} from ${shownPath(folder, other)}; use that spelling, or another name`,
    );
  if (unfitName(filePath, STRICTEST) || unfitName(filePath, { ...STRICTEST, ignoresCase: false }))
    throw new Error(
      `${path} is a name that some machines cannot sync; give a short one of letters, digits and hyphens`,
    );
}

/** A sync would only hold the note back, with its index if the description has the secret, until the owner noticed. */
async function refuseSecrets(env: NodeJS.ProcessEnv, before: string, after: string): Promise<void> {
  if (after === "") return;
  const { findSecrets } = await import("../secrets.js");
  const [known, allowed] = [before.replace(/\r\n?/g, "\n"), readAllowed(env)];
  const added = (await findSecrets(after)).filter(
    ({ passage }) => !known.includes(passage) && !allowed.includes(sha256(passage)),
  );
  if (added.length > 0)
    throw new Error(
      `nothing was saved: the note would hold a secret on ${describePlaces(added)}; leave it out, and say where it is kept instead`,
    );
}
