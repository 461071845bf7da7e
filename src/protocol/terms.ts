// How search reads a text. The index stores these terms, so a change here needs a migration that empties it.

/** Scripts in which spaces do not show where a word starts. Korean has spaces, but joins nouns and their particles. */
const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]`;
const LETTER = String.raw`[\p{L}\p{N}\p{Co}]`;
const IN_WORD = String.raw`[\p{L}\p{N}\p{Co}\p{M}]`;
const IN_SPACED_WORD = `[${IN_WORD}--${UNSPACED}]`;

/** Longer runs are cut: the expression's stack grows with them, and no query is this long. */
const RUN = new RegExp(
  `[${LETTER}--${UNSPACED}]${IN_SPACED_WORD}{0,4096}|[${IN_WORD}&&${UNSPACED}]{1,${2 ** 20}}`,
  "gv",
);
const STARTS_UNSPACED = new RegExp(`^${UNSPACED}`, "v");
const CUT_WORD = new RegExp(String.raw`^[\uFFFD${IN_SPACED_WORD}]{0,4096}`, "v");

/**
 * The accents of Latin, Greek and Cyrillic, and the optional vowels of Hebrew and Arabic. Other marks make other letters:
 * the voicing of kana, the vowels and tones of Indic scripts and Thai, and the breve of й and ў.
 */
const ACCENT =
  /(?![\u0306])[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u064b-\u065f\u0670]|(?<![иуИУ])\u0306/g;
/** A soft hyphen, a joiner or a stretch changes how a word is drawn. A space of no width still ends it. */
const DRAWING = /(?!\u200b)[\p{Default_Ignorable_Code_Point}\u0640]/gu;
/** Unicode does not take these apart, but people type them without their stroke, or as two letters. */
const PLAIN: Record<string, string> = {
  ø: "o",
  ł: "l",
  đ: "d",
  ð: "d",
  ħ: "h",
  ŧ: "t",
  æ: "ae",
  œ: "oe",
  ς: "σ",
  // The Armenian և comes apart into these two, and in capitals is written with the other two.
  եւ: "եվ",
};
const NOT_PLAIN = new RegExp(Object.keys(PLAIN).join("|"), "g");

/** A text without its case, accents and width. It has the same lines. */
export function fold(text: string): string {
  if (!/[^\p{ASCII}]/u.test(text)) return text.toLowerCase();
  const bare = text.normalize("NFKD").replace(ACCENT, "").replace(DRAWING, "");
  // The way through upper case makes ß "ss", and the Turkish ı an i.
  const lower = bare.toLowerCase().toUpperCase().toLowerCase();
  return lower.replace(NOT_PLAIN, (letter) => PLAIN[letter] ?? letter).normalize("NFC");
}

export const isUnspaced = (term: string) => STARTS_UNSPACED.test(term);

/**
 * The terms of a text, in order. A word is a term. Without spaces, each character and the next are one, and so is the
 * last alone. So the terms of any part of such a text are a run of the whole's, of which the last may be cut short.
 */
export function termsOf(text: string): string[] {
  const terms: string[] = [];
  for (const run of fold(text).match(RUN) ?? []) {
    if (!isUnspaced(run)) terms.push(run);
    else [...run].forEach((character, at, all) => void terms.push(character + (all[at + 1] ?? "")));
  }
  return terms;
}

/** For a text that was cut from a longer one, perhaps inside a word, whose end must not pass for a word of its own. */
export const withoutCutWord = (text: string) => text.replace(CUT_WORD, "");

/**
 * Finds in folded text where one of these may begin. Each class of letters takes milliseconds to compile, so there is
 * one for all the words, and what follows a phrase's first word is left for its terms to decide.
 */
export function startsOf(phrases: string[]): RegExp {
  const runs = phrases.flatMap((phrase) => fold(phrase).match(RUN)?.slice(0, 1) ?? []);
  const words = runs.filter((run) => !isUnspaced(run));
  const spaced = words.length > 0 ? [`(?<!${IN_SPACED_WORD})(?:${words.join("|")})`] : [];
  return new RegExp([...spaced, ...runs.filter(isUnspaced)].join("|"), "v");
}
