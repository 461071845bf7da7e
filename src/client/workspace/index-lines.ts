// Edits of an index, each of which leaves every other line as it is.
import { posix } from "node:path";
import { linkTarget, restOfIndexLine } from "../../merge/index-line.js";
import { endingOf, oneLine } from "../../platform/text.js";
import { isListedBy } from "../../sync/note-names.js";

/** Descriptions that Claude Code wrote are shorter, and 200 lines have to fit in 25,000 characters. */
const MAX_HOOK_CHARACTERS = 300;

const linesOf = (index: string) => index.split(/(?<=\n|\r(?!\n))/);
const lists = (line: string, path: string) => isListedBy(linkTarget(line), path);
/** A line's first link, and all that follows it. */
const LINK_AND_HOOK = /(\]\((?:[^()]|\([^()]*\))*\.md>?\)[*_]*)([^\r\n]*)/;

/** False for a line such as "- [A](a.md), [B](b.md)", which lists several notes. A hook may mention others. */
function listsOnly(line: string, path: string): boolean {
  const [, , rest = ""] = LINK_AND_HOOK.exec(line) ?? [];
  return lists(line, path) && (/^\s*[—–:-]/.test(rest) || !LINK_AND_HOOK.test(rest));
}

/** What follows the link. Claude Code drops a comment, and with an open one all the lines up to the next `-->`. */
function hookFor(description: string): string {
  const letters = [...oneLine(description).replaceAll("<!--", "<\\!--")];
  const hook =
    letters.slice(0, MAX_HOOK_CHARACTERS).join("") + (letters.length > MAX_HOOK_CHARACTERS ? "…" : "");
  return hook && ` — ${hook}`;
}

/** A line for the note, as Claude Code would write it. */
export function indexLineFor(path: string, description: string): string {
  const title =
    oneLine(
      posix
        .basename(path)
        .slice(0, -".md".length)
        .replace(/[[\]\\<`]/g, " "),
    ) || "note";
  const link = path.replace(/[ %#()<>:]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);
  return `- [${title}](${link})${hookFor(description)}`;
}

/** The index with `line` at its end, unless it lists the note already. */
export function withIndexLine(index: string, path: string, line: string): string {
  if (linesOf(index).some((other) => lists(other, path))) return index;
  const ending = endingOf(index);
  return `${index}${/(^\uFEFF?|[\r\n])$/.test(index) ? "" : ending}${line}${ending}`;
}

/** The index for a note whose description has changed. A line that lists it keeps its place and its title. */
export function withNewHook(index: string, path: string, description: string): string {
  const reworded = linesOf(index).map((line) =>
    listsOnly(line, path) ? line.replace(LINK_AND_HOOK, (_, link) => link + hookFor(description)) : line,
  );
  return withIndexLine(reworded.join(""), path, indexLineFor(path, description));
}

export function withoutIndexLine(index: string, path: string): string {
  return linesOf(index)
    .filter((line) => !listsOnly(line, path))
    .join("");
}

/** Whether any link leads to the note or to one of its headings, wherever on a line it stands. */
export function linksTo(index: string, path: string): boolean {
  const links = index.matchAll(/\]\(<?(?:\.\/)?((?:[^<>()\r\n]|\([^<>()]*\)){1,1024}?\.md)(?=[)>#\s])/g);
  return [...links].some(([, target]) => isListedBy(target, path));
}

/** The line that can move with a note: one that links to no other, since its words must then stay behind. */
export function ownIndexLine(index: string, path: string): string | undefined {
  const line = linesOf(index).find((other) => lists(other, path));
  return line && !restOfIndexLine(line) ? line.trim() : undefined;
}

/** The index of a folder that a note has left. What its lines say of other notes stays. */
export function withoutMovedNote(index: string, path: string): string {
  return linesOf(index)
    .map((line) => (lists(line, path) ? (restOfIndexLine(line) ?? "") : line))
    .join("");
}
