import { type Folder, shownPath } from "../../client/home/state-file.js";
import { authorsOf } from "../../client/workspace/authors.js";
import { INDEX, readTexts, scanFolder, type Workspace } from "../../client/workspace/workspace.js";
import { count, someOf } from "../../platform/text.js";
import { type Checkout, findCheckout } from "../claude/checkout.js";
import { findContradictions } from "./contradictions.js";
import { findDuplicates } from "./duplicates.js";
import type { Finding } from "./findings.js";
import { checkIndex, findDeadLinks } from "./links.js";
import { linesOf, type ReadNote } from "./note-lines.js";
import { findStalePaths } from "./stale-paths.js";

export interface Review {
  /** The most harmful kinds first. */
  findings: Finding[];
  /** How many were read. */
  notes: number;
  /** What was left unchecked or unknown, each as a sentence. */
  limits: string[];
}

/** Comparing holds every word in memory. A note of this size is a log or a dump, and the total is 20,000 usual notes. */
const MAX_COMPARED_CHARACTERS = { note: 200_000, all: 40_000_000 };
/** Each note's authors cost a request. */
const MAX_BLAMED_FINDINGS = 50;

/** `checkNotes`, with the author of each place if the server answers. */
export async function reviewNotes(workspace: Workspace, checkout?: Checkout): Promise<Review> {
  const review = checkNotes(workspace, checkout);
  const places = review.findings.slice(0, MAX_BLAMED_FINDINGS).flatMap(({ places }) => places);
  if (places.length === 0) return review;
  try {
    const authors = await authorsOf(workspace, places);
    for (const place of places) if (authors.has(place)) Object.assign(place, { author: authors.get(place) });
    if (review.findings.length > MAX_BLAMED_FINDINGS)
      review.limits.push(`Authors are given for the first ${MAX_BLAMED_FINDINGS} findings only.`);
  } catch (error) {
    review.limits.push(`The authors are unknown: ${(error as Error).message}`);
  }
  return review;
}

/**
 * Finds what makes the notes on this disk mislead. It changes nothing and makes no request. The paths that notes name
 * are looked for in `checkout`, which must be the one that they are about.
 */
export function checkNotes(workspace: Workspace, checkout?: Checkout): Review {
  const { notes, folders, limits } = readNotes(workspace);
  let characters = 0;
  const compared = new Set(
    notes.filter(({ content: { length } }) => {
      if (length > MAX_COMPARED_CHARACTERS.note) return false;
      characters += length;
      return characters <= MAX_COMPARED_CHARACTERS.all;
    }),
  );
  const uncompared = notes.filter((note) => !compared.has(note)).map(({ path }) => path);
  if (uncompared.length > 0) limits.push(`There is too much text to compare in ${someOf(uncompared)}.`);

  const { findings: contradictions, distinct } = findContradictions([...compared]);
  const stale = checkout && findStalePaths(notes, checkout);
  const findings = [
    ...contradictions,
    ...findDuplicates([...compared], distinct),
    ...(stale?.findings ?? []),
    ...findDeadLinks(notes, rootsOf(checkout)),
    ...folders.flatMap((folder) =>
      checkIndex(
        folder,
        notes.filter((note) => note.folder === folder),
      ),
    ),
  ];
  return { findings, notes: notes.length, limits: [...limits, ...(stale?.limits ?? [])] };
}

/** Where a link that is not to a note may start from. */
function rootsOf(checkout: Checkout | undefined): string[] {
  const { launchDir, top, root } = checkout ?? findCheckout(process.cwd());
  return [...new Set([launchDir, top, root])];
}

/** The notes in the project's directory, and those of its folders whose index can be read or is absent. */
export function readNotes(workspace: Workspace): { notes: ReadNote[]; folders: Folder[]; limits: string[] } {
  const inside = workspace.folders.filter(({ isOutside }) => !isOutside);
  const notes = inside.flatMap((folder) =>
    [...readTexts(workspace, folder)].map(([filePath, content]) => {
      // Links are resolved against this path, so it has no leading "./".
      const path = shownPath({ name: folder.name }, filePath);
      return { folder, filePath, path, content, lines: linesOf(path, content) };
    }),
  );
  const unread = inside.flatMap((folder) =>
    scanFolder(workspace.env, folder)
      .blocked.filter(({ cause }) => cause.kind !== "notMarkdown")
      .map(({ path }) => shownPath(folder, path)),
  );
  return {
    notes: notes.sort((one, other) => (one.path < other.path ? -1 : 1)),
    folders: inside.filter((folder) => !unread.includes(shownPath(folder, INDEX))),
    limits:
      unread.length > 0
        ? [`${count(unread.length, "file")} could not be read (${someOf(unread)}); 'recall status' says why.`]
        : [],
  };
}
