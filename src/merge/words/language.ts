// What the merge knows about human language: where words end, and which of them are numbers or negations.

/** Scripts that are written without spaces. A dictionary finds their words. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const LETTER = String.raw`[^\s\p{P}\p{S}${UNSPACED}]`;

/** Inner punctuation stays in its word, so `1.2.3` and `dev-17` are never merged from halves. */
const WORD = String.raw`(?!\p{M}|\p{Cf})${LETTER}(?:[^\s，。、；：！？${UNSPACED}]{0,2000}${LETTER})?`;
const EMOJI = String.raw`\p{RI}{2}|\p{ExtPict}(?:\p{EMod}|[\uFE0F\u{E0020}-\u{E007F}]|\u200D\p{ExtPict}){0,16}`;

/** A run is cut short because the time that the dictionary takes grows with the square of its length. */
const PIECE = new RegExp(String.raw`\s*(?:${WORD}|[${UNSPACED}]{1,256}|${EMOJI}|\S)|\s+`, "gu");
const HAS_UNSPACED = new RegExp(`[${UNSPACED}]`, "u");
const WORDS = new RegExp(`${WORD}|[${UNSPACED}]{1,256}|${EMOJI}`, "gu");

const NUMBER =
  /\p{N}|[〇零一二两兩三四五六七八九十百千万萬亿億半]|หนึ่ง|เอ็ด|สอง|ยี่|สาม|สี่|ห้า|หก|เจ็ด|แปด|เก้า|สิบ|ร้อย|พัน|หมื่น|แสน|ล้าน|^[일이삼사오육칠팔구십백천만억]+$|^(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty(?:-\w+)?|hundred|thousand|[mb]illion|half)$/iu;

const NEGATION =
  /^(?:no|not|never|none|nor|cannot|without|avoid|except|unless|\w+n['’]t|nicht|nie|niemals|kein\w{0,2}|pas|jamais|nunca|não|non|не|нет|никогда|لا|لن|ليس|नहीं|मत|안|\S*않\S*|ไม่\S*|ห้าม|อย่า|[不别別勿没沒禁]\S*)$/iu;

/** How a sentence starts that is about the one before it. */
export const POINTS_BACK = /^(?:this|that|these|those|it|they|otherwise)\b/i;

let dictionary: Intl.Segmenter | undefined;

/** Cuts a text into words and marks. Each has the space before it, so that together they are the text. */
export function tokensOf(text: string): string[] {
  const pieces = text.match(PIECE) ?? [];
  return HAS_UNSPACED.test(text) ? pieces.flatMap(segmented) : pieces;
}

function segmented(piece: string): string[] {
  if (!HAS_UNSPACED.test(piece)) return [piece];
  dictionary ??= new Intl.Segmenter("en", { granularity: "word" });
  const run = piece.trimStart();
  const space = piece.slice(0, -run.length);
  return Array.from(dictionary.segment(run), ({ segment, index }) =>
    index === 0 ? space + segment : segment,
  );
}

export const isWord = (token: string) => /[\p{L}\p{N}\p{ExtPict}\p{RI}]/u.test(token);

/** The words of a text, in order and in lower case. */
export function wordsOf(text: string): string[] {
  const pieces = text.normalize().toLowerCase().match(WORDS) ?? [];
  return HAS_UNSPACED.test(text) ? pieces.flatMap(segmented) : pieces;
}

/** True for a number, or a word that has one in it. */
export const isNumber = (word: string) => NUMBER.test(word);

export const isNegation = (word: string) => NEGATION.test(word);
