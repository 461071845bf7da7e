import { countShared, overlap } from "../../merge/body/similar.js";
import { isNegation, isNumber, wordsOf } from "../../merge/words/language.js";
import { isCommonWord, stem } from "../../protocol/stems.js";
import { pairKey } from "./contradictions.js";
import type { Finding } from "./findings.js";
import { isIndex } from "./links.js";
import { openingOf, type ReadNote } from "./note-lines.js";

/** The share of their words that two notes must have in common. */
const MIN_OVERLAP = 0.75;
const MIN_WORDS = 3;
/** A word that more notes have does not lead from one to its copy. */
const MAX_NOTES_WITH_WORD = 24;
/** How many of a note's rarest words are looked up, and how many of the notes that they lead to are compared. */
const RARE_WORDS = 24;
const CANDIDATES = 6;

interface Wording {
  note: ReadNote;
  words: Set<string>;
}

/** Each note that repeats an earlier one, unless `distinct` has their `pairKey`. The time is linear in the text. */
export function findDuplicates(notes: ReadNote[], distinct: Set<string>): Finding[] {
  const stems = new Map<string, string>();
  const wordings = notes
    .filter((note) => !isIndex(note))
    .map((note) => wordingOf(note, stems))
    .filter(({ words }) => words.size >= MIN_WORDS);
  const having = new Map<string, Wording[]>();
  for (const wording of wordings) {
    for (const word of wording.words) if (!having.get(word)?.push(wording)) having.set(word, [wording]);
  }
  const notesWith = (word: string) => having.get(word) ?? [];
  // What a template gives to many notes makes no two of them copies.
  const ownWords = ({ words }: Wording) =>
    new Set([...words].filter((word) => notesWith(word).length <= MAX_NOTES_WITH_WORD));
  const isCopy = (one: Wording, other: Wording) =>
    overlap(one.words, other.words) >= MIN_OVERLAP &&
    overlap(ownWords(one), ownWords(other)) >= MIN_OVERLAP &&
    !distinct.has(pairKey(one.note, other.note)) &&
    !haveOwnNumbers(one.words, other.words);

  const firstWithText = new Map<string, Wording>();
  return wordings.flatMap((wording): Finding[] => {
    const text = [...wording.words].join(" ");
    const rare = [...ownWords(wording)].map(notesWith).filter(({ length }) => length > 1);
    const votes = new Map<Wording, number>();
    for (const other of rare
      .sort((a, b) => a.length - b.length)
      .slice(0, RARE_WORDS)
      .flat())
      if (other.note.path < wording.note.path) votes.set(other, (votes.get(other) ?? 0) + 1);
    const likeliest = [...votes].sort((a, b) => b[1] - a[1]).slice(0, CANDIDATES);
    const same = firstWithText.get(text);
    if (!same) firstWithText.set(text, wording);
    const original =
      same && !distinct.has(pairKey(same.note, wording.note))
        ? same
        : likeliest.map(([other]) => other).find((other) => isCopy(other, wording));
    return original
      ? [{ kind: "duplicate", places: [openingOf(original.note), openingOf(wording.note)] }]
      : [];
  });
}

/** Titles and descriptions are left out: a second session names the same fact in its own way. */
function wordingOf(note: ReadNote, stems: Map<string, string>): Wording {
  const text = note.lines.flatMap(({ kind, text }) =>
    kind === "heading" || kind === "description" ? [] : text,
  );
  const words = wordsOf(text.join("\n").replace(/\*\*(?:Why|How to apply):\*\*|[`*]/g, ""));
  const meant = words
    .filter((word) => !isCommonWord(word))
    .map((word) => {
      if (!stems.has(word)) stems.set(word, isNegation(word) ? "not" : stem(word));
      return stems.get(word) ?? word;
    });
  return { note, words: new Set(meant) };
}

/** Whether most of their numbers differ, as in two reports of one form. */
function haveOwnNumbers(one: Set<string>, other: Set<string>): boolean {
  const [first, second] = [one, other].map((words) => new Set([...words].filter(isNumber))) as [
    Set<string>,
    Set<string>,
  ];
  return countShared(first, second) < Math.min(first.size, second.size) * MIN_OVERLAP;
}
