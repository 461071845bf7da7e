// Much that looks like a path is none of this checkout's: a branch, an import, another repository's file, or one that a
// build makes, that each person writes, or that is yet to be written. So a missing path counts only if git saw it deleted.
import { existsSync } from "node:fs";
import { isAbsolute, join, posix } from "node:path";
import { pathInside } from "../../platform/files.js";
import type { Checkout } from "../claude/checkout.js";
import { thisMachine } from "../claude/machine.js";
import { NoAnswer } from "../git/ask.js";
import { readGitFiles } from "../git/files.js";
import type { Finding } from "./findings.js";
import { linksOn } from "./links.js";
import { type Line, placeOf, type ReadNote } from "./note-lines.js";

const MAX_PATH_CHARACTERS = 250;

const BETWEEN_WORDS = /[\s`"'“”‘’,;|=，。、：；（）「」]+|\]\(|\*\*(?!\/)/;
const PATH = /^[\p{L}\p{M}\p{N}_./@+-]+$/u;
const EXTENSION = /[^/]\.[a-z][a-z\d]{0,9}$/;
/** Chinese and Japanese put no space around a path. */
const PATH_EDGE =
  /(?<=[\p{sc=Han}\p{sc=Hiragana}])(?=[a-z][\w.-]{0,40}\/)|(?<=\.[a-z\d]{1,9})(?=[\p{sc=Han}\p{sc=Hiragana}])/gu;
/** A sentence with one of these knows that the file is gone. */
const GONE =
  /\b(?:(?:re)?moved|deleted|renamed|replace[sd]|dropped|retired|gone|former(?:ly)?|previously|used to (?:be|live)|no longer|(?:not|n't) exist)\b|~~|→|删除|移除|削除/i;
/** A file that left this checkout may live on in another. */
const ELSEWHERE =
  /\b(?:(?:the|our|an?) (?!same |main |git |whole |current )\S+|another|other|its own) repo(?:sitory)?\b|\brepo(?:sitory)? \W?[\w-]+\/[\w-]+(?![\w./-]*\.\w)|\bupstream\b/i;
const NOT_WANTED = /(?:\bnot|n['’]t|\bnever) (?:re-?)?(?:add|create|introduce|restore|bring back)\b/i;

interface Mention {
  line: Line;
  path: string;
}

export function findStalePaths(
  notes: ReadNote[],
  checkout: Checkout,
): { findings: Finding[]; limits: string[] } {
  const roots = [...new Set([checkout.top, checkout.launchDir, checkout.root])];
  const known = new Map<string, boolean>();
  function exists(path: string): boolean {
    if (!known.has(path))
      known.set(
        path,
        roots.some((root) => existsSync(join(root, path))),
      );
    return known.get(path) === true;
  }
  const noteNames = new Set(notes.flatMap(({ path, filePath }) => [path, filePath, posix.basename(path)]));
  const missing = notes
    // Global and machine notes are about other checkouts too.
    .filter(({ folder }) => folder.name !== "global" && folder.name !== "machine")
    .flatMap(({ lines }) => lines.flatMap((line) => mentionsOn(line, roots)))
    .filter(({ path }) => !noteNames.has(path.replace(/^(?:.*\/)?memory\//, "")) && !exists(path));
  if (missing.length === 0) return { findings: [], limits: [] };

  // Words such as "and/or" are missing from every checkout, and are no reason to speak of a limit.
  const namesFile = missing.some(({ path }) => path.includes("/") && EXTENSION.test(path));
  const unchecked = (why: string) => (namesFile ? [`Missing paths may have gone unreported: ${why}`] : []);
  if (!checkout.gitDir)
    return { findings: [], limits: unchecked("there is no git history to say what was deleted.") };
  try {
    const git = readGitFiles(checkout.top, thisMachine());
    const deleted = missing.filter(({ path }) => !git.isPresent(path) && git.wasDeleted(path));
    const ignored = new Set(git.ignored([...new Set(deleted.map(({ path }) => path))]));
    const findings = deleted
      .filter(({ path }) => !ignored.has(path))
      .map(({ line, path }): Finding => ({ kind: "stale_path", places: [placeOf(line)], target: path }));
    return {
      findings,
      limits: git.isShallow ? unchecked("this clone is shallow; run: git fetch --unshallow") : [],
    };
  } catch (error) {
    if (!(error instanceof NoAnswer)) throw error;
    return { findings: [], limits: [`Paths were not checked: ${error.message}`] };
  }
}

/** What may be paths in the checkout, from its top. Links to Markdown files have a check of their own. */
function mentionsOn(line: Line, roots: string[]): Mention[] {
  const links = new Set(linksOn(line).flatMap((link) => pathIn(link, roots)));
  const mentions = line.text.split(/(?<=[.!])\s+(?=[\p{Lu}*])/u).flatMap((sentence) => {
    const words = sentence
      .replace(PATH_EDGE, " ")
      .split(BETWEEN_WORDS)
      .filter((word) => word.length <= MAX_PATH_CHARACTERS);
    const paths = words.flatMap((word) => (/\/|\../.test(word) ? pathIn(word, roots) : []));
    if (paths.length === 0) return [];
    // A file may be called old.ts or example.ts.
    const prose = words.filter((word) => !/\/|\.\w{2}/.test(word)).join(" ");
    const isKnown = [GONE, NOT_WANTED].some((pattern) => pattern.test(prose) || pattern.test(line.heading));
    const isElsewhere = ELSEWHERE.test(sentence) || ELSEWHERE.test(line.heading);
    return isKnown || isElsewhere ? [] : paths.map((path) => ({ line, path }));
  });
  return [...new Map(mentions.map((mention) => [mention.path, mention])).values()].filter(
    ({ path }) => !links.has(path),
  );
}

function pathIn(word: string, roots: string[]): string[] {
  // Brackets and punctuation around it, and the line or function that follows it.
  const bare = word.replace(/^[([@]+|(?:(?<=\.\w+)[:#].*|[.:!?)\]]+)$/g, "");
  const path = isAbsolute(bare)
    ? roots.map((root) => pathInside(root, bare)).find(Boolean)
    : bare.replaceAll("\\", "/").replace(/^\.\//, "");
  if (!path || !PATH.test(path) || /^\/|(?:^|\/)\.(?:\.|git)(?:\/|$)/.test(path)) return [];
  return path.includes("/") || EXTENSION.test(path) ? [path] : [];
}
