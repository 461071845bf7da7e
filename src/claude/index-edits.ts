import { unescape as decodePercent } from "node:querystring";
import { linkTarget } from "../merge/index-line.js";

const linesOf = (text: string) => text.split(/(?<=\n)/);

/** The path that a link leads to, as a note's path is spelled. */
export function linkedPath(link: string): string {
  return decodePercent(link).normalize("NFC");
}

function lists(line: string, path: string): boolean {
  const target = linkTarget(line);
  return target !== undefined && [target, linkedPath(target)].includes(path);
}

/** The line that lists a note in an index or, if there is none, one as Claude Code would write it. */
export function indexLineFor(index: string, path: string, note: string): string {
  const line = linesOf(index).find((line) => lists(line, path));
  if (line) return line.trim();
  const description = /^description: *["']?(.+?)["']?\r?$/m.exec(note)?.[1];
  return `- [${path.replace(/\.md$/, "")}](${path})${description ? ` — ${description}` : ""}`;
}

/** The index with `line` at its end, unless it lists that note already. */
export function withIndexLine(index: string, path: string, line: string): string {
  if (linesOf(index).some((other) => lists(other, path))) return index;
  const ending = index.includes("\r\n") ? "\r\n" : "\n";
  return `${index}${/(^\uFEFF?|\n)$/.test(index) ? "" : ending}${line}${ending}`;
}

export function withoutIndexLine(index: string, path: string): string {
  return linesOf(index)
    .filter((line) => !lists(line, path))
    .join("");
}
