// Much that looks like a path is none of this checkout's: a branch, a package, a file that a build makes or one that is
// yet to be written. So a missing path counts only if git saw it deleted, or it is a file in a folder that is there.
import { existsSync } from "node:fs";
import { isAbsolute, join, posix } from "node:path";
import { groupBy } from "../../merge/match.js";
import { SECOND_MS } from "../../platform/clock.js";
import { pathInside } from "../../platform/files.js";
import type { Checkout } from "../claude/checkout.js";
import { thisMachine } from "../claude/machine.js";
import { NoAnswer, run } from "../git/ask.js";
import type { Finding } from "./findings.js";
import { linksOn } from "./links.js";
import { type Line, placeOf, type ReadNote } from "./note-lines.js";

const GIT_MS = 5 * SECOND_MS;
/** They are git's arguments, and Windows takes 32,767 characters of those. */
const PATHS_PER_CALL = 100;
const MAX_PATH_CHARACTERS = 250;

const BETWEEN_WORDS = /[\s`"'“”‘’,;|=，。、：；（）「」]+|\]\(|\*\*(?!\/)/;
const PATH = /^[\p{L}\p{M}\p{N}_./@+-]+$/u;
const EXTENSION = /[^/]\.[a-z][a-z\d]{0,9}$/;
const EXAMPLE = /\.\.\.|(?:^|[/_.-])(?:foo|bar|baz|xxx+|yyyy|nnn+|your|my|path\/to)(?:[/_.-]|$)/i;
/** A sentence with one of these knows that the file is not there. */
const KNOWS =
  /\b(?:(?:re)?moved|deleted|renamed|replaced|dropped|retired|gone|was|were|old|former(?:ly)?|previously|used to|no longer|not exist|will|would|planned|todo|create|e\.g|example|(?:other|another|sibling) (?:repo|repository|branch))\b|~~|→|\[ \]|删除|移除|削除/i;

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

  const isInFolder = (path: string) =>
    path.includes("/") && EXTENSION.test(path) && exists(path.split("/")[0] ?? "");
  try {
    const paths = [...new Set(missing.map(({ path }) => path))];
    const stale = new Set(checkout.gitDir ? askGit(checkout, paths, isInFolder) : paths.filter(isInFolder));
    const findings = missing
      .filter(({ path }) => stale.has(path))
      .map(({ line, path }): Finding => ({ kind: "stale_path", places: [placeOf(line)], target: path }));
    return { findings, limits: [] };
  } catch (error) {
    if (!(error instanceof NoAnswer)) throw error;
    return { findings: [], limits: [`The paths in the notes were not checked: ${error.message}`] };
  }
}

/** What may be paths in the checkout, from its top. Links to Markdown files have a check of their own. */
function mentionsOn(line: Line, roots: string[]): Mention[] {
  const links = linksOn(line);
  const paths = line.text.split(/(?<=[.!;])\s+(?=[\p{Lu}*])/u).flatMap((sentence) => {
    const words = sentence.split(BETWEEN_WORDS).filter((word) => word.length <= MAX_PATH_CHARACTERS);
    const found = words.flatMap((word) => (/[./]./.test(word) ? pathIn(word, roots) : []));
    return found.length > 0 && KNOWS.test(words.filter((word) => !/\/|\.\w{2}/.test(word)).join(" "))
      ? []
      : found;
  });
  return [...new Set(paths)]
    .filter((path) => !links.some((link) => link.endsWith(path)))
    .map((path) => ({ line, path }));
}

function pathIn(word: string, roots: string[]): string[] {
  // Brackets and punctuation around it, and the line or function that follows it.
  const bare = word.replace(/^[([@]+|(?:(?<=\.\w+)[:#].*|[.:!?)\]]+)$/g, "");
  const path = isAbsolute(bare)
    ? roots.map((root) => pathInside(root, bare)).find(Boolean)
    : bare.replaceAll("\\", "/").replace(/^\.\//, "");
  if (!path || !PATH.test(path) || EXAMPLE.test(path) || /^\/|(?:^|\/)\.(?:\.|git)(?:\/|$)/.test(path))
    return [];
  return path.includes("/") || EXTENSION.test(path) ? [path] : [];
}

/** Those of the missing paths that are stale. */
function askGit({ top }: Checkout, paths: string[], isInFolder: (path: string) => boolean): string[] {
  const { env, home } = thisMachine();
  const asking = { env: { ...env, GIT_NO_LAZY_FETCH: "1" }, home, deadline: Date.now() + GIT_MS };
  // A repository's settings can name programs for git to start.
  const settings = ["core.fsmonitor=false", "log.showSignature=false", "core.quotePath=false"];
  const git = (...args: string[]) =>
    run("git", ["-C", top, ...settings.flatMap((setting) => ["-c", setting]), ...args], asking).stdout.split(
      "\n",
    );

  const uncommitted = new Set(git("ls-files", "--deleted"));
  const files = git("ls-files", "--cached", "--others", "--exclude-standard");
  const committed = git("log", "--all", "--diff-filter=D", "--no-renames", "--name-only", "--format=");
  const isPresent = finderIn(files.filter((file) => !uncommitted.has(file)));
  const wasDeleted = finderIn([...committed, ...uncommitted]);
  const suspects = paths.filter((path) => !isPresent(path) && (wasDeleted(path) || isInFolder(path)));

  const ignored = new Set<string>();
  for (let at = 0; at < suspects.length; at += PATHS_PER_CALL) {
    try {
      for (const path of git("check-ignore", "--no-index", "--", ...suspects.slice(at, at + PATHS_PER_CALL)))
        ignored.add(path);
    } catch (error) {
      // It exits 1 if it ignores none of them, and fails on a path in a submodule. Only a lack of time is a failure here.
      if (Date.now() >= asking.deadline) throw error;
    }
  }
  return suspects.filter((path) => !ignored.has(path));
}

/** Whether a path is the end of one of these files or their folders: a note about a package starts from its top. */
function finderIn(files: string[]): (path: string) => boolean {
  const places = new Set<string>();
  for (const file of files) {
    for (let place = `/${file}`; place !== "/" && !places.has(place); place = posix.dirname(place))
      places.add(place);
  }
  const byName = groupBy(places, (place) => posix.basename(place));
  return (path) =>
    (byName.get(posix.basename(path)) ?? []).some((place) => place.endsWith(`/${path.replace(/\/$/, "")}`));
}
