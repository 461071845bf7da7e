const COMMON_WORDS = new Set(
  `a about an and any are as at be been but by can could did do does for from had has have how i if in into is it its me
   my of on or our s should so t than that the their them then there these they this those to us was we were what when
   where which who why will with would you your`.split(/\s+/),
);

/** Whether an English word, in lower case, says nothing of what a text is about. */
export const isCommonWord = (word: string) => COMMON_WORDS.has(word);

/** English endings, from the outside in: of number and tense, of derived words, and what spelling changes before them. */
const ENGLISH = [
  /(?<=...)(?<![su])s$/,
  /(?<=[aeiouy].*)(?<=..)(?:(?<!e)ed|ing)$|(?<=....)ly$/,
  /(?<=....)(?:i[sz]ation|ication|ation|ate?|ment|ness|abilit(?:y|ie)|able|ure?|i[sz]e?|er|(?<=[st])ion|al)$/,
  /(?<=..)(?:ie|[eiy])$/,
  /(?<=.(.))(?<![aeious])\1$/,
];
/** Russian, Ukrainian and Greek words change their last letters with case and person. */
const INFLECTION =
  /(?<=...)(?:[аяыи]ми|[ое]го|[ое]му|[аеиоуыяюі]{1,2}(?:ть|т|[вмхй])?|[ьй]|[αεηιουω]{1,2}[σςν]?)$/;
/** The endings are tried at every letter. Nothing this long is a word. */
const MAX_LETTERS = 32;

/**
 * What the forms of a word in lower case have in common: "deploy", "deploying" and "deployments" have one stem.
 * It is always the start of the word, so an index of whole words finds all the forms in one range.
 */
export function stem(word: string): string {
  if (word.length > MAX_LETTERS) return word;
  if (!/^[a-z]+$/.test(word)) return word.replace(INFLECTION, "");
  return ENGLISH.reduce((rest, ending) => rest.replace(ending, ""), word);
}
