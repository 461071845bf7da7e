import { blame } from "../history/blame.js";
import { isHeading, isStamp, keyOf, TooLong } from "../history/model.js";
import { resolveClashes } from "../merge/clash.js";
import { wordsOf } from "../merge/words/language.js";
import { readContent } from "../store/contents.js";
import { type FileRow, listFiles } from "../store/files.js";
import { historyOf } from "../store/history.js";
import type { Reader } from "../store/sql.js";
import { lastVersionAt } from "../store/versions.js";
import type { Plan, Unreached } from "./undo-plan.js";

// A session that believed a bad line may have copied it: into another note, or into a shared folder. The copy is its
// copier's own, so an undo leaves it. But it must not go unmentioned.

/** A setting with a one-word value, such as `type: feedback`, is in many notes without being a copy. */
const SETTING = /^\s*[\w-]+: \S*$/;

const isTelling = (text: string) =>
  !isHeading(text) && !isStamp(text) && !SETTING.test(text) && wordsOf(text.slice(0, 200)).length > 1;

/** The notes that will still hold a line that the undo takes back, because others have written it since. */
export function findCopies(db: Reader, { first, written, steps }: Plan, projectKeys: string[]): Unreached[] {
  const wanted = new Set(written.filter(isTelling).map(keyOf));
  if (!first || wanted.size === 0) return [];
  const changed = new Map(steps.map((step) => [step.from?.id, step]));
  return projectKeys
    .flatMap((projectKey) => listFiles(db, projectKey))
    .filter(({ deleted, updatedAt }) => !deleted && updatedAt >= first.createdAt)
    .flatMap((file) => {
      const step = changed.get(file.id);
      const content = step ? (step.text?.content ?? "") : readContent(db, file.sha256);
      const unflagged = resolveClashes(content, () => "").split(/[\r\n]+/);
      const held = new Set(unflagged.map(keyOf).filter((key) => wanted.has(key)));
      const copy = held.size > 0 && newerLine(db, file, held, first.id, new Set(step?.reverts));
      if (!copy) return [];
      const message = `${JSON.stringify(copy.slice(0, 200))} stays, since someone else wrote it here too`;
      return { projectKey: file.projectKey, filePath: (step?.to ?? file).filePath, message };
    });
}

/** A line that the note has had for longer is no copy, and nor is a repeat of it, as each entry of a log may have. */
function newerLine(
  db: Reader,
  file: FileRow,
  keys: Set<string>,
  firstId: number,
  undone: Set<number>,
): string | undefined {
  const last = lastVersionAt(db, file);
  try {
    const lines = last ? blame(historyOf(db, last.noteId), last.id) : [];
    const same = lines.filter(({ text, version }) => keys.has(keyOf(text)) && !undone.has(version?.id ?? 0));
    const older = new Set(
      same.filter(({ version }) => (version?.id ?? 0) < firstId).map(({ text }) => keyOf(text)),
    );
    return same.find(({ text }) => !older.has(keyOf(text)))?.text;
  } catch (error) {
    if (error instanceof TooLong) return [...keys][0];
    throw error;
  }
}
