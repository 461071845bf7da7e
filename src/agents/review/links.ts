// Whether an agent can find its way: from an index to each note, and along each link.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, posix, resolve } from "node:path";
import { unescape as decodePercent } from "node:querystring";
import { type Folder, shownPath } from "../../client/home/state-file.js";
import { spelling } from "../../client/near-name.js";
import { INDEX } from "../../client/workspace/workspace.js";
import { linkTarget } from "../../merge/index-line.js";
import { summaryOf } from "../../merge/summary.js";
import { expandHome } from "../../platform/files.js";
import { readIndex, unloadedLines, unloadedNames } from "../claude/memory-index.js";
import type { Finding } from "./findings.js";
import { type Line, openingOf, placeOf, type ReadNote } from "./note-lines.js";

/** A link with its title, which is the first or second group. */
export const WHOLE_LINK = /\[([^[\]]*)\]\([^()]*\)|\[\[([^[\]]*)\]\]/g;

const CODE = /`[^`]*`/g;
const MARKDOWN_LINK =
  /\]\(<?((?:[^:<>()#]|\([^()]{0,80}\)){1,1024}?\.md)(?:#[^)]{0,200})?>?(?: "[^"]{0,200}")?\)/g;
const NAME_LINK = /\[\[([\p{L}\p{N}][\p{L}\p{N}_./-]*)\]\]/gu;
const NOT_IN_A_NAME = /[^\p{L}\p{M}\p{N}_./%-]+/u;

/** The links of a line to Markdown files, as they are written. */
export function linksOn({ kind, text }: Line): string[] {
  if (kind === "code" || !text.includes("](")) return [];
  return [...text.replace(CODE, "").matchAll(MARKDOWN_LINK)].map(([, link = ""]) => link);
}

function namesLinkedOn({ kind, text }: Line): string[] {
  if (kind === "code" || !text.includes("[[")) return [];
  return [...text.replace(CODE, "").matchAll(NAME_LINK)].map(([, name = ""]) => name);
}

/** The paths that a link in the note at `from` may mean. */
export function pathsMeantBy(link: string, from: string): string[] {
  return [link, decodePercent(link)].map((to) => posix.join(posix.dirname(from), to.normalize("NFC")));
}

/** What `[[name]]` may call a note. */
function namesOf({ path, filePath, content }: ReadNote): string[] {
  return [path, filePath, posix.basename(path), summaryOf(content).name].map(spelling);
}

/** A link may lead to a note, or to a file under one of `roots`. */
export function findDeadLinks(notes: ReadNote[], roots: string[]): Finding[] {
  const [paths, names] = [new Set(notes.map(({ path }) => path)), new Set(notes.flatMap(namesOf))];
  return notes.flatMap(({ folder, path, filePath, lines }) =>
    lines.flatMap((line) => {
      const isLive = (link: string) =>
        pathsMeantBy(link, path).some((to) => paths.has(to)) ||
        pathsMeantBy(link, filePath).some((to) => existsSync(join(folder.dir, to))) ||
        [link, decodePercent(link)].some((to) => leadsToFile(to, [folder.dir, ...roots]));
      const dead = [
        ...linksOn(line).filter((link) => !isLive(link)),
        ...namesLinkedOn(line).flatMap((name) => (names.has(spelling(name)) ? [] : `[[${name}]]`)),
      ];
      return dead.map((target): Finding => ({ kind: "dead_link", places: [placeOf(line)], target }));
    }),
  );
}

/** A model writes a link to a file of the repository as an absolute path, from its top, or with `../` to climb there. */
function leadsToFile(link: string, roots: string[]): boolean {
  const fromTop = link.replace(/^(\.\.\/)+/, "");
  return roots.some((root) =>
    [resolve(root, expandHome(link, homedir())), join(root, fromTop)].some(existsSync),
  );
}

/** Whether a note is an index, or a part of one that was moved out to keep it short. */
export function isIndex({ filePath, lines }: ReadNote): boolean {
  const prose = lines.filter(({ kind }) => kind === "prose");
  return filePath === INDEX || prose.filter(({ text }) => linkTarget(text)).length > prose.length / 2;
}

/** Checks a folder's index against its notes. An index may be free text, so any mention of a note lists it. */
export function checkIndex(folder: Folder, notes: ReadNote[]): Finding[] {
  const byPath = new Map(notes.map((note) => [note.filePath, note]));
  const index = byPath.get(INDEX);
  const listed = new Set(index ? [index] : []);
  const names = new Set<string>();
  for (const note of listed) {
    for (const line of isIndex(note) ? note.lines : []) {
      const words = line.text.replace(WHOLE_LINK, " ").split(NOT_IN_A_NAME);
      const links = [...linksOn(line), ...words.flatMap((word) => /^.+\.md(?=\.*$)/.exec(word) ?? [])];
      for (const path of links.flatMap((link) => pathsMeantBy(link, note.filePath))) {
        const other = byPath.get(path) ?? byPath.get(path.replace(/^.*\bmemory\//, ""));
        if (other) listed.add(other);
      }
      for (const name of namesLinkedOn(line)) names.add(spelling(name));
    }
  }
  const unlisted = notes
    .filter((note) => !listed.has(note) && !namesOf(note).some((name) => names.has(name)))
    .map(
      (note): Finding => ({ kind: "unlisted", places: [openingOf(note)], index: shownPath(folder, INDEX) }),
    );
  return [...unlisted, ...(index ? checkLength(index) : [])];
}

function checkLength(index: ReadNote): Finding[] {
  const loaded = readIndex(index.folder.dir);
  const unloaded = unloadedLines(loaded);
  if (unloaded.length === 0) return [];
  const first = index.lines.slice(-unloaded.length).find(({ text }) => text.trim() === unloaded[0]?.trim());
  return [
    { kind: "long_index", places: [placeOf(first ?? openingOf(index))], unloaded: unloadedNames(loaded) },
  ];
}
