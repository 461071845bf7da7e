import { containsInOrder, editsBetween, match } from "../merge/match.js";
import { isWord, tokensOf, wordsOf } from "../merge/words/language.js";
import { mergeWords } from "../merge/words/words.js";
import { keyOf } from "./model.js";

// Someone made `edited` of `original`, and someone else then made `text` of that. These take the first edit out of it.

/** The line without the edit, if the later one changed other words. Words that were only added build on that edit. */
export function withoutEdit(text: string, edited: string, original: string): string | undefined {
  if (containsInOrder(wordsOf(text), wordsOf(edited))) return undefined;
  const merged = mergeWords(edited.trimStart(), text.trimStart(), original.trimStart());
  if (!merged || !keyOf(merged)) return undefined;
  // A merge may settle for the later text, if that has changed much. It must not keep the edit's words that way.
  const [old, left] = [new Set(wordsOf(original)), new Set(wordsOf(merged))];
  if (wordsOf(edited).some((word) => !old.has(word) && left.has(word))) return undefined;
  return text.slice(0, text.length - text.trimStart().length) + merged;
}

/**
 * If `text` is a piece of the edited lines, word for word: how much of it is the edit's work. The edit may also have
 * changed something at its `edge`, which could belong to this piece or to the next.
 */
export function shareOfEdit(text: string, edited: string[], originals: string[]) {
  const [piece, whole] = [tokens(text), edited.flatMap(tokens)];
  const span = spanOf(piece, whole);
  if (!span) return undefined;
  const [from, to] = span;
  const original = originals.flatMap(tokens);
  const edits = editsBetween(match(whole, original), whole.length, original);
  const touching = edits.filter(({ start, end }) =>
    start === end ? from <= start && start <= to : start < to && from < end,
  );
  const isOwn = (token: string, at: number) =>
    !isWord(token) || touching.some(({ start, end }) => start <= from + at && from + at < end);
  if (touching.every(({ items }) => items.length === 0)) {
    if (whole.slice(from, to).every(isOwn)) return "all";
    // Which of two full stops came with an inserted sentence is the diff's guess.
    const isOutside = ({ start, end }: (typeof edits)[number]) =>
      (start < from || end > to) && !whole.slice(Math.max(start, from), Math.min(end, to)).some(isWord);
    if (touching.every(isOutside)) return "none";
  }
  return touching.some(({ start, end }) => start < from || end > to || end === from || start === to)
    ? "edge"
    : "some";
}

const tokens = (text: string) => tokensOf(keyOf(text).normalize().toLowerCase()).map((token) => token.trim());

/** Where some, but not all, of a line's words are those of the piece, with the marks around them that it has too. */
function spanOf(piece: string[], whole: string[]): [number, number] | undefined {
  const placesOf = (line: string[]) => line.flatMap((token, at) => (isWord(token) ? at : []));
  const [inPiece, inWhole] = [placesOf(piece), placesOf(whole)];
  const wording = (line: string[]) => ` ${line.filter(isWord).join(" ")} `;
  const [part, all] = [wording(piece), wording(whole)];
  const offset = all.indexOf(part);
  if (offset < 0 || offset !== all.lastIndexOf(part) || part === all) return undefined;

  const first = all.slice(0, offset).split(" ").length - 1;
  let [from, to] = [inWhole[first] ?? 0, (inWhole[first + inPiece.length - 1] ?? 0) + 1];
  for (let at = (inPiece[0] ?? 0) - 1; at >= 0 && piece[at] === whole[from - 1]; at--) from--;
  for (let at = (inPiece.at(-1) ?? 0) + 1; at < piece.length && piece[at] === whole[to]; at++) to++;
  return [from, to];
}
