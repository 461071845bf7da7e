/** A list item that opens with a link, perhaps after emphasis or a symbol. Titles may hold brackets. */
const INDEX_LINE =
  /^(\s{0,16}(?:[-*+]|\d{1,9}[.)]) [^\p{L}\p{N}[]{0,16})\[((?:[^[\]]|\[[^[\]]*\])*)\]\(<?(?:\.\/)?([^:<>()]+\.md)>?\)/u;

/** A link that ends further into its line than this is not looked for. */
const MAX_LINK_CHARS = 1024;

const parse = (line: string) =>
  line.includes(".md") ? INDEX_LINE.exec(line.slice(0, MAX_LINK_CHARS)) : null;

/** The note that an index line lists: `kiln.md` for `- [Kiln](./kiln.md) — hook`. Undefined for any other line. */
export function linkTarget(line: string): string | undefined {
  return parse(line)?.[3];
}

/** One index line for a note that two lines list: the first, followed by whatever only the second says. */
export function joinIndexLines(first: string, second: string): string {
  if (second.startsWith(first)) return second;
  const [link = "", , title = "", target = ""] = parse(second) ?? [];
  const hook = second.slice(link.length).replace(/^[\s*_]{0,8}[—–:-]?/, "");
  const news = [title, hook.trim()].filter((text) => !first.includes(text) && !target.includes(text));
  return news.length > 0 ? `${first} · ${news.join(" — ")}` : first;
}
