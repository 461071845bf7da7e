// A disk shows a rename as one note missing and another new. They are paired by what they hold.
import { posix } from "node:path";
import { INDEX } from "./note-names.js";
import type { Scan } from "./scan.js";
import { baseOf, type FileState, type SyncState } from "./state.js";

/** The share of their text that two notes must have in common. It is git's too. */
const MIN_SIMILARITY = 0.5;

/** Frontmatter that most notes have, and lines without a word, say nothing of which note this is. */
const TELLING_LINE = /^(?!(name|type|metadata):).*[\p{L}\p{N}]/u;

/** The index stays the index: an edit of it from another machine must not follow a copy that was put away. */
export const canMove = (path: string) => path !== INDEX;

/** Whether a note that is gone from both sides may yet have been renamed here: the server renamed it too, or erased it. */
export const mayHaveMovedAway = (file: FileState | undefined) =>
  Boolean(file?.server?.renamedTo) || file?.server?.forgottenAt !== file?.forgottenAt;

/** The old path of each new note that is a missing one. In doubt there is none, and that is a write and a delete. */
export function findRenames(state: SyncState, { notes }: Scan, created: string[], missing: string[]) {
  const renames = new Map<string, string>();
  const groups = new Map<string, { from: string[]; to: string[] }>();
  for (const path of missing.filter(canMove)) {
    const base = baseOf(state.files[path]);
    groups.set(base, { from: [...(groups.get(base)?.from ?? []), path], to: [] });
  }
  for (const path of created.filter(canMove)) {
    const note = notes.get(path);
    if (note?.resembles) renames.set(path, note.resembles);
    else if (note?.size) groups.get(note.sha256)?.to.push(path);
  }
  for (const { from, to } of groups.values()) {
    // Among notes with one text, only a name that stayed the same says which is which.
    const nameOf = (path: string) => (from.length + to.length > 2 ? posix.basename(path) : "");
    for (const path of to) {
      const named = (paths: string[]) => paths.filter((other) => nameOf(other) === nameOf(path));
      const [old, ...others] = named(from);
      if (old && others.length === 0 && named(to).length === 1) renames.set(path, old);
    }
  }
  return renames;
}

/**
 * The same for notes that were edited as they were renamed, given their texts by path. Lines that `others` hold too
 * are a template's, and do not count.
 */
export function findResembling(created: Map<string, string>, missing: Map<string, string>, others: string[]) {
  const common = new Set(others.flatMap((text) => text.split("\n").map((line) => line.trim())));
  const linesOf = (text: string) =>
    new Set(
      text
        .split("\n")
        .map((line) => line.trim())
        .filter((line) => TELLING_LINE.test(line) && !common.has(line)),
    );
  const sizeOf = (lines: Iterable<string>) => [...lines].reduce((sum, line) => sum + line.length, 0);

  const holders = new Map<string, { from: string; size: number }[]>();
  for (const [from, text] of missing) {
    const lines = linesOf(text);
    const old = { from, size: sizeOf(lines) };
    for (const line of lines) holders.set(line, [...(holders.get(line) ?? []), old]);
  }
  const pairs = [...created].flatMap(([to, text]) => {
    const lines = linesOf(text);
    const shared = new Map<{ from: string; size: number }, number>();
    for (const line of lines) {
      const [old, ...more] = holders.get(line) ?? [];
      if (old && more.length === 0) shared.set(old, (shared.get(old) ?? 0) + line.length);
    }
    const size = sizeOf(lines);
    return [...shared]
      .filter(([old, same]) => (2 * same) / (old.size + size) > MIN_SIMILARITY || same === old.size)
      .map(([{ from }]) => ({ from, to }));
  });
  // A note that was split in two, or two that were joined, have no one successor.
  const isAlone = ({ from, to }: (typeof pairs)[number]) =>
    pairs.filter((other) => other.from === from || other.to === to).length === 1;
  return new Map(pairs.filter(isAlone).map(({ from, to }) => [to, from]));
}

/** Whether `text` has most of the words of `old`. That is looser than a pairing, for where a doubt is enough. */
export function resembles(text: string, old: string): boolean {
  const wordsOf = (note: string) =>
    new Set(
      note.replace(/^\s*(name|description|type|metadata):/gm, "").match(/\p{Ideographic}|[\p{L}\p{N}]+/gu),
    );
  const [words, oldWords] = [wordsOf(text), [...wordsOf(old)]];
  return oldWords.filter((word) => words.has(word)).length > oldWords.length * MIN_SIMILARITY;
}
