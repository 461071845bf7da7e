import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, posix, resolve } from "node:path";
import { unescape as decodePercent } from "node:querystring";
import { INDEX } from "../../client/workspace/workspace.js";
import { expandHome, readText } from "../../platform/files.js";
import { someOf } from "../../platform/text.js";

/** Claude Code cuts the index at whichever of these comes first. */
const MAX_LOADED_LINES = 200;
const MAX_LOADED_CHARACTERS = 25_000;

/** Frontmatter and comments, which Claude Code drops before it counts. */
const UNCOUNTED = /^---\n[\s\S]*?\n---\n|<!--[\s\S]*?-->\n?/g;

/** The lines of a directory's index, as Claude Code counts them. One that cannot be read has none. */
export function readIndex(dir: string): string[] {
  try {
    const text = (readText(join(dir, INDEX)) ?? "").replaceAll("\r\n", "\n").replace(UNCOUNTED, "").trim();
    return text ? text.split("\n") : [];
  } catch {
    // The sync names it among the files that it skipped.
    return [];
  }
}

/** The lines at the end of an index that no session will see. */
export function unloadedLines(index: string[]): string[] {
  let characters = -1;
  const cut = index.findIndex((line, at) => {
    characters += line.length + 1;
    return at === MAX_LOADED_LINES || characters > MAX_LOADED_CHARACTERS;
  });
  return cut === -1 ? [] : index.slice(cut).filter((line) => line.trim() !== "");
}

/** Those lines by the notes that they link to, or else by how they start. */
export function unloadedNames(index: string[]): string[] {
  return unloadedLines(index).map((line) => /\]\(([^)]+)\)/.exec(line)?.[1] ?? `"${line.slice(0, 40)}"`);
}

export function describeLongIndex(path: string, unloaded: string[]): string {
  return (
    `${path} is past the ${MAX_LOADED_LINES} lines or ${MAX_LOADED_CHARACTERS.toLocaleString("en")} characters that Claude Code loads, ` +
    `so it will not see the lines for ${someOf(unloaded)}; ask Claude to shorten it`
  );
}

/** A warning that names the lines that no session will see, if there are any. */
export function warnOfLongIndex(index: string[]): string | undefined {
  const names = unloadedNames(index);
  return names.length > 0 ? describeLongIndex(INDEX, names) : undefined;
}

const CODE = /```[\s\S]*?```|`[^`\n]*`/g;
const MARKDOWN_LINK = /\]\(<?([^:<>()#\n]+\.md)(?:#[^)\n]*)?>?\)/g;
const NAME_LINK = /\[\[([\p{L}\p{N}][\p{L}\p{N}_./-]*)\]\]/gu;

export interface NoteFaults {
  deadLinks: { path: string; link: string }[];
  /** Notes that Claude Code will not know of. */
  unlisted: string[];
}

/** Checks the notes of one index, given by path. A link may also lead to a file under one of `otherRoots`. */
export function checkNotes(notes: Map<string, string>, otherRoots: string[]): NoteFaults {
  const names = new Set([...notes].flatMap(([path, text]) => namesOf(path, text)));
  const listed = new Set([INDEX]);
  const deadLinks = [];
  for (const [path, text] of notes) {
    const prose = text.replace(CODE, "");
    for (const [, link = ""] of prose.matchAll(MARKDOWN_LINK)) {
      const to = [link, decodePercent(link)].map((to) =>
        posix.join(posix.dirname(path), to.normalize("NFC")),
      );
      if (path === INDEX) for (const target of to) listed.add(target);
      const isNote = to.some((target) => notes.has(target));
      if (!isNote && ![...to, link, decodePercent(link)].some((target) => leadsToFile(target, otherRoots)))
        deadLinks.push({ path, link });
    }
    for (const [link, name = ""] of prose.matchAll(NAME_LINK)) {
      if (!names.has(name.normalize("NFC"))) deadLinks.push({ path, link });
    }
  }
  return { deadLinks, unlisted: [...notes.keys()].filter((path) => !listed.has(path)) };
}

/** A model writes a link to a file of the repository as an absolute path, from its top, or with `../` to climb there. */
function leadsToFile(link: string, roots: string[]): boolean {
  const fromTop = link.replace(/^(\.\.\/)+/, "");
  return roots.some((root) =>
    [resolve(root, expandHome(link, homedir())), join(root, fromTop)].some(existsSync),
  );
}

/** What `[[name]]` may call a note. */
function namesOf(path: string, text: string): string[] {
  const named = /^name: *["']?(.+?)["']?\r?$/m.exec(text)?.slice(1) ?? [];
  return [
    path,
    path.slice(0, -3),
    posix.basename(path, ".md"),
    ...named.map((name) => name.normalize("NFC")),
  ];
}
