// Notes about two things of a kind, such as staging and production, differ without contradicting each other. How much
// they differ does not tell them from notes that do contradict. What they say that they are about does.
import { posix } from "node:path";
import { wordsOf } from "../../merge/words/language.js";
import { isCommonWord, stem } from "../../protocol/stems.js";
import { SETTINGS } from "./alternatives.js";
import type { ReadNote } from "./note-lines.js";

/** A project has several of each. Titles that share another word ("Test commands", "Build commands") are two topics. */
const KIND =
  /^(?:environment|env|service|package|app|module|library|repo|repository|server|host|machine|cluster|database|db|queue|bucket|region|site|customer|client|tenant|vendor|account|plan|tier|job|pipeline|endpoint|api|device|board|model)$/;
/** The name of one of these comes after it. */
const NAMED_KIND = /^(?:environment|env|service|host|cluster|region|customer|client|tenant|vendor)$/;
/** Claude Code puts a note's type before its name. */
const TYPE = /^(?:user|feedback|project|reference)[-_]/;

interface Subject {
  /** The words of its name, its description and its first heading. */
  titles: string[][];
  /** Every word of its text. */
  said: Set<string>;
  /** The words that its text uses as the name of something. */
  names: Set<string>;
}

const titleOf = (text: string) =>
  wordsOf(text.replace(/^description:|['’]s\b|[-_/]/g, " ")).filter((word) => !isCommonWord(word));

/** Within a sentence a name has a capital. At its start, it is a subject with no article. */
const NAME =
  /(?<=[\p{Ll},] )\p{Lu}[\p{L}\d]+|^\W*[\p{L}\d]+(?=(?:['’]s \p{L}+)? (?:is|has|[a-z]+[^s\W]s (?:an?|the|in|on|by))\b)/gu;

const subjects = new WeakMap<ReadNote, Subject>();

function subjectOf(note: ReadNote): Subject {
  const known = subjects.get(note);
  if (known) return known;
  const texts = (wanted: string) => note.lines.flatMap(({ kind, text }) => (kind === wanted ? text : []));
  const prose = texts("prose");
  const subject = {
    titles: [
      posix.basename(note.filePath, ".md").replace(TYPE, ""),
      texts("description")[0],
      texts("heading")[0],
    ].map((text) => titleOf(text ?? "")),
    said: new Set(wordsOf(prose.join("\n"))),
    names: new Set(wordsOf(prose.flatMap((text) => text.normalize().match(NAME) ?? []).join(" "))),
  };
  subjects.set(note, subject);
  return subject;
}

/** `disputed` are the words that the notes disagree on. A note that is named after its side is not about another thing. */
export function areSiblings(one: ReadNote, other: ReadNote, disputed: Set<string>): boolean {
  const [first, second] = [subjectOf(one), subjectOf(other)];
  if (areSiblingTitles(posix.dirname(one.filePath), posix.dirname(other.filePath), disputed)) return true;
  if (areTwoSettings(first.titles.flat(), second.titles.flat(), disputed)) return true;
  if (first.titles.some((title, nth) => areParallel(title, second.titles[nth] ?? [], disputed))) return true;
  // Each is named after something that it speaks of, and that the other never mentions.
  const hasOwnThing = ({ titles, names }: Subject, { said }: Subject) =>
    titles[0]?.some((word) => names.has(word) && !said.has(word) && !disputed.has(word)) ?? false;
  return hasOwnThing(first, second) && hasOwnThing(second, first);
}

/** The same of two sections by their headings, or two folders by their names. */
export function areSiblingTitles(one: string, other: string, disputed: Set<string>): boolean {
  const [first, second] = [titleOf(one), titleOf(other)];
  return areTwoSettings(first, second, disputed) || areParallel(first, second, disputed);
}

function ownWords(title: string[], other: string[], disputed: Set<string>): string[] {
  const theirs = new Set(other.map(stem));
  return title.filter((word) => !theirs.has(stem(word)) && !disputed.has(word));
}

function areTwoSettings(one: string[], other: string[], disputed: Set<string>): boolean {
  const theirs = ownWords(other, one, disputed).filter(SETTINGS.has);
  return ownWords(one, other, disputed).some((word) =>
    theirs.some((their) => SETTINGS.areApart(word, their)),
  );
}

/** "Billing service" and "Search service": one kind, and a word each that says which. */
function areParallel(one: string[], other: string[], disputed: Set<string>): boolean {
  if (one.length !== other.length) return false;
  const shared = one.filter((word, at) => word === other[at]);
  const at = one.findIndex((word, nth) => word !== other[nth]);
  const own = [...ownWords(one, other, disputed), ...ownWords(other, one, disputed)];
  // "Customer Acme" names one, where "Database setup" and "Database tips" are about the same.
  const isNamed = KIND.test(one[at + 1] ?? "") || NAMED_KIND.test(one[at - 1] ?? "");
  return shared.length === one.length - 1 && own.length === 2 && isNamed;
}
