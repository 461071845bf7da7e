import { fieldEnd, splitNote } from "./fields.js";

/** What a note's frontmatter calls it, and says that it is about. Each is one line, and empty if it is not there. */
export function summaryOf(content: string): { name: string; description: string } {
  const lines = splitNote(content).yaml.split(/\r\n?|\n/);
  return { name: fieldText(lines, "name"), description: fieldText(lines, "description") };
}

/** A YAML parser would refuse the whole block over one unquoted colon, which people and models often write. */
function fieldText(lines: string[], key: string): string {
  const start = lines.findIndex((line) => line.startsWith(`${key}:`));
  if (start < 0) return "";
  const field = lines.slice(start, fieldEnd(lines, start)).join(" ");
  const text = field
    .slice(key.length + 1)
    .replace(/\s+/g, " ")
    .trim();
  if (/^".*"$/.test(text)) return text.slice(1, -1).replace(/\\(["\\])/g, "$1");
  return /^'.*'$/.test(text)
    ? text.slice(1, -1).replaceAll("''", "'")
    : text.replace(/^[>|][+-]?(?: |$)/, "");
}

/** Whether its type is `user`, at the frontmatter's top or under `metadata`, in any of YAML's spellings. In doubt, it is. */
export function isAboutUser(text: string): boolean {
  const frontmatter = /^\s*---[ \t]*[\r\n](.*?)(?:[\r\n]---|$)/s.exec(text)?.[1] ?? "";
  return /(?<![\w-])type["']?\s*:\s*(?:[>|][+-]?\s+)?["']?user(?![\w-])/i.test(frontmatter);
}
