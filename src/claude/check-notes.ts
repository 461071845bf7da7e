import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { INDEX } from "../sync/note-names.js";
import { linkedPath } from "./index-edits.js";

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
      const to = [link.normalize("NFC"), linkedPath(link)].map((to) => posix.join(posix.dirname(path), to));
      if (path === INDEX) for (const target of to) listed.add(target);
      const isElsewhere = (target: string) => otherRoots.some((root) => existsSync(join(root, target)));
      if (!to.some((target) => notes.has(target) || isElsewhere(target))) deadLinks.push({ path, link });
    }
    for (const [link, name = ""] of prose.matchAll(NAME_LINK)) {
      if (!names.has(name.normalize("NFC"))) deadLinks.push({ path, link });
    }
  }
  return { deadLinks, unlisted: [...notes.keys()].filter((path) => !listed.has(path)) };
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
