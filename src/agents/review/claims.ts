// A claim is a sentence of a note, in the form in which it is compared with others.
import { linkTarget } from "../../merge/index-line.js";
import { isNegation, POINTS_BACK, wordsOf } from "../../merge/words/language.js";
import { WHOLE_LINK } from "./links.js";
import type { Line, ReadNote } from "./note-lines.js";

export interface Claim {
  note: ReadNote;
  line: Line;
  sentence: string;
  /** Without those that only say yes or no, so that "always push" and "do not push" have the same. */
  words: string[];
  /** The word that turns it into its opposite, if it has one. */
  negation: string | undefined;
  /** The word, such as "always", that leaves no room for another rule. */
  emphasis: string | undefined;
}

/** Fewer words are a label, and more are a pasted text. */
const WORDS = { min: 2, max: 60 };

const LEAD = /^(?:description:|[\s>]*(?:[-*+]|\d{1,9}[.)])?) */;
const SENTENCE_BREAK = /(?<=[.!;][*_"')]{0,3})(?<!\b(?:e\.g|i\.e|vs|etc)\.)\s+|(?<=[。！；])/;
/** Tables, checklists and a note's own status repeat a form on purpose. */
const FORM = /^\||^\[[ x]\]|^[^:]{0,24}\b(?:status|date|priority|progress|owner|author)\W{0,2}:/i;

const EMPHASIS = /^(?:always|only|must|immer|toujours|siempre|sempre|всегда|总是|始终|必须|必ず|常に)$/;
const FILLER = /^(?:do|does|should|please|the|a|an)$/;
/** These negate a part of a sentence, and so count as words. */
const NARROW_NEGATION = /^(?:without|except|unless|non|none|nor)$/;
/** "Runs on port 80" is about whatever its note is about. */
const NO_SUBJECT = /^(?:runs|listens|uses|needs|requires|lives|returns|takes|has|is|see|related|source)$/;

/** A line of this length that does not end a sentence may have been broken to a width. */
const MIN_WRAPPED_CHARACTERS = 40;
const GOES_ON = /^[\s>]*(?:[\p{Ll}`(]|\d+[^\d.)])/u;

export function claimsOf(note: ReadNote): Claim[] {
  const sentences: { text: string; line: Line }[] = [];
  let above: Line | undefined;
  for (const line of note.lines) {
    const text = line.text.replace(LEAD, "");
    if (!["prose", "description"].includes(line.kind) || linkTarget(line.text) || FORM.test(text)) continue;
    const parts = text.split(SENTENCE_BREAK);
    const last = sentences.at(-1);
    if (last && above && isWrapped(above, line)) last.text += ` ${parts.shift()}`;
    for (const part of parts) sentences.push({ text: part, line });
    above = line;
  }
  return sentences.flatMap(({ text, line }) => claimOf(text.normalize(), note, line));
}

function isWrapped({ line, text }: Line, below: Line): boolean {
  const isOpen = text.length >= MIN_WRAPPED_CHARACTERS && !/[.!?:;]\W{0,3}$/.test(text);
  return isOpen && below.line === line + 1 && GOES_ON.test(below.text);
}

function claimOf(sentence: string, note: ReadNote, line: Line): Claim[] {
  if (POINTS_BACK.test(sentence) || /[?？]\s*$/.test(sentence)) return [];
  const claim: Claim = { note, line, sentence, words: [], negation: undefined, emphasis: undefined };
  for (const word of wordsOf(sentence.replace(WHOLE_LINK, " ").replace(/[`*]/g, ""))) {
    if (isNegation(word) && !NARROW_NEGATION.test(word) && !claim.negation) claim.negation = word;
    else if (EMPHASIS.test(word)) claim.emphasis = word;
    else if (!FILLER.test(word)) claim.words.push(word);
  }
  const { words } = claim;
  return words.length < WORDS.min || words.length > WORDS.max || NO_SUBJECT.test(words[0] ?? "")
    ? []
    : [claim];
}
