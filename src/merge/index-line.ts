/** A list item that opens with a link, perhaps after emphasis or a symbol. Titles may hold brackets. */
const INDEX_LINE =
  /^(\s{0,16}(?:[-*+]|\d{1,9}[.)]) [^\p{L}\p{N}[]{0,16})\[((?:[^[\]]|\[[^[\]]*\])*)\]\(<?(?:\.\/)?((?:[^:<>()]|\([^:<>()]*\))+\.md)>?\)/u;

/** A link that ends further into its line than this is not looked for. */
const MAX_LINK_CHARS = 1024;

const parse = (line: string) =>
  line.includes(".md") ? INDEX_LINE.exec(line.slice(0, MAX_LINK_CHARS)) : null;

/** The note that an index line lists: `kiln.md` for `- [Kiln](./kiln.md) — hook`. Undefined for any other line. */
export function linkTarget(line: string): string | undefined {
  return parse(line)?.[3];
}

/** What an index line says after its link. */
export function hookOf(line: string): string {
  return line
    .slice(parse(line)?.[0].length)
    .replace(/^[\s*_]{0,8}[—–:-]?/, "")
    .trim();
}

/** A link to a note, with or without a heading, in Markdown's form or a wiki's. */
const NOTE_LINK = /\[(?:[^[\]]|\[[^[\]]*\])*\]\((?:[^:()]|\([^()]*\))+\.md\b[^()]*\)|\[\[[^[\]]+\]\]/i;

/**
 * An index line without its first link, for the other notes that it links to. Undefined if there are none. Words that
 * stand between the links may be about either, so they stay, after the first one's title.
 */
export function restOfIndexLine(line: string): string | undefined {
  const [first = "", marker = "", title = ""] = parse(line) ?? [];
  const rest = line.slice(first.length);
  const at = rest.search(NOTE_LINK);
  if (!first || at < 0) return undefined;
  const hasWords = /[\p{L}\p{N}]/u.test(rest.slice(0, at));
  return hasWords ? `${marker}${title}${rest}` : `${/^\s*\S+ /.exec(marker)?.[0]}${rest.slice(at)}`;
}

/** One index line for a note that two lines list: the first, followed by whatever only the second says. */
export function joinIndexLines(first: string, second: string): string {
  const news = newsIn(second, first);
  if (news.length === 0) return first;
  return newsIn(first, second).length === 0 ? second : `${first} · ${news.join(" — ")}`;
}

/** The title and the hook of an index line, unless the other line has them. A file's own name is no news. */
function newsIn(line: string, other: string): string[] {
  const [, , title = "", target = ""] = parse(line) ?? [];
  return [title, hookOf(line)].filter((text) => !other.includes(text) && !target.includes(text));
}
